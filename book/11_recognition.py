# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 11. Clustering, one-shot and supervised recognition
#
# **How much can you recognise with no labels, with one, and with many?** The paper's claim is that primitives matter
# most when labels are scarce: if the vocabulary already knows what an arm going up is, one example of a wave should do.
#
# By the end of this chapter you will be able to run the paper's three experiments, spot a score that flatters, and say
# from real video which parts of the method earn their keep. It builds on the similarities of
# [chapter 10](10_representations.ipynb), and takes about 40 minutes to read and a minute or two to run.

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from IPython.display import display

from motionbook import (
    baselines,
    coursework,
    data,
    experiments,
    primitives,
    settings,
    show,
)

dataset = "puppets"  # or the path of a directory of your own videos
# dataset = data.download("weizmann")  # uncomment to download and use real video
book = settings.choose(preset=None, dataset=dataset, home=None)
all_videos = data.load(book.dataset, home=book.home)
videos = data.readable(data.subset(all_videos, book.preset.max_videos))
subject = primitives.get_subject(all_videos.name)
print(f"Using {len(videos)} of {len(all_videos)} videos.")
labels = np.array([video.label for video in videos])
is_labelled = None not in labels and len(set(labels)) > 1
NO_LABELS_MESSAGE = "This needs two people or more, and a subdirectory for each class."


def load_results(name):
    return experiments.load_record(f"primitives_{name}")["results"]


# %% tags=["hide-input"]
def make_gesture_video(gesture, person):
    source = data.puppets.Signalling((gesture,), person)
    return data.Recording(f"{gesture} {person}", source, gesture, home=book.home)


gesture_names = ["point", "flap", "raise", "wave", "cheer", "shrug"]
example_videos = [make_gesture_video(gesture, person=0) for gesture in gesture_names]
test_videos = [
    make_gesture_video(gesture, person)
    for person, gesture in enumerate(gesture_names, start=1)
]
predicted_labels = primitives.Recogniser().fit(example_videos).predict(test_videos)
example_title = "the only examples: " + ", ".join(gesture_names)
test_title = "named as: " + ", ".join(predicted_labels)
show.play_rows(
    {
        example_title: [video.frames() for video in example_videos],
        test_title: [video.frames() for video in test_videos],
    },
    "One puppet shows six signals once. Six others make them, in the same order.",
)

# %% [markdown]
# Six examples and a few seconds: compare the two titles to see how it did. That is the promise. To find out how far it
# holds, we need rivals, and tests that cannot be passed by accident.
#
# ## Two rivals
#
# The paper compares itself with a *bag of words* built on Dollár's **cuboids**. A filter finds the places and moments
# at which the picture flickers most. The little block of video round each is assigned to the nearest of 250 typical
# blocks, and a video becomes a histogram of those.

# %%
grey_frames, _ = primitives.read_grey_frames(example_videos[1])
t, y, x = baselines.detect_interest_points(grey_frames).T
frame_indices = np.linspace(6, len(grey_frames) - 7, 4).astype(int)
figure, axes = show.axes(4, height=2.3)
for axis, frame_index in zip(axes, frame_indices, strict=True):
    is_nearby = np.abs(t - frame_index) <= 3
    axis.imshow(grey_frames[frame_index], cmap="gray")
    axis.plot(x[is_nearby], y[is_nearby], "s", ms=13, mfc="none", mec="tab:orange")
    axis.set(title=f"frame {frame_index}", xticks=[], yticks=[])
show.figure(figure, "Cuboids in a flap: each square is one within three frames.")

# %% [markdown]
# A cuboid is small, knows nothing of where it is, and holds the look of the sleeve as much as its motion. A primitive
# is the opposite on all three counts.
#
# The second rival is not in the paper, and is the one to fear. Cut the frame into 4×4 cells, and add up the flow in
# each by eight directions. This **flow histogram** takes ten lines. If it does as well as primitives, then flow
# deserves the credit, and the vocabulary none.
#
# ## No labels: clustering
#
# Sort the videos into groups, and afterwards see whether the groups are the classes. The paper joins every two videos
# whose similarity passes a threshold, and scores by **purity**: give each group its commonest label, and count the
# videos that this gets right. Here is that score for groups made by *rolling a die*.

# %%
rng = np.random.default_rng(0)
true_labels = np.arange(100) % 10
chance_scores = [
    experiments.score_clusters(true_labels, rng.permutation(100) % cluster_count)
    for cluster_count in (2, 5, 10, 20, 35, 50, 70, 100)
]
figure, axis = show.axes(width=5.5, height=2.6)
pd.DataFrame(chance_scores).plot(x="groups", marker="o", ax=axis, ylabel="score")
axis.legend(frameon=False)
show.figure(figure, "Random groups of 100 videos in 10 classes.")

