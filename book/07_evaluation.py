# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 7. Is it any good?
#
# **Which of these rows is better, and how would you convince someone who disagrees?** A classifier has an accuracy. A
# generator has no right answers to be marked against, and its losses only say who is winning.
#
# By the end of this chapter you will be able to measure the distance between two sets of clips, test a metric before
# you trust it, check a model for missing actions and for copying, and run a blind vote with honest error bars. It takes
# about 40 minutes to read. It reuses the training of chapters 3 to 6, or does it first, so it runs in about a minute
# after them.

# %% tags=["hide-input"]
import numpy as np
from IPython.display import display
from scipy.spatial.distance import cdist, pdist

from motionbook import coursework, data, experiments, gan, settings, show

dataset = "puppets"  # or the path of a folder of your own videos
# dataset = data.download("weizmann")  # uncomment to fetch and use real video
# On Colab, runs="drive" keeps your training through a disconnect.
book = settings.choose(preset=None, dataset=dataset, home=None, runs=None)
videos = data.load(book.dataset, home=book.home)
size = book.preset.size
training_videos, test_videos = data.split(videos)
run_directory = book.get_run_directory(videos)

# %% tags=["hide-input"]
ftgan = gan.load()
vgan = gan.load(model="vgan")
show.play_rows(
    {"FTGAN": ftgan.sample(8, seed=2).video, "VGAN": vgan.sample(8, seed=2).video},
    "As in the paper's Figure 5. The shipped weights, trained on puppets for the same time with the tuned recipe. The "
    "first eight samples of seed 2, uncurated.",
    ftgan.config.size.fps,
)

# %% [markdown]
# ## Compare sets, not clips
#
# No single clip can show that a generator is good, since it might make that one clip every time. We must ask whether a
# *set* of its clips could pass for a set of real ones.
#
# Suppose that $k(a, b)$ says how alike two clips are, from 0 to 1. If two sets come from the same source, a clip is on
# average as like the other set as it is like its own. The shortfall is the squared **maximum mean discrepancy**:
#
# $$\text{MMD}^2 = \overline{k(x, x')} + \overline{k(y, y')} - 2\, \overline{k(x, y)},$$
#
# where $x$ and $x'$ are two different real clips, $y$ and $y'$ two different generated ones, and a bar is a mean over
# pairs. For $k$ we take $e^{-d^2 / w}$, where $d$ is a distance, and $w$ the median $d^2$ between real clips. We report
# 1000 times the result, and call it the MMD. Here it is, on points in a plane.


# %%
def compute_mmd(x, y):
    """Return 1000 × the unbiased squared MMD between points x (N, D) and y (M, D)."""
    xx = pdist(x, "sqeuclidean")  # one squared distance for each pair of points
    yy = pdist(y, "sqeuclidean")
    xy = cdist(x, y, "sqeuclidean")
    bandwidth = np.median(xx)
    k_xx = np.exp(-xx / bandwidth).mean()
    k_yy = np.exp(-yy / bandwidth).mean()
    k_xy = np.exp(-xy / bandwidth).mean()
    return 1000 * (k_xx + k_yy - 2 * k_xy)


x, y = np.random.default_rng(0).standard_normal((2, 150, 2))
point_sets = {"same source": y, "shifted": y + 1, "too wide": 2 * y, "collapsed": y / 4}

# %% tags=["hide-input"]
figure, axes = show.axes(4, height=2.3)
for axis, (name, points) in zip(axes, point_sets.items(), strict=True):
    axis.plot(*x.T, ".", markersize=3, label="real")
    axis.plot(*points.T, ".", markersize=3, label="generated")
    axis.set(xlim=(-5, 5), ylim=(-5, 5), xticks=[], yticks=[], aspect=1)
    axis.set_title(f"{name}: {compute_mmd(x, points):.0f}", fontsize=10)
