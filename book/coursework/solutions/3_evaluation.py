# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Assignment 3. Evaluation
#
# You are the referee. You will write two scores that the book does not have, and three tools for deciding whether a
# difference is real. Then you will give a verdict on the shipped FTGAN and VGAN. It builds on chapters
# [7](../07_evaluation.ipynb) and [8](../08_discriminators.ipynb), and should take about three hours.
#
# The code is worth 60 marks and the written answers 40. Each `check` tries your function and says what is wrong.
# Marking runs the same checks on other inputs. Keep the functions' names, and hand in this notebook as an `.ipynb`
# file. A function earns nothing if it calls motionbook, OpenCV or scikit-learn, or a routine that does the whole task,
# and its check will tell you so. The experiments may use anything.

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from IPython.display import display
from scipy.spatial.distance import cdist

from motionbook import coursework, data, experiments, gan, settings, show

book = settings.choose(preset=None, home=None)
ftgan = gan.load()
vgan = gan.load(model="vgan")


def compute_features(videos):
    """Return the amount of motion in each of `videos` on a 4×4 grid, shape (N, 16)."""
    features = experiments.motion_features(experiments.measure_flow(videos))
    return features["direction"].reshape(len(videos), -1, 16).mean(axis=1)


def load_puppet_clips():
    """Return one clip from each of 120 videos, with its person and its action label."""
    clips = data.Clips(data.load("puppets", home=book.home), ftgan.config.size)
    people = np.array([recording.group for recording in clips.videos])
    actions = np.array([recording.label for recording in clips.videos])
    return clips.from_videos(np.arange(120)).video, people, actions


# %%
rows = {"FTGAN": ftgan.sample(8, seed=3).video, "VGAN": vgan.sample(8, seed=3).video}
show.play_rows(rows, "The contestants (seed 3, uncurated).", ftgan.config.size.fps)

# %% [markdown]
# ## Code
#
# A set of clips is an array (N, features), with a row for each clip.

# %% [markdown]
# ### The Fréchet distance (12 marks)
#
# The most used score of generators fits a Gaussian to each set, and compares the two:
#
# $$\lVert \mu_x - \mu_y \rVert^2 + \operatorname{tr}\big(\Sigma_x + \Sigma_y - 2\, (\Sigma_x \Sigma_y)^{1/2}\big).$$
#
# The root is that of a matrix. Its trace is the sum of the roots of the eigenvalues, which rounding can make slightly
# negative or complex. Divide the covariances by $N - 1$.


# %%
def frechet(x, y):
    """Return the Fréchet distance between the sets `x` and `y`, as a real scalar."""
    # BEGIN SOLUTION
    cov_x = np.cov(x.T)
    cov_y = np.cov(y.T)
    sqrt_eigenvalues = np.sqrt(np.linalg.eigvals(cov_x @ cov_y).real.clip(0))
    mean_term = np.square(x.mean(axis=0) - y.mean(axis=0)).sum()
    return mean_term + np.trace(cov_x + cov_y) - 2 * sqrt_eigenvalues.sum()
    # END SOLUTION


coursework.check("frechet", frechet)

# %% [markdown]
# ### Precision and recall (14 marks)
#
# One number cannot say whether a generator makes bad clips or leaves good ones out. Kynkäänniemi and colleagues (2019)
# use two. Round each real point draw a ball that just reaches its $k$-th nearest *other* real point. **Precision** is
# the share of generated points that lie in some ball. **Recall** is the same with the two sets swapped.


# %%
def precision_recall(real, fake, k):
    """Return (precision, recall) of the set `fake` against `real`, each in [0, 1]."""

    # BEGIN SOLUTION
    def compute_coverage(points, centres):
        radii = np.sort(cdist(centres, centres))[:, k]  # column 0 is the point itself
        return (cdist(points, centres) <= radii).any(axis=1).mean()

    return compute_coverage(fake, real), compute_coverage(real, fake)
    # END SOLUTION


coursework.check("precision_recall", precision_recall)

# %% [markdown]
# ### Could it be luck? (12 marks)
#
# If two sets come from one source, it should not matter which row is in which. So pool the rows, shuffle them, deal two
# sets of the same sizes as before, and compute the statistic again. The **p-value** is the share of deals whose
# statistic is at least the real one. Count the real deal as one of them, beside the `permutation_count`
# shuffles.