# %% [markdown]
# Purity can be bought: put every video in its own group, and it is perfect. So we report two more scores. *Matched*
# accuracy lets each class claim only one group. The **adjusted Rand index** asks, for every pair of videos, whether
# groups and labels agree that the two belong together, and is scaled so that chance gives 0 and perfection 1.
#
# The threshold is a second way to cheat, if it is chosen by looking at the labels. We try every number of groups, and
# keep the one with the best *silhouette*: the one in which videos are nearest to their own group, compared with the
# next best. That needs no labels. Some classes are tight and others loose, so we first measure each distance against
# those of the videos' own neighbours.

# %%
show.source(primitives.comparison.compute_locally_scaled_distances)

# %%
clustering = experiments.sort_videos(videos, primitives.model_for(subject))
largest_clusters = {
    f"group {cluster_index}: {len(cluster)} videos": [
        video.frames(short_side=96, stop=75) for video in (cluster * 6)[:6]
    ]
    for cluster_index, cluster in enumerate(clustering.clusters[:4], start=1)
}
cluster_scores = clustering.summarise()["scores"]
print(cluster_scores or "There are no labels to score the groups by.")
show.play_rows(
    largest_clusters,
    f"The largest of {len(clustering.clusters)} groups found in {all_videos.name}, "
    "most typical video first. A group of fewer than six repeats.",
)

# %% [markdown]
# This is the paper's Table 1 on real video, by every method, with the actor centred and not. All our real sets are
# subsets. The first is 28 videos of Weizmann, of six ways to walk, run and jump.

# %% tags=["hide-input"]
experiments.tabulate_cluster_scores(load_results("weizmann")["clustering"])

# %% [markdown]
# Look at the paper's strings, centred: nearly perfect purity, from nearly as many groups as videos. By the adjusted
# Rand index, centring is what matters here, as it should where people cross the frame. Here is that index on every set.

# %% tags=["hide-input"]
DATASET_TITLES = {
    "crops": "Weizmann crops",
    "weizmann": "Weizmann",
    "ucf101": "UCF101",
    "puppets": "puppet actions",
    "puppet_gestures": "puppet gestures",
    "puppet_faces": "puppet faces",
}
COMPOSITE_TITLES = {
    "composite": "Weizmann + KTH",
    "puppet_composite": "actions + gestures",
}
rand_indices = {
    (centring, method): {}
    for centring, scores_by_method in load_results("crops")["clustering"].items()
    for method in scores_by_method
}
for dataset_name, title in (DATASET_TITLES | COMPOSITE_TITLES).items():
    for centring, method in rand_indices:
        scores = load_results(dataset_name)["clustering"][centring][method]
        rand_indices[centring, method][title] = f"{scores['adjusted Rand']:z.2f}"
pd.DataFrame(rand_indices).T

# %% [markdown]
# Tuned strings, centred, find the classes of the crops and of the puppets' actions exactly, and much of Weizmann's. But
# so does the flow histogram on the two easy sets. Centring does not help everywhere: it hurts on faces, where the box
# chases whichever feature moves.
#
# On UCF101 every method fails. The tuned ones run into our limit of 120 groups, with high purity and a low adjusted
# Rand index. Their groups follow the *source videos* more closely than the actions. The set cuts several clips from
# each source, and nothing but a label says that two gyms belong together.
#
# ## One label: one-shot learning
#
# Draw one example of each class, and give every test video the label of the example that it is most like.

# %%
show.source(primitives.predict_nearest_neighbour)

# %% [markdown]
# Three rules keep this honest.
#
# - **No person is on both sides.** Otherwise we might be recognising the person, as in [chapter 1](01_videos.ipynb).
# - **The vocabulary never sees a test video.** It does see the other training videos, without their labels, and so does
#   the cuboids' vocabulary.
# - **One lucky example proves nothing.** We draw many times, and every method gets the same draws.
#
# With $k$ examples of each class in place of one, the result is a curve.

# %%
split_count = min(data.count_splits(videos), 3)
splits = [  # only those with both training and test videos
    split for split in range(1, split_count + 1) if all(data.split(videos, split))
]
recognition = None
cell_output = NO_LABELS_MESSAGE
if is_labelled and splits:
    models = experiments.both_recipes(subject)
    recognition = experiments.recognition(videos, models, splits, draws=5)
    cell_output = show.plot_few_shot_curves(
        {all_videos.name: recognition.compute_accuracy()},
        f"Your data: {len(recognition.videos)} test videos, five draws, seed 0.",
    )
cell_output

# %% [markdown]
# A flow histogram is nearly perfect on the puppets' actions, so they cannot tell good methods apart. This is the
# paper's Figure 7 on harder ground.

