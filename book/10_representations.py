# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 10. Histograms, strings and HMMs
#
# **When do two videos show the same thing?** No two performances match frame for frame. One starts later, one is
# slower, one has an extra wave. We need a score that forgives all that, and still notices when the movement itself
# differs.
#
# By the end of this chapter you will be able to compare videos in the paper's three ways, say what each is blind to,
# and split a video of several gestures into its parts. It builds on the primitives of
# [chapter 9](09_primitives.ipynb), and takes about 35 minutes to read and under a minute to run.

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from motionbook import coursework, data, experiments, primitives, settings, show
from motionbook.primitives import hmm, strings

dataset = "puppets"  # or the path of a directory of your own videos
# dataset = data.download("weizmann")  # uncomment to download and use real video
book = settings.choose(preset=None, dataset=dataset, home=None)
all_videos = data.load(book.dataset, home=book.home)
videos = data.readable(data.subset(all_videos, book.preset.max_videos))
subject = primitives.get_subject(all_videos.name)
print(f"Using {len(videos)} of {len(all_videos)} videos.")


def make_gesture_video(*gestures, person=0, take=0):
    source = data.puppets.Signalling(gestures, person, take)
    return data.Recording(", ".join(gestures), source, gestures[0], home=book.home)


# %% tags=["hide-input"]
query_video = make_gesture_video("point", "flap", person=1)
test_videos = {
    "the query": query_video,
    "the same signals": make_gesture_video("point", "flap", person=2),
    "the other order": make_gesture_video("flap", "point", person=3),
}
candidate_titles = list(test_videos)[1:]
show.play(
    {title: video.frames() for title, video in test_videos.items()},
    "Three puppets. The first two point and then flap. The third flaps and then "
    "points.",
)

# %% [markdown]
# These three will be our test. A good score finds the second more like the first than the third is. We learn a
# vocabulary from a fourth puppet, who makes each of six signals once.

# %%
gesture_names = ["point", "flap", "raise", "wave", "cheer", "shrug"]
example_videos = [make_gesture_video(gesture) for gesture in gesture_names]
model = primitives.MotionPrimitives(centre=False).fit(example_videos)
caption = "The query, in the vocabulary of another puppet."
show.play_timeline(query_video, model, caption)

# %% [markdown]
# Turn that timeline on its side, and it is a table, with a row for each clip and a column for each primitive. Each of
# the three representations is a way to summarise it.
#
# ## Histograms: how much of each
#
# The simplest is to add up each column, and forget time altogether. That forgives any difference in start, pace or
# number of repeats, since there is nothing left to differ.

# %%
histograms = model.transform(test_videos.values())
figure, axis = show.axes(height=2.6)
pd.DataFrame(histograms, test_videos.keys()).T.plot.bar(ax=axis, rot=0, width=0.8)
axis.set(xlabel="primitive", ylabel="share of the motion")
axis.legend(frameon=False)
show.figure(figure, "The histograms of the three puppets.")

# %% [markdown]
# Histograms are usually compared by the $\chi^2$ distance. It divides each squared difference by the size of the bin,
# so that a rare primitive, present in one video and absent from the other, is not drowned by the common ones.
#
# $$\chi^2(a, b) = \frac12 \sum_i \frac{(a_i - b_i)^2}{a_i + b_i}$$
#
# It runs from 0 to 1, and we call $1 - \chi^2$ the *similarity*.

# %%
similarities = primitives.compute_histogram_similarity(histograms[:1], histograms[1:])
pd.DataFrame(similarities, ["the query"], candidate_titles).round(2)

# %% [markdown]
# Both are about as similar as each other. A histogram cannot tell sitting down and then standing up from the reverse.
#
# ## Strings: in what order
#
# The paper's second representation keeps the order. Since several primitives can be under way at once, each symbol of
# the string is a *set*.

# %%
set_strings = model.describe(test_videos.values())
for title, set_string in zip(test_videos, set_strings, strict=True):
    print(f"{title:17}", *set_string)

# %% [markdown]
# You can see the order now. But compare the first two rows, which ought to be equal. When an instance lies between two
# primitives, its label is a toss of a coin. And if one arm starts a clip before the other, an extra set appears.
#
# So sets must be able to match in part. Write a set as a row of ones and zeros, scaled to length 1. The product of two
# such rows is
#
# $$\frac{|A \cap B|}{\sqrt{|A|\,|B|}},$$
#
# which is 1 for equal sets, and 0 for sets with nothing in common.
#
# ### Soft symbols
#
# Once symbols are rows of numbers, they need not be ones and zeros. This is the largest of our changes to the paper. We
# skip the instances, and share each *component* out among the primitives, in proportion to $e^{-\mathrm{KL}}$. And we
# give a column to each Gaussian of each primitive, so that a symbol also says *how far along* its stroke the arm is.

