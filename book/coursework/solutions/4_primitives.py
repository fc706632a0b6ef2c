# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Assignment 4. Motion primitives
#
# You will write the steps that turn flow into instances, and two dynamic programs for comparing videos. Then you will
# name gestures from one example each. It builds on chapters [9](../09_primitives.ipynb) to
# [11](../11_recognition.ipynb), and should take about three hours.
#
# The code is worth 60 marks and the written answers 40. Each `check` tries your function and says what is wrong.
# Marking runs the same checks on other inputs. Keep the functions' names, and hand in this notebook as an `.ipynb`
# file. A function earns nothing if it calls motionbook, OpenCV or scikit-learn, or a routine that does the whole task,
# and its check will tell you so. The experiments may use anything.

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from IPython.display import display
from sklearn.cluster import KMeans

from motionbook import coursework, data, primitives, settings, show
from motionbook.primitives import hmm

book = settings.choose(preset=None, home=None)
gestures = ["point", "flap", "raise", "wave", "cheer", "shrug"]


def make_recording(gesture, person):
    """Return a labelled recording of the puppet `person` performing `gesture`."""
    source = data.puppets.Signalling((gesture,), person)
    return data.Recording(f"{gesture} {person}", source, gesture, home=book.home)


# %%
examples = [make_recording(gesture, 0) for gesture in gestures]
clips = {recording.label: recording.frames() for recording in examples}
show.play(clips, "The only labelled videos that you will have.")

# %% [markdown]
# ## Code

# %% [markdown]
# ### Components (10 marks)
#
# K-means has given each point $(x, y, u, v)$ a label from 0 to $K - 1$. Describe each cluster by its share of the
# points, its mean and its covariance. Divide a covariance by the cluster's size.


# %%
def components(points, labels):
    """Return the moments of the clusters that `labels`, (N,), gives `points`, (N, 4).

    They are weights (K,), means (K, 4) and covariances (K, 4, 4).
    """
    # BEGIN SOLUTION
    clusters = [points[labels == k] for k in range(labels.max() + 1)]
    weights = np.array([len(cluster) / len(points) for cluster in clusters])
    means = np.array([cluster.mean(axis=0) for cluster in clusters])
    covariances = np.array([np.cov(cluster.T, bias=True) for cluster in clusters])
    return weights, means, covariances
    # END SOLUTION


coursework.check("components", components)

# %% [markdown]
# ### The KL between two Gaussians (12 marks)
#
# Write chapter 9's $\mathrm{KL}(a \,\Vert\, b)$, for any number of dimensions.


# %%
def gaussian_kl(mean_a, cov_a, mean_b, cov_b):
    """Return KL(a ‖ b), a scalar, from means (D,) and covariances (D, D)."""
    # BEGIN SOLUTION
    difference = mean_a - mean_b
    mahalanobis_term = difference @ np.linalg.solve(cov_b, difference)
    trace_term = np.trace(np.linalg.solve(cov_b, cov_a)) - len(difference)
    log_determinant_term = np.linalg.slogdet(cov_b)[1] - np.linalg.slogdet(cov_a)[1]
    return (mahalanobis_term + trace_term + log_determinant_term) / 2
    # END SOLUTION


coursework.check("gaussian_kl", gaussian_kl)

# %% [markdown]
# ### Instances (12 marks)
#
# There are `node_count` components, and an edge joins two of them. Components that are joined by any path form one
# chain. Number the chains from 0, in any order.


# %%
def chains(edges, node_count):
    """Return each node's chain index, (node_count,), from the pairs `edges`, (E, 2)."""
    # BEGIN SOLUTION
    roots = np.arange(node_count)
    for i, j in edges:
        roots[roots == roots[i]] = roots[j]
    return np.unique(roots, return_inverse=True)[1]
    # END SOLUTION


coursework.check("chains", chains)

# %% [markdown]
# ### The distance between strings of sets (14 marks)
#
# Find the cheapest way to turn one string into another. Inserting or deleting a symbol costs 1. Swapping the set $A$
# for $B$ costs
#
# $$1 - \frac{|A \cap B|}{\sqrt{|A|\,|B|}}.$$
#
# Fill in a table whose cell $(i, j)$ is the distance between the first $i$ symbols of one string and the first $j$ of
# the other.