axes[0].legend(frameon=False, fontsize=8, loc="lower left")
show.figure(figure, "The MMD of four imitations of a cloud of points (seed 0).")

# %% [markdown]
# Every collapsed point is a perfectly plausible point, and the MMD still objects. Leaving out each point's likeness to
# itself makes the score *unbiased*: between two samples of one source it averages 0, however small they are, so it can
# come out negative. The popular Fréchet distance lacks that property, and is large on small sets even when nothing is
# wrong.
#
# ## What should the distance see?
#
# Raw pixels would measure little but the scenery, as chapter 3 showed. A trained network's features are usual, but the
# discriminator's would make the model its own judge. We use two short, fixed descriptions, each averaged over a coarse
# grid. The **appearance MMD** sees colour, sharpness and flicker. The **motion MMD** sees this:

# %%
show.source(experiments.motion_features)

# %% [markdown]
# Its flow is *measured from the finished video*, for every model alike. FTGAN gets no credit for flow that its painter
# failed to follow.
#
# ## Test the test
#
# A metric is a piece of code, and can be wrong. Before we score any model, we spoil real clips in ways that we
# understand, and check that it notices. An `Evaluator` holds real clips of people who were kept out of training.

# %%
if len(data.with_clips(test_videos, size)) < 2:
    print("Too few held-out videos: the scores below include training videos.")
    test_videos = videos
clip_count = 8 if book.preset.name == "ci" else 120  # in each set
evaluator = experiments.Evaluator(training_videos, test_videos, size, clip_count)
degraded_clips = experiments.degrade_clips(evaluator.real.video)
example_clips = {"real": evaluator.real.video[0]}
for degradation in ("frozen", "shuffled", "blurred", "noisy"):
    example_clips[degradation] = degraded_clips[degradation][0]
show.play(
    example_clips,
    f"A clip from {videos.name}, degraded in four ways. A fifth set, collapsed, repeats two good clips.",
    size.fps,
)

# %%
control_scores = experiments.score_real_clips(evaluator)
control_scores |= experiments.score_degraded_clips(evaluator)
experiments.score_table(control_scores)

# %% [markdown]
# Start with the first row: training clips, scored as though a model had made them. That is the **floor**, the score of
# a perfect imitation. It is not exactly 0, because a few people differ from a few others. A fault is caught if, in some
# column, its interval lies clear of the real rows'. Notice that no column catches everything equally well, and that
# blur can even *improve* the flow mismatch of chapter 5.
#
# The brackets are 95 % intervals. We draw the videos again at random, with replacement, two thousand times, and see how
# the score varies: a *bootstrap*. We draw whole videos, because ten clips of one video are not ten pieces of evidence.
#
# The last two columns ask other questions.
#
# - **Right action.** A classifier, trained on the flow of real clips only, names the action in each clip. It needs
#   labels. Its score on the held-out real clips is the most that a generator can expect.
# - **Nearest training clip.** The first row is also what a model that *memorised* would make, and it passes both MMDs.
#   So we search every training video, start, crop and mirror image for the closest clip, and give the difference in
#   levels of 255. A copy scores near 0, and an honest new clip about as much as a held-out one.
#
# ## Your models

# %%
scores = {}
for model in ("ftgan", "vgan"):
    run = gan.train(
        training_videos,
        run_directory / model,
        model=model,
        preset=book.preset,
        callback=show.Monitor(),
    )
    scores |= experiments.score_model(run, evaluator, seed=0)
scores |= experiments.score_warping_baseline(evaluator)
print(f"Your runs on {videos.name}: tuned recipe, {clip_count} clips a row.")
experiments.score_table(scores)

# %% [markdown]
# The TextureGAN row paints held-out real flow, and so shows what FTGAN would score with a perfect FlowGAN. Warping is
# given even more: that flow, and the true first frame. From a terminal, `motionbook evaluate RUN DATASET` gives these
# scores for any run.
#
# ## The shipped models
#
# These were trained on `puppet_crowd`, a larger cast of puppets, and scored on 240 videos of 24 other people.