# %%
show.source(
    primitives.vocabulary.compute_soft_activations, primitives.strings.make_soft_string
)

# %%
(hard_activations,) = model.timelines([query_video])
(soft_activations,) = model.compute_activations([query_video])
soft_symbols = strings.make_soft_string(soft_activations)[:, :-1]  # omit the rest entry
figure, (hard_axis, soft_axis) = show.axes(2)
for axis, symbols in [(hard_axis, hard_activations > 0), (soft_axis, soft_symbols)]:
    axis.imshow(symbols.T, cmap="Blues", aspect="auto", interpolation="nearest")
hard_axis.set(title="the paper's labels", xlabel="clip", ylabel="primitive")
soft_axis.set(title="soft symbols", xlabel="clip", ylabel="Gaussian of a primitive")
show.figure(figure, "The query, read in both ways. Darker is more.")

# %% [markdown]
# A small change in the video now makes a small change in the string. Each symbol has one more entry, not drawn, which
# stands for rest, so that a pause matches a pause.
#
# ### Matching two strings
#
# Give each symbol $t$ of the query a place $j_t$ in the example, and score how well the two agree there. The places
# should advance one at a time, so any other step has a price:
#
# $$\text{score} = \max_{j_1, \dots, j_T} \frac1T \sum_t \Big[ q_t \cdot e_{j_t} - \text{price}(j_t - j_{t-1}) \Big].$$
#
# Staying put, or skipping one, is cheap: that forgives a change of pace. A jump to anywhere else is dear, but allowed:
# that lets three waves match an example of two. The first place is free, so the videos may start at any phase.
#
# There are far too many paths to try. But the best path that reaches place $j$ at time $t$ must continue the best path
# that reached *some* place at time $t - 1$. So we need only keep one number for each place, and update them all once
# for each symbol. This is **dynamic programming**.

# %%
show.source(primitives.strings.align_strings)

# %%
test_descriptors = model.read(test_videos.values())
query_string, *candidate_strings = test_descriptors.strings
show.plot_alignment(
    query_string,
    dict(zip(candidate_titles, candidate_strings, strict=True)),
    "The best path of the query through each video.",
)

# %% [markdown]
# On the left the path runs from corner to corner, bending where the paces differ. On the right it has to jump. The
# price is modest, since one jump is also all that a later start in a cycle would need: order is evidence here, not law.
# The final similarity is the mean of both directions, so that a video cannot score well by matching only a part of the
# other.
#
# ## HMMs: what tends to follow what
#
# A string is one performance. A **hidden Markov model** (HMM) is a summary of several. It says that the actor is always
# in one of a few *states*, which we cannot see. It has two tables:
#
# - $A_{ij}$, the chance of going from state $i$ to state $j$ between one clip and the next;
# - $B_{ik}$, how much of primitive $k$ state $i$ gives off.
#
# To score a video, carry a belief $\alpha$ about the state through time. At each clip, move it by $A$, and weigh it by
# how well each state explains the clip's shares $s_t$:
#
# $$\alpha_t(j) = \Big( \sum_i \alpha_{t-1}(i)\, A_{ij} \Big) \prod_k B_{jk}^{\,3 s_{tk}}.$$
#
# (The 3 says that a clip is worth three draws.) The sum of the last $\alpha$ is the likelihood of the video. This is
# the *forward algorithm*, and it is `align_strings` again, with a sum over all paths in place of the best one.
#
# The tables are learned by going round in a circle, called Baum-Welch: guess them, work out which state each clip was
# probably in, count, and repeat. Every count starts a little above zero. Otherwise one primitive that the examples
# happened to lack would make a video *impossible*.

# %%
flap_videos = [make_gesture_video("flap", person=person) for person in range(3)]
flap_strings = model.read(flap_videos).strings
flap_hmm = hmm.fit_hmm(flap_strings)
observations = flap_strings[0].astype(float) ** 2  # each row sums to 1
posteriors = flap_hmm.predict_proba(observations)  # (clips, states)
mean_times = np.arange(len(posteriors)) @ posteriors / (posteriors.sum(axis=0) + 1e-9)
state_order = np.argsort(mean_times)
sorted_transitions = flap_hmm.transmat_[np.ix_(state_order, state_order)]