# %%
def edit_distance(first, second):
    """Return the edit distance between the lists `first` and `second`.

    Their elements are non-empty sets. A list may be empty.
    """
    # BEGIN SOLUTION
    row = list(range(len(second) + 1))
    for i, a in enumerate(first, start=1):
        previous_row = row
        row = [i]
        for j, b in enumerate(second):
            substitution = previous_row[j] + (1 - len(a & b) / (len(a) * len(b)) ** 0.5)
            deletion = previous_row[j + 1] + 1
            insertion = row[j] + 1
            row.append(min(substitution, deletion, insertion))
    return row[-1]
    # END SOLUTION


coursework.check("edit_distance", edit_distance)

# %% [markdown]
# ### The likeliest path (12 marks)
#
# The forward algorithm adds up all of an HMM's paths. **Viterbi's** finds the best one. `initial[j]` is the chance of
# beginning in state $j$, `transitions[i, j]` that of going from $i$ to $j$, and `emissions[t, j]` how well state $j$
# explains clip $t$. None is zero. It must work for hundreds of clips.


# %%
def viterbi(initial, transitions, emissions):
    """Return the most probable state path, (T,), for `emissions`, (T, S)."""
    # BEGIN SOLUTION
    log_probabilities = np.log(initial * emissions[0])  # of the best path to each state
    backpointers = []
    for emission in emissions[1:]:
        candidates = log_probabilities[:, None] + np.log(transitions)
        backpointers.append(candidates.argmax(axis=0))
        log_probabilities = candidates.max(axis=0) + np.log(emission)
    path = [log_probabilities.argmax()]
    for previous_states in reversed(backpointers):
        path.append(previous_states[path[-1]])
    return np.array(path[::-1])
    # END SOLUTION


coursework.check("viterbi", viterbi)

# %% [markdown]
# ## Experiments
#
# Answer each in a short paragraph, with the numbers or pictures that support it.
#
# ### A. Cut a flap into strokes (10 marks)
#
# The book links components by Mahalanobis distance. This cell links them by symmetric KL, with your code.

# %%
if coursework.solved("components", "gaussian_kl", "chains"):
    recipe = primitives.RECIPES["tuned"]
    actor_flow = primitives.measure(examples[1], recipe, centre=False)
    gaussians = []  # (mean, covariance)
    clip_indices = []
    for t, points in enumerate(primitives.find_points(actor_flow, recipe).by_clip()):
        if len(points) >= 40:
            scaled_points = primitives.rescale(points, recipe)
            labels = KMeans(6, random_state=0).fit_predict(scaled_points)
            _, means, covariances = components(scaled_points, labels)
            gaussians += zip(means, covariances + 4e-4 * np.eye(4), strict=True)
            clip_indices += [t] * 6
    pairs = np.argwhere(np.subtract.outer(clip_indices, clip_indices) == 1)
    kl = np.array([gaussian_kl(*gaussians[i], *gaussians[j]) for i, j in pairs])
    kl += [gaussian_kl(*gaussians[j], *gaussians[i]) for i, j in pairs]
    mean_x = [mean[0] for mean, _ in gaussians]
    figure, axes = show.axes(3, height=2.6)
    for axis, threshold in zip(axes, (5, 40, 300), strict=True):
        chain_indices = np.asarray(chains(pairs[kl < threshold], len(gaussians)))
        axis.scatter(clip_indices, mean_x, c=chain_indices % 20, cmap="tab20")
        chain_count = chain_indices.max() + 1
        axis.set(title=f"link {threshold}: {chain_count} chains", xlabel="clip")
    axes[0].set_ylabel("x (widths of the frame)")
    display(show.figure(figure, "The components of a flap. A colour is a chain."))

# %% [markdown]
# Watch the flap. How many chains should there be? Explain what each threshold does, and suggest a way to choose one
# that needs no labels.

# %% [markdown] tags=["solution"]
# Two arms go up and down twice, so there should be eight. At 5, nearly every component is alone, since one clip's step
# is already a larger KL than that. At 300 the arms join each other and the way up joins the way down, and only a pause
# parts anything. At 40 there are eight chains, though not quite the right eight: in the last strokes the two arms share
# one. To choose without labels, plot the number of chains against the threshold over many videos, and take the middle
# of its flattest stretch. This is one video, with one seed of k-means.

# %% [markdown]
# ### B. One example of each (15 marks)