# %% tags=["hide-input"]
pretrained_scores = experiments.load_record("shipped_scores")["results"]["scores"]
rows = ["real, training", "TextureGAN", "FTGAN", "VGAN", "TGAN", "warping", "frozen"]
show.plot_estimates(
    {
        "motion MMD": {row: pretrained_scores[row]["motion_mmd"] for row in rows},
        "appearance MMD": {
            row: pretrained_scores[row]["appearance_mmd"] for row in rows
        },
    },
    "Lower is better, and the scale is logarithmic beyond 10. Tuned recipe, but for TGAN. One training run of each "
    "model, and 95 % intervals over clips.",
    symlog=True,
)

# %% tags=["hide-input"]
experiments.score_table(
    {row: pretrained_scores[row] for row in ["real, held out", *rows]}
)

# %% [markdown]
# **VGAN wins on motion**, with intervals that only just part, and the two tie on appearance. That is not what the paper
# found, and may not be what your eye told you at the top of this page. It is one training run of each, so do not take
# it as settled. (TGAN had only a few minutes, and its row says nothing about the method.)
#
# ### Why does FTGAN lose?
#
# The table has a clue. On *real* flow, TextureGAN scores as well as VGAN, so the gap opens when the flow is generated.
#
# A clip of flow says where a figure goes twice over. Its vectors say so, and so does the place of its outline in the
# next frame. In real flow the two agree, because one body caused both. FlowGAN has to learn that they should, and where
# they do not, the painter cannot obey both. We can test this with chapter 5's mismatch, on a video of the outline
# alone.

# %%
puppets = data.load("puppets", home=book.home)
flow_sets = {
    "real flow": data.Clips(puppets, ftgan.config.size).one_each().flow,
    "FlowGAN's flow": ftgan.sample_flow(len(puppets), seed=0),
}
mismatches = {}
for name, flow_clips in flow_sets.items():
    speed = np.linalg.norm(flow_clips, axis=-1, keepdims=True)  # pixels per frame
    outline_videos = 255 * (speed > 0.25)
    generated_videos = ftgan.paint(flow_clips).video
    mismatches[name] = {
        "with its own outline": experiments.flow_mismatch(outline_videos, flow_clips),
        "with generated video": experiments.flow_mismatch(generated_videos, flow_clips),
    }
experiments.table(mismatches)

# %% [markdown]
# Generated flow agrees less with itself, and is followed less well. That fits the explanation, though it does not prove
# it: the same flow is also rougher. Splitting the job gave FTGAN its two handles, and also two places to go wrong.
#
# VGAN is a strong rival only because we tuned it. With no encoder, its score is several times worse. We also offered it
# the two prices that keep TextureGAN's scenery still. Neither helped it, so it does without them.

# %% tags=["hide-input"]
ablation_results = experiments.load_record("recipes")["results"]["ablation"]
final_mmd_by_variant = {
    result["variant"]: result["mmd"][-1]
    for result in ablation_results
    if result["stage"] == "vgan"
}
show.plot_estimates(
    {"VGAN's appearance MMD": final_mmd_by_variant},
    "Short runs on the puppets, with one seed.",
)

# %% [markdown]
# ### Are all the actions there?
#
# The real set has as many clips of each action as of any other. A generator may quietly drop the ones that it finds
# hard.


# %% tags=["hide-input"]
def get_class_percentages(row_scores):
    """Return {label: (value, low, high)}: the % of clips predicted as each action."""
    class_shares = experiments.get_class_shares(row_scores)
    return {label: 100 * np.array(share) for label, share in class_shares.items()}


panels = {
    f"% of {model}'s clips": get_class_percentages(pretrained_scores[model])
    for model in ("FTGAN", "VGAN", "TGAN")
}
show.plot_estimates(
    panels, "The actions that the classifier finds. In real clips, each has 10 %."
)