figure, (transition_axis, posterior_axis) = show.axes(2)
transition_axis.imshow(sorted_transitions, cmap="Blues", vmin=0, vmax=1)
transition_axis.set(title="transitions, A", xlabel="to state", ylabel="from state")
posterior_axis.imshow(posteriors[:, state_order].T, cmap="Blues", aspect="auto")
posterior_axis.set(title="the state during one flap", xlabel="clip", ylabel="state")
show.figure(
    figure, "An HMM of three puppets' flaps. White is a chance of 0, and dark is 1."
)

# %% [markdown]
# Each state has become a phase of the movement, and leads to only one or two others. A flap raises the arms
# twice, and the model can use the same states both times, where a string would spell them out again.
#
# Here is our test, by all three.

# %%
query_similarities = {
    representation: primitives.pairwise(test_descriptors, representation)[0, 1:]
    for representation in primitives.REPRESENTATIONS
}
pd.DataFrame(query_similarities, candidate_titles).T.round(2)

# %% [markdown]
# Compare along a row, since each has its own scale. The HMM remembers only one step back, so it sees the order *within*
# a signal, and hardly the order of two signals that both pass through rest.
#
# ## Splitting a sentence
#
# Suppose that a video holds several gestures, and nobody says where each begins. We could cut at the pauses, but a
# gesture may hold still in its middle, and two may run together. It is better to let the examples decide. Lay them all
# side by side, and use the same dynamic programming with one rule changed: a path must run through an example from end
# to end, and may then start on any other, or rest. The best path gives the cuts and the names at once.

# %%
recogniser = primitives.Recogniser(model, mirror=False).fit(example_videos)
sequence_video = make_gesture_video("wave", "shrug", "point", "cheer", take=1)
(predicted_segments,) = recogniser.split([sequence_video])
source = sequence_video.source
true_segments = [
    (start, stop, gesture)
    for (start, stop), gesture in zip(source.frame_ranges, source.gestures, strict=True)
]

figure, axis = show.axes(height=1.6)
for row, segments in enumerate([predicted_segments, true_segments]):
    for start, stop, gesture in segments:
        colour = f"C{gesture_names.index(gesture)}"
        axis.barh(row, stop - start, left=start, color=colour, alpha=0.4)
        axis.text((start + stop) / 2, row, gesture, ha="center", va="center")
axis.set(xlabel="frame", yticks=[0, 1], yticklabels=["found", "true"])
show.figure(figure, "Four signals in one video, from one example of each of six.")

# %% [markdown]
# ## Your data
#
# Every experiment of the next chapter starts from a picture like these: the similarity of each pair of videos. Where
# there are labels, the videos are sorted by them, and a good representation shows dark squares down the diagonal.

# %%
dataset_model = primitives.model_for(subject).fit(videos)
descriptors = dataset_model.read(videos)
mirrored_descriptors = None
if dataset_model.mirror:
    mirrored_descriptors = dataset_model.read(videos, mirrored=True)
similarity_matrices = {}
for representation in primitives.REPRESENTATIONS:
    matrix = primitives.pairwise(descriptors, representation, mirrored_descriptors)
    similarity_matrices[representation] = matrix
show.plot_similarity_matrices(
    similarity_matrices,
    [video.label for video in videos],
    f"{len(videos)} videos of {all_videos.name}: tuned recipe, seed 0.",
)

# %% [markdown]
# ## Where it fails
#
# **A mirror image is a stranger.** Walking left and walking right share no primitive. For actions we therefore also try
# each video's mirror image, by negating $x$ and $u$, and keep the better score. That would be wrong for gestures, where
# left and right can mean different things.
#
# **Flow cannot see a pose.** An arm that is held up looks the same as one that hangs down: neither moves. So signals
# that travel the same road and end in different poses are hard to tell apart.

# %%
confusable_videos = [
    make_gesture_video(gesture, take=1)
    for gesture in ("raise", "salute", "point", "shrug")
]
raise_video = example_videos[gesture_names.index("raise")]
similarities = primitives.compute_similarity(
    model.read(confusable_videos), model.read([raise_video])
)
show.play(
    {
        f"{video.label}: {similarity:.2f}": video.frames()
        for video, similarity in zip(confusable_videos, similarities[:, 0], strict=True)
    },
    "The similarity of four signals' strings to the example of raise.",
)