# %% tags=["hide-input"]
show.plot_few_shot_curves(
    {title: load_results(name)["accuracy"] for name, title in DATASET_TITLES.items()},
    "Above, subsets of real sets. Below, puppets. Twenty draws. The shading is a 95 % "
    "interval, from resampling people or source videos.",
)

# %% [markdown]
# On real video that is not already cropped, the tuned strings lead both rivals at every $k$. The paper's form does not:
# it is about level with cuboids at best. Overlapping intervals can hide a steady lead, since a hard test video is hard
# for all. So here is the one-shot lead of tuned strings over cuboids *on the same videos*, in points.

# %% tags=["hide-input"]
paired_differences = {
    title: load_results(dataset_name)["lead over cuboids"]
    for dataset_name, title in DATASET_TITLES.items()
}
experiments.estimate_table({"one-shot lead": paired_differences}, digits=0)

# %% [markdown]
# ### Gestures, with no cuts given
#
# ChaLearn's challenge is one-shot learning in the wild. One person shows each of ten gestures once, and then makes
# strings of up to five. The answer for each video is a list of gestures, and its cost is the **Levenshtein distance**:
# the fewest insertions, deletions and swaps of one gesture for another that would correct it.

# %%
experiments.compute_levenshtein_distance(
    ["wave", "point", "flap"], ["wave", "flap", "cheer"]
)

# %% [markdown]
# The score is the total cost over the number of true gestures, so lower is better. We split each video as in chapter
# 10, from colour alone, though the set also has depth.

# %% tags=["hide-input"]
panels = {
    title: {
        f"{method}, {segmentation}": score
        for method, scores in load_results(dataset_name)["scores"].items()
        for segmentation, score in scores.items()
    }
    for dataset_name, title in [
        ("chalearn", "real: ChaLearn's first batch"),
        ("puppet_sentences", "puppet sentences"),
    ]
}
show.plot_estimates(panels, "Levenshtein scores, with 95 % intervals. Lower is better.")

# %% [markdown]
# Finding its own cuts costs the method nothing that we can measure. But the real batch is one person and 90 gestures,
# and the flow histogram, when it is *given* the cuts, has an interval that overlaps ours.
#
# ## Many labels: supervised recognition
#
# With the whole training side labelled, the paper still takes the single best match. That wastes the labels: one odd
# example can capture every video near it. **Kernel ridge regression** lets all the examples vote, each by its
# similarity, and first solves for the votes that would get the training videos themselves right.

# %%
show.source(primitives.predict_kernel_ridge)

# %%
CLASSIFIERS = ["best match", "kernel ridge"]
cell_output = NO_LABELS_MESSAGE
if recognition:
    accuracy_table = experiments.table(recognition.compute_accuracy(), digits=0)
    cell_output = accuracy_table[CLASSIFIERS]
cell_output

# %% [markdown]
# And the paper's Table 2, on real video, in per cent. Every method gets both rules. For HMMs, the best match is the
# likeliest of one model for each class.

# %% tags=["hide-input"]
accuracy_tables = {}
for dataset_name in ("weizmann", "ucf101"):
    table = experiments.estimate_table(load_results(dataset_name)["accuracy"], digits=0)
    accuracy_tables[DATASET_TITLES[dataset_name]] = table[CLASSIFIERS]
pd.concat(accuracy_tables, axis=1)

# %% [markdown]
# Kernel ridge helps nearly every method on UCF101, the rivals included, so compare within a column. The exception is
# the paper's HMMs, which do better with one model for each class. A perfect score on 28 videos has an interval of no
# width, which is a fault of resampling: it is consistent with a true accuracy of about 90 %.
#
# ## Where it fails

# %% tags=["hide-input"]
ucf101_results = load_results("ucf101")
show.confusions(
    true_labels=ucf101_results["true"],
    predicted_labels=ucf101_results["named"],
    caption="Ten classes of UCF101, split 1: tuned strings, with kernel ridge.",
)

# %% [markdown]
# The mistakes are between actions that *move* alike. A handstand push-up and a lunge are both a tall shape that sinks
# and rises slowly, and flow does not say which end is the head. A jumping jack seen from afar is mostly a bounce, like
# skipping. These are the cases in which looks would help, and primitives throw looks away on purpose. Ten exercises
# suit them well. The full UCF101 has 101 classes, many of which differ by an object or a place, so do not set our
# figure beside a published one.
#
# ## The paper, and what we measured
#
# The paper's tables are missing from its project page, which is all that we have of it. So we can test its claims, and
# cannot compare our numbers with its own.
#
# | The paper says | With its form, as we rebuilt it | With ours |
# |---|---|---|
# | Primitives sort videos into classes | on the crops, by histograms | on staged video, but not on UCF101 |
# | They beat cuboids when examples are few | on the puppets' gestures; not on real video | yes, on every set |
# | They work for gestures | in part | yes, for one real person |
# | They work for facial expressions | above chance on puppets | better, on puppets; no real face was tested |
# | They hold their own with many labels | no better than a flow histogram | ahead of both rivals |
#
# A weak result for "its form" may be our fault, since we had to guess its details.
#
# Which of our changes made the difference? Here each is undone in turn.