# %% [markdown]
# FTGAN and VGAN each make all ten, but far from evenly. Be careful, though, since some of the unevenness is the
# classifier's. It was taught on clean clips, and the table shows it misnaming about one in six of TextureGAN's, whose
# flow is real. Many of those are waves: an arm is one or two pixels wide, and a body that flickers a little can
# outweigh it. And it names an action even in TGAN's blobs. When a number surprises you, look at the clips.
#
# ### Are they copies?

# %% tags=["hide-input"]
show.play_file(
    experiments.RESULTS_DIRECTORY / "shipped_nearest.mp4",
    "The shipped FTGAN's first eight samples of seed 0, and the closest clip to each in its 960 training videos.",
)

# %% [markdown]
# The nearest clip often has a similar scene and pose, as it should among so many. None is a copy, and the table agrees:
# FTGAN's clips lie no closer to the training set than held-out real ones do.
#
# ## On real video
#
# Puppets are kind: their flow is exact, and there are as many as we like. So we also trained FTGAN for an hour, on one
# core, on a subset of Weizmann that is cropped around each person. Six people bend, do jumping jacks, and wave one hand
# or two, in 24 videos. Three others are held out. We may not publish the frames, so here are only the scores.

# %% tags=["hide-input"]
weizmann_scores = experiments.load_record("real_run")["results"]["scores"]
rows = ["real, held out", "real, training", "TextureGAN", "FTGAN", "warping", "frozen"]
experiments.score_table({row: weizmann_scores[row] for row in rows})

# %% tags=["hide-input"]
show.plot_estimates(
    {"% of FTGAN's clips": get_class_percentages(weizmann_scores["FTGAN"])},
    "The actions that the classifier finds, after one run on cropped Weizmann. In real clips, each has 25 %.",
)

# %% [markdown]
# FTGAN's people bend and wave, and its MMDs cannot be told from the floor. Do not make much of that: with twelve test
# videos, the intervals are wide enough to hide a good deal. The other checks say more. Jumping jacks, the fastest of
# the four actions, have nearly gone. And the samples lie closer to the training clips than a new person's do. They are
# not copies, but a model that has seen six people draws blends of those six.
#
# ## Where it fails
#
# These scores see only what their features see. A coarse grid cannot count legs, and the classifier must name *some*
# action, even for mush. The intervals cover the choice of clips and not of training seed, and treat two videos of one
# person as unrelated. So a bad score proves a fault, and a good one does not prove realism. In the end, somebody has
# to look.
#
# ## Ask people
#
# That is all that the paper does. It showed 160 people 50 pairs of clips each, and asked which looked more realistic.
#
# | Preferred to VGAN | Paper: SURREAL | Paper: Penn Action | Ours |
# |---|---|---|---|
# | TextureGAN, on test flow | 44 % | 72 % | not run |
# | FTGAN | 54 % | 58 % | not run |
#
# We have no raters, but a class does. This cell writes the study as one web page, which needs no network. It names no
# model, and shuffles the order and the sides for each rater.

# %%
study = experiments.make_study(ftgan, vgan, puppets)
study_directory = settings.find_stored_path(book.home / "studies" / study.name)
page_path = show.write_study(study, study_directory)
print(f"{len(study.clips)} pairs, in studies/{study.name}/{page_path.name} under Home.")

# %% [markdown]
# Give each rater that page, and keep `key.json` to yourself. Put the vote files that they hand in beside it, and run
# `motionbook tally` on the folder. To train the two models on other data first, use
# `motionbook reproduce table1 DATASET`.
#
# ### How many votes is 8,000?
#
# Is the paper's 54 % a win? It gives no interval. If the votes were independent coin tosses, thousands of them would
# pin the figure to a point or so. But some pairs have a clear winner, on which everybody agrees, and some raters have a
# taste of their own. Let us *simulate* a study in which neither model is better, but pairs and raters differ.