# %% [markdown]
# ## The paper, and what we measured
#
# The paper's project page names the three representations, and gives no formula for any of them. The matching score,
# its prices and the form of the HMM are ours. Here is how often each names a video rightly from one example of each
# class, on subsets of two real sets. The next chapter explains the test.

# %% tags=["hide-input"]
panels = {}
for dataset_name in ("weizmann", "ucf101"):
    record = experiments.load_record(f"primitives_{dataset_name}")
    panels[f"{dataset_name}: per cent right"] = {
        method: accuracies["1-shot"]
        for method, accuracies in record["results"]["accuracy"].items()
        if "," in method  # "recipe, representation", which excludes the baselines
    }
show.plot_estimates(panels, "One-shot accuracy on real video, with 95 % intervals.")

# %% [markdown]
# The recipe matters more than the representation. With the paper's labels, the histogram does as well as anything: the
# symbols are too unreliable for their order to help. With soft symbols, strings and HMMs edge ahead of the histogram on
# both sets, though the intervals overlap. `Recogniser` uses strings, which need no fitting and did best on our
# development data.
#
# ## Exercises
#
# **1. Implement.** Write the forward algorithm in NumPy. It must work for a video of hundreds of clips.


# %%
def log_likelihood(initial, transitions, emissions):
    """Compute a video's log-likelihood under an HMM, by the forward algorithm.

    `initial[j]` is the probability of starting in state j, `transitions[i, j]` is A,
    and `emissions[t, j]` is the likelihood of clip t in state j.
    """
    raise NotImplementedError


coursework.check("log_likelihood", log_likelihood)

# %% [markdown]
# <details><summary>Hint</summary>
#
# The belief would soon underflow. Scale it back to a sum of 1 at each clip, and keep the scales.
#
# </details>
#
# <details><summary>Solution</summary>
#
# The likelihood is the product of the scales, so add up their logarithms. The last line checks it against the library's
# model.
#
# ```python
# def log_likelihood(initial, transitions, emissions):
#     alpha = initial
#     log_probability = 0
#     for emission in emissions:
#         alpha = alpha * emission
#         log_probability += np.log(alpha.sum())
#         alpha = alpha / alpha.sum() @ transitions
#     return log_probability
#
#
# emissions = np.exp(3 * observations @ np.log(flap_hmm.emissionprob_).T)
# actual = log_likelihood(flap_hmm.startprob_, flap_hmm.transmat_, emissions)
# print(actual, flap_hmm.score(observations))
# ```
#
# </details>
#
# **2. Predict, then run.** Shuffle the clips of the query. Which similarity to the unshuffled query stays at 1, and
# which falls furthest?

# %%
prediction = ""  # write your prediction here to enable this cell
if prediction:
    shuffled_activations = np.random.default_rng(0).permutation(soft_activations)
    pair_descriptors = primitives.VideoDescriptors(
        [soft_activations, shuffled_activations], soft=True
    )
    for representation in primitives.REPRESENTATIONS:
        similarities = primitives.pairwise(pair_descriptors, representation)
        print(
            f"{representation}: {similarities[0, 0]:.2f} to itself, "
            f"{similarities[0, 1]:.2f} to the shuffle"
        )

# %% [markdown]
# <details><summary>Hint</summary>
#
# Which of the three ever looks at two clips in a row?
#
# </details>
#
# <details><summary>Solution</summary>
#
# The histogram does not change. The string and the HMM both lose, since nearly every step is now one that they do
# not expect.
#
# </details>
#
# **3. Open.** Which representation would you choose to tell three knocks from two? Which prices would you change, and
# what would that cost you elsewhere?
#
# <details><summary>Hint</summary>
#
# Each of the three was designed to forgive an extra repeat. Which can be told not to?
#
# </details>
#
# <details><summary>Solution</summary>
#
# Strings, with jumps forbidden. A histogram holds shares, not counts, and an HMM can go round its loop any number of
# times. With the usual `JUMP_PENALTY`, a third knock costs one jump, spread over the whole length of the video. Forbid
# it, and a long walk no longer matches a short one.
#
# </details>
#
# ## Sources and further reading
#
# - Yang, Saleemi and Shah (2013), on action representation.
# - H. Sakoe and S. Chiba, *Dynamic Programming Algorithm Optimization for Spoken Word Recognition*, 1978.
# - H. Ney, *The Use of a One-Stage Dynamic Programming Algorithm for Connected Word Recognition*, 1984: the splitting.
# - L. Rabiner, *A Tutorial on Hidden Markov Models and Selected Applications in Speech Recognition*, 1989.