# %%
def permutation_test(x, y, statistic, permutation_count, rng):
    """Return the p-value of `statistic(x, y)`, which grows as two sets differ."""
    # BEGIN SOLUTION
    pooled = np.vstack([x, y])
    observed = statistic(x, y)
    extreme_count = 1  # the observed partition
    for _ in range(permutation_count):
        shuffled_x, shuffled_y = np.split(rng.permutation(pooled), [len(x)])
        extreme_count += statistic(shuffled_x, shuffled_y) >= observed
    return extreme_count / (1 + permutation_count)
    # END SOLUTION


coursework.check("permutation_test", permutation_test)

# %% [markdown]
# ### An interval that counts people (12 marks)
#
# Give a 95 % interval for the mean of some values, from 5,000 bootstrap resamples. Values from one person are not
# separate evidence, so each resample draws whole groups, with replacement, as many as there are.


# %%
def group_interval(values, groups, rng):
    """Return (low, high) for the mean of `values`. `groups` has each one's group."""
    # BEGIN SOLUTION
    _, group_indices = np.unique(groups, return_inverse=True)
    group_sums = np.bincount(group_indices, values)
    group_sizes = np.bincount(group_indices)
    resamples = rng.integers(len(group_sizes), size=(5000, len(group_sizes)))
    means = group_sums[resamples].sum(axis=1) / group_sizes[resamples].sum(axis=1)
    return np.quantile(means, [0.025, 0.975])
    # END SOLUTION


coursework.check("group_interval", group_interval)

# %% [markdown]
# ### Folds that do not leak (10 marks)
#
# Deal videos into `fold_count` folds, so that each group stays in one fold. Groups differ in size, and no two folds
# may differ by more videos than the largest group has.


# %%
def group_folds(groups, fold_count):
    """Return a fold index, 0 to `fold_count` - 1, for each element of `groups`."""
    # BEGIN SOLUTION
    _, group_indices = np.unique(groups, return_inverse=True)
    group_sizes = np.bincount(group_indices)
    fold_sizes = np.zeros(fold_count)
    fold_by_group = np.zeros(len(group_sizes), int)
    for group_index in np.argsort(-group_sizes):
        fold_index = fold_sizes.argmin()
        fold_by_group[group_index] = fold_index
        fold_sizes[fold_index] += group_sizes[group_index]
    return fold_by_group[group_indices]
    # END SOLUTION


coursework.check("group_folds", group_folds)

# %% [markdown]
# ## Experiments
#
# Answer each in a short paragraph, with the numbers or pictures that support it.
#
# ### A. A perfect generator's score (10 marks)
#
# This cell compares real clips with other real clips.

# %%
if coursework.solved("frechet"):
    rng = np.random.default_rng(0)
    real_features = compute_features(load_puppet_clips()[0])
    splits = [rng.permutation(real_features).reshape(2, 60, -1) for _ in range(30)]
    scores = {}
    for clip_count in (10, 20, 40, 60):
        distances = [100 * frechet(*split[:, :clip_count]) for split in splits]
        scores[f"{clip_count} clips a side"] = {"100 × Fréchet": distances}
    display(experiments.table(scores))

# %% [markdown]
# The true distance is 0. Explain the table. One paper scores its model on 50,000 samples, and its rival on 5,000. What
# do you tell its authors?

# %% [markdown] tags=["solution"]
# Sample means and covariances differ by chance, and the formula can only count a difference as distance. So it is
# biased upward, by about $1/N$: from 4.0 at 10 clips to 0.6 at 60. The smaller sample is punished more, and the rival's
# score is inflated by ten times as much. They should use the same $N$ for both and report real against real, or use an
# unbiased score such as the MMD. Our 30 halvings reuse the same 120 clips, so their intervals are too narrow.

# %% [markdown]
# ### B. Bad clips, or missing ones? (10 marks)