# %%
rng = np.random.default_rng(0)
false_positives = {"independent votes": [], "raters and pairs": []}
for _ in range(200):
    rater_effects = rng.normal(0, 0.5, (30, 1))
    pair_effects = rng.normal(0, 1, (1, 25))
    probabilities = 1 / (1 + np.exp(-(rater_effects + pair_effects)))
    votes = rng.random((30, 25)) < probabilities  # (raters, pairs)
    percentages = 100 * votes.ravel()
    estimates = {
        "independent votes": experiments.compute_bootstrap_interval(percentages),
        "raters and pairs": experiments.estimate_preference(votes),
    }
    for method, estimate in estimates.items():
        false_positives[method].append(not estimate.low < 50 < estimate.high)
for method, outcomes in false_positives.items():
    print(f"Resampling {method}: a false winner in {np.mean(outcomes):.0%} of studies")

# %% [markdown]
# A 95 % interval should cry wolf at most one time in twenty. `motionbook tally` uses the second kind. With only 25
# pairs in a contest, more raters soon stop helping: what remains is the luck of which clips were drawn.
#
# ## Exercises
#
# **1. Implement.** Write a test for copying. Given samples, training clips and as many held-out clips, find the share
# of samples whose nearest neighbour is a training clip. What would an honest generator score?


# %%
def nearer_to_training(samples, training, held_out):
    """Return the fraction of `samples` nearer to `training` than to `held_out`.

    Each argument has shape (N, features). The result is from 0 to 1.
    """
    raise NotImplementedError


coursework.check("nearer_to_training", nearer_to_training)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `cdist(a, b)` has a row for each of `a`. You need the least of each row.
#
# </details>
#
# <details><summary>Solution</summary>
#
# An honest generator scores about a half, and a copier 1. The two real sets must be equally large, or the larger wins
# by having more tickets.
#
# ```python
# def nearer_to_training(samples, training, held_out):
#     training_distances = cdist(samples, training).min(axis=1)
#     held_out_distances = cdist(samples, held_out).min(axis=1)
#     return np.mean(training_distances < held_out_distances)
# ```
#
# </details>
#
# **2. Predict, then run.** Play the held-out clips backward. Which scores will notice?

# %%
prediction = ""  # write yours here, and the cell will run
if prediction:
    reversed_videos = evaluator.real.video[:, ::-1].copy()
    reversed_scores = evaluator.score(reversed_videos, conditioned_on_real=True)
    display(experiments.score_table({"backward": reversed_scores}))

# %% [markdown]
# <details><summary>Hint</summary>
#
# Which of the features would change if you reversed time? Does the *set* of clips change as much as each clip does?
#
# </details>
#
# <details><summary>Solution</summary>
#
# The flow mismatch does, since each clip no longer follows its own flow. The appearance features do not depend on the
# order of time at all. The motion MMD sees little, because a figure that walks backward to the left moves much like one
# that walks forward to the left. A person would notice at once.
#
# </details>
#
# **3. Open.** Design a bad generator that would score well in every column of this chapter. Then design the score that
# catches it.
#
# <details><summary>Hint</summary>
#
# It may use the training videos, so long as no clip is near one of them in pixels.
#
# </details>
#
# <details><summary>Solution</summary>
#
# One answer: cut the figures out of training videos, and paste them on the backgrounds of others. It invents no motion
# at all, yet the nearest clip in pixels is far away. Searching for the nearest *flow* would catch it. Every set of
# metrics has such a hole, which is why a model should never be tuned until it pleases one.
#
# </details>
#
# ## Sources and further reading
#
# - Ohnishi et al. (2018), Table 1 and Figure 5.
# - A. Gretton et al., *A Kernel Two-Sample Test*, 2012.
# - M. Bińkowski et al., *Demystifying MMD GANs*, 2018, on the bias of the Fréchet distance.
# - A. Owen, *The Pigeonhole Bootstrap*, 2007, on resampling rows and columns together.