# %% tags=["hide-input"]
ablations = load_results("ablation")
show.plot_estimates(
    {
        f"{title}: change in points": {
            variant: differences[protocol] for variant, differences in ablations.items()
        }
        for protocol, title in [("1-shot", "one-shot"), ("kernel ridge", "supervised")]
    },
    "Tuned strings with one thing changed, on UCF101's development groups. Left of "
    "zero is worse. The 95 % intervals are of the difference on the same videos.",
)

# %% [markdown]
# One change is worth far more than any other: reading a video softly, component by component. In unrehearsed video an
# instance is often a tangle of body, limbs and background, and one label for all of it says little. The paper is right
# that $K$ hardly matters.
#
# That should make you wary. A soft reading uses the primitives only as a supply of Gaussians. So these scores do not
# show that chaining and merging help *recognition*. What those steps surely give is a vocabulary that you can read.
#
# All settings were chosen on the puppets, the Weizmann crops and UCF101's groups 8 to 21, so the scores on those are a
# little kind. The test sets were Weizmann, ChaLearn and UCF101's groups 1 to 7. The
# [reference](reference/primitives.md) says how many settings we tried, and how often each test set was scored.
#
# To do all this to a folder of your own:
#
# ```
# motionbook primitives my_videos --out sorted
# motionbook recognise my_examples new.mp4
# ```
#
# ## Exercises
#
# **1. Implement.** Write the paper's clustering score.


# %%
def purity(labels, cluster_indices):
    """Compute purity, in [0, 1], from each video's true label and cluster index."""
    raise NotImplementedError


coursework.check("purity", purity)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Count the videos of each label in each group, as `pd.crosstab` does.
#
# </details>
#
# <details><summary>Solution</summary>
#
# Each group is credited with its largest count. Nothing stops many groups from claiming one label, which is how purity
# can be bought.
#
# ```python
# def purity(labels, cluster_indices):
#     contingency_table = pd.crosstab(cluster_indices, labels)  # (clusters, classes)
#     return contingency_table.max(axis=1).sum() / len(labels)
# ```
#
# </details>
#
# **2. Predict, then run.** Show the recogniser a signal that it has no example of, such as `clap`. What does it answer,
# and how could it learn to say "none of these"?

# %%
prediction = ""  # write your prediction here to enable this cell
if prediction:
    query_videos = [make_gesture_video("clap", person=1), *test_videos]
    recogniser = primitives.Recogniser().fit(example_videos)
    predicted_labels, similarities = recogniser.name(query_videos)
    columns = {"predicted": predicted_labels, "similarity": similarities.round(2)}
    display(pd.DataFrame(columns, [video.label for video in query_videos]))

# %% [markdown]
# <details><summary>Hint</summary>
#
# It always takes the class with the most votes. What else does it know about its answer?
#
# </details>
#
# <details><summary>Solution</summary>
#
# It names the least bad class. The similarity is usually lower than for a known signal, so a threshold on it can
# refuse. That threshold must be chosen on other videos than those it is tested on.
#
# </details>
#
# **3. Open.** UCF101 cuts several clips from each YouTube video. If clips were dealt to the two sides at random, which
# would gain more, cuboids or primitives? How would you find out?
#
# <details><summary>Hint</summary>
#
# List what two clips of one source share, and which of those things each method can see.
#
# </details>
#
# <details><summary>Solution</summary>
#
# Both should gain, since clips of one source share a performer, a pace and a viewpoint. Cuboids have more to gain: they
# also see the clothes and the wall, and so can recognise the source without recognising the action. To find out, score
# both under both splits, with training sides of the same size, as [chapter 8](08_discriminators.ipynb) does.
#
# </details>
#
# ## Sources and further reading
#
# - Yang, Saleemi and Shah (2013), Tables 1 and 2, and Figure 7.
# - P. Dollár, V. Rabaud, G. Cottrell and S. Belongie, *Behavior Recognition via Sparse Spatio-Temporal Features*, 2005.
# - L. Hubert and P. Arabie, *Comparing Partitions*, 1985: the adjusted Rand index.
# - L. Zelnik-Manor and P. Perona, *Self-Tuning Spectral Clustering*, 2004: distances scaled by a neighbour's.
# - The real sets belong to their makers, who are credited in [Data sets](reference/datasets.md).