# %%
if coursework.solved("frechet", "precision_recall", "permutation_test"):
    rng = np.random.default_rng(0)
    videos, people, actions = load_puppet_clips()
    is_reference = people < "puppet06"
    real_features = compute_features(videos[is_reference])
    control_features = compute_features(videos[~is_reference])
    is_wave = np.char.startswith(actions[~is_reference], "wave")
    feature_sets = {
        "six other people": control_features,
        "only their waves": control_features[is_wave],
        "FTGAN": compute_features(ftgan.sample(60, seed=0).video),
        "VGAN": compute_features(vgan.sample(60, seed=0).video),
    }
    rows = {
        name: [
            100 * frechet(real_features, features),
            permutation_test(real_features, features, frechet, 199, rng),
            *precision_recall(real_features, features, 3),
        ]
        for name, features in feature_sets.items()
    }
    columns = ["100 × Fréchet", "p", "precision", "recall"]
    display(pd.DataFrame(rows, columns).T.round(3))

# %% [markdown]
# What are the first two rows for? What does a small $p$ show, and what does it not? Which assumption of the permutation
# test do our real clips break?

# %% [markdown] tags=["solution"]
# They are controls. Other people show what perfect looks like: about 0.95 for both, and not 1. Waves alone show a
# dropped mode: precision stays high, and recall falls to 0.23. Both generators have a precision near 0.87 and a recall
# near 0.7, so they leave out more than they spoil. FTGAN's $p$ is the least that 199 shuffles can give, so it differs
# from the real set. That says nothing of how much, and VGAN's 0.23 does not show that it is the same, only that 60
# clips and 16 features cannot tell. The test assumes that rows can be swapped freely, and ours come in tens from one
# person, one of each action.

# %% [markdown]
# ### C. Two kinds of overconfidence (10 marks)
#
# A nearest neighbour names the action in single frames, four from each video.

# %%
if coursework.solved("group_folds", "group_interval"):
    rng = np.random.default_rng(0)
    videos, people, actions = load_puppet_clips()
    frames = videos[:, ::4].reshape(480, -1)
    labels = actions.repeat(4)
    distances = cdist(frames, frames)
    groupings = {"frames": np.arange(480), "people": people.repeat(4)}
    rows = {}
    for split_name, split_groups in groupings.items():
        fold_indices = np.asarray(group_folds(split_groups, 4))
        is_other_fold = fold_indices[:, None] != fold_indices
        nearest_indices = np.where(is_other_fold, distances, np.inf).argmin(axis=1)
        scores = 100.0 * (labels[nearest_indices] == labels)
        rows[f"folds of {split_name}"] = {
            f"resampling {name}": (scores.mean(), *group_interval(scores, groups, rng))
            for name, groups in groupings.items()
        }
    display(experiments.estimate_table(rows, digits=0))

# %% [markdown]
# Which of the four cells would you publish? Can a careful interval rescue a careless split? Must resampling people
# always widen an interval?

# %% [markdown] tags=["solution"]
# The last: folds of people, resampling people, 33 % [22, 44]. With folds of frames, a frame finds its own video, and
# scores 74 %. Both intervals round that figure are narrow and wrong, since an interval measures luck and a leak is not
# luck. Resampling people widens an interval only when people really differ. Under the leak everybody is equally easy,
# and it does not. Twelve people are few for a bootstrap, so even the last cell is somewhat too sure.

# %% [markdown]
# ### D. Your verdict (10 marks)
#
# Does FTGAN or VGAN move more like the puppets? Run what else you need, and answer in at most 150 words. Say how sure
# you are, and name one thing that could overturn your answer.

# %% tags=["solution"]
if coursework.solved("frechet"):
    real_features = compute_features(load_puppet_clips()[0])
    scores = {}
    for name, run in (("FTGAN", ftgan), ("VGAN", vgan)):
        distances = [
            100 * frechet(real_features, compute_features(run.sample(120, seed).video))
            for seed in range(5)
        ]
        scores[name] = {"100 × Fréchet": distances}
    display(experiments.table(scores))

# %% [markdown] tags=["solution"]
# By where things move, VGAN. Over five sets of 120 samples its Fréchet distance is 0.9 [0.8, 1.0], and FTGAN's 2.5
# [2.1, 2.9]. The sets are equally large, so the bias is shared, and the gap is far beyond the luck of sampling. I am
# sure of that for these two sets of weights, and not for the two methods: each was trained once, and another seed could
# reverse it. The features also miss much. They give only the amount of motion on a 4×4 grid, so a limb that fades and
# reappears would pass, and a vote by people could overturn the verdict.