# %%
if coursework.solved("edit_distance"):
    queries = [
        make_recording(gesture, person)
        for person in range(1, 7)
        for gesture in gestures
    ]
    true_labels = np.array([recording.label for recording in queries])
    model = primitives.model_for("gestures").fit(examples)
    example_strings = model.describe(examples)
    query_strings = model.describe(queries)
    distances = np.array(
        [[edit_distance(a, b) for b in example_strings] for a in query_strings], float
    )
    recogniser = primitives.Recogniser(model, False).fit(examples)
    predictions = {
        "your edit distance": np.array(gestures)[distances.argmin(axis=1)],
        "soft strings": recogniser.predict(queries),
    }
    correct_counts = {
        method: f"{sum(predicted_labels == true_labels)} of 36"
        for method, predicted_labels in predictions.items()
    }
    print(correct_counts)
    caption = "Six strangers, each making six signals."
    display(show.confusions(true_labels, predictions, caption))

# %% [markdown]
# Which signals are confused, and why? Print the examples' strings. Change one thing that might mend it. You have now
# seen these 36 videos, so report your change on people 7 to 11.

# %% tags=["solution"]
if coursework.solved("edit_distance"):
    from dataclasses import replace

    test_videos = [
        make_recording(gesture, person)
        for person in range(7, 12)
        for gesture in gestures
    ]
    for threshold in (2.1, 1):
        recipe = replace(primitives.RECIPES["tuned"], merge_threshold=threshold)
        model = primitives.model_for("gestures", recipe).fit(examples)
        example_strings = model.describe(examples)
        test_strings = model.describe(test_videos)
        distances = np.array(
            [[edit_distance(a, b) for b in example_strings] for a in test_strings]
        )
        correct_count = sum(distances.argmin(axis=1) == np.arange(30) % 6)
        print(dict(zip(gestures, example_strings, strict=True)))
        print(f"merge_threshold {threshold}: {correct_count} of 30")

# %% [markdown] tags=["solution"]
# `point` and `raise` have the *same* string, so the first always wins the tie. Their strokes were merged into the same
# two primitives, and no distance can mend that. `flap` loses to `cheer`, which shares its rising arms. A lower
# `merge_threshold` keeps more primitives apart, and the two strings then differ. But on the new people it gives 21 of
# 30 against 20, which is no evidence of a gain: finer labels are also less reliable from one person to the next. Soft
# strings avoid the choice, and get 32 of the first 36 against 21. A change that fails, tested fairly, earns full marks.

# %% [markdown]
# ### C. What the transitions add (15 marks)
#
# This cell fits an HMM to three puppets' flaps, and reads a fourth. It spoils more and more of the evidence, and counts
# the clips whose state stays as it was.

# %%
if coursework.solved("viterbi"):
    rng = np.random.default_rng(0)
    model = primitives.model_for("gestures").fit(examples)
    recordings = [make_recording("flap", person) for person in range(4)]
    *train_strings, test_string = model.read(recordings).strings
    flap_hmm = hmm.fit_hmm(train_strings)
    symbol_counts = 3 * test_string.astype(float) ** 2
    log_emissions = symbol_counts @ np.log(flap_hmm.emissionprob_).T
    decoders = {
        "each clip alone": lambda log_emissions: log_emissions.argmax(axis=1),
        "Viterbi": lambda log_emissions: np.array(
            viterbi(flap_hmm.startprob_, flap_hmm.transmat_, np.exp(log_emissions))
        ),
    }
    rows = {}
    for noise_std in (1, 2, 4, 8, 16):
        trials = log_emissions + rng.normal(0, noise_std, (200, *log_emissions.shape))
        rows[f"noise {noise_std}"] = {
            name: 100 * np.mean([decode(x) == decode(log_emissions) for x in trials])
            for name, decode in decoders.items()
        }
    display(pd.DataFrame(rows).T.round())

# %% [markdown]
# Explain the gap between the columns, and why it changes with the noise. The score is agreement with the rule's own
# clean answer: how could a useless rule get 100? Describe a video on which the transitions would do harm.

# %% [markdown] tags=["solution"]
# Viterbi keeps about ten points more of its states at small noise, and sixteen at 4. One misleading clip would need two
# unlikely moves, so its neighbours outvote it. At 16 the noise dwarfs the logarithms of the transitions, and both rules
# fall toward chance. A rule that always answers state 0 would score 100, so stability is not accuracy. The transitions
# do harm when the video breaks them honestly, as a flap that stops halfway and turns back would: the path is then
# pulled toward the usual order.
