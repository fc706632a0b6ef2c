# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 8. What the discriminators know
#
# **A discriminator is only ever asked "real or fake?". Does it find out, on the way, what people are doing?** The paper
# says yes: a linear classifier on top of its two discriminators names 61 % of the videos in UCF101, where a guess gets
# 1 %. If that is so, unlabelled video, which is free, can stand in for labels, which are not.
#
# By the end of this chapter you will be able to turn a frozen network into a classifier, tune it without touching the
# test set, and run the two checks that such a result must pass before you believe it. You need the discriminators of
# chapters [4](04_flowgan.ipynb) and [5](05_texturegan.ipynb). It takes about 45 minutes to read, and under a minute to
# run on the puppets. On other data it reuses the training of chapters 4 to 6, or does it first.

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import torch

from motionbook import coursework, data, experiments, gan, settings, show
from motionbook.experiments import probing

dataset = "puppets"  # or the path of a directory of your own videos
# dataset = data.download("weizmann")  # uncomment to download and use real video
# On Colab, runs="drive" keeps your checkpoints after a disconnect.
book = settings.choose(preset=None, dataset=dataset, home=None, runs=None)
videos = data.load(book.dataset, home=book.home)
train_videos, test_videos = data.split(videos)
train_groups = {video.group for video in train_videos}
train_classes = {video.label for video in train_videos} - {None}
has_held_out_group = any(
    video.label and video.group not in train_groups
    for video in data.with_clips(test_videos, book.preset.size)
)
if len(train_classes) < 2 or not has_held_out_group:
    print("This chapter needs two classes and a held-out group. Using the puppets.")
    videos = data.load("puppets", home=book.home)
if videos.name == "puppets":
    run = gan.load()
else:
    run_directory = book.get_run_directory(videos) / "ftgan"
    run = gan.train(
        train_videos, run_directory, preset=book.preset, callback=show.Monitor()
    )
size = run.config.size
split = probing.make_labelled_split(run, videos)
print(f"{run}\n{len(split.training)} training videos, {len(split.test)} test videos.")

# %% tags=["hide-input"]
discriminators = probing.discriminators(run)
features = probing.extract_stream_features(discriminators, run, split.videos)
train_count = len(split.training)  # the training rows precede the test rows
query_indices = np.random.default_rng(0).permutation(len(split.test))[:6]


def get_first_window(video):
    return next(data.windows(video, size)).video[0]


def make_neighbour_row(stream_features, network_name):
    """Return a titled row of the training clips nearest to the query videos."""
    probe = probing.Probe()
    probe.fit(stream_features[:train_count], split.train_labels, split.train_groups)
    neighbour_indices = probe.nearest(stream_features[train_count:][query_indices])
    clips = [get_first_window(split.training[index]) for index in neighbour_indices]
    return {f"nearest to the {network_name}": clips}


query_clips = [get_first_window(split.test[index]) for index in query_indices]
query_row = {"held-out people": query_clips}
show.play_rows(
    query_row
    | make_neighbour_row(features["flow"], "flow discriminator")
    | make_neighbour_row(features["texture"], "texture discriminator"),
    f"Test videos from {videos.name}, sampled with seed 0. Under each are its nearest training videos, by the "
    "cosine similarity of each discriminator's last hidden layer. No label was used.",
    size.fps,
)

# %% [markdown]
# Read down each column. Which discriminator matches what the person does, and which matches what the scene looks like?
# Hold on to your answer, because we are about to put a number on it.
#
# ## From a judge to a description
#
# To tell a real walk from a generated one, a network needs detectors for the things that real walks have: a leg that
# swings, a body that moves as one. Its last layer boils those down to one score, and throws the rest away. So we stop a
# layer early.

# %% tags=["hide-input"]
show.draw_linear_probe(size)

# %%
show.source(
    gan.networks.DiscriminatorBase.forward_features,
    experiments.probing.compute_hidden_layers,
    experiments.probing.flatten_last_layer,
)

# %% [markdown]
# A discriminator takes clips of one length, and videos come in all lengths. So we slide a window along the video, half
# its length at a time, and average. With $h(v)$ for the last hidden layer on window $v$, a video with $n$ windows
# becomes
#
# $$x = \frac{1}{n} \sum_{i=1}^{n} h(v_i).$$
#
# A video that is too short for one window holds its last frame until it fills one. To drop it would quietly change the
# test.


# %%
@torch.no_grad()
def extract_window_features(discriminator, video):
    """Return the last hidden layer on each window of `video`: (windows, features)."""
    batch_features = []
    for batch in data.windows(video, size):
        frames = gan.tensors.from_video(batch.video, run.device)
        flow = run.normalise_flow(batch.flow)
        layers = probing.compute_hidden_layers(discriminator, frames, flow)
        batch_features.append(probing.flatten_last_layer(layers))
    return torch.cat(batch_features).cpu().numpy()


window_features = extract_window_features(discriminators["flow"], split.videos[0])
assert np.allclose(window_features.mean(axis=0), features["flow"][0], atol=1e-4)
print(f"(windows, features) of one video: {window_features.shape}")
print(f"(videos, features) of all videos: {features['flow'].shape}")

# %% [markdown]
# ## A linear probe
#
# Is the action in those numbers? Given enough labels, a deep classifier could dig it out of almost anything, raw pixels
# included. So we allow only a *linear* one: if a flat boundary separates the actions, the discriminator has done the
# work. This test is called a **linear probe**.
#
# The paper's is a **support vector machine**, or SVM. For two classes, marked $y = \pm 1$, it finds the $w$ and $b$
# that minimise
#
# $$\tfrac{1}{2} \lVert w \rVert^2 + C \sum_i \max\bigl(0,\; 1 - y_i (w \cdot x_i + b)\bigr).$$
#
# The second term charges for each example on the wrong side of the boundary, or too near it. The first prefers a wide
# gap between the classes. $C$ says which matters more. With more classes, each pair gets an SVM, and they vote.
#
# To **fuse** the two discriminators, we standardise their features and lay them end to end, as
# $[\sqrt{\alpha}\, x_\text{flow}, \sqrt{1 - \alpha}\, x_\text{texture}]$. That leaves two numbers to choose, $C$ and
# $\alpha$. Choosing them by the test score would be fitting to the test. Instead we hold out a fifth of the *training*
# people at a time, and see which pair names them best. That is **cross-validation**.

# %%
train_features = {stream: rows[:train_count] for stream, rows in features.items()}
probe = probing.Probe().fit(train_features, split.train_labels, split.train_groups)
print(f"Selected: α = {probe.weight_}, C = {probe.C_}. Cross-validation accuracy:")
pd.Series(probe.cv_scores_).rename_axis(["α", "C"]).unstack().T.round(2)

# %% [markdown]
# Only now do we look at the test videos, once. The brackets are 95 % intervals. As in [chapter 7](07_evaluation.ipynb)
# they come from a bootstrap, and here it resamples whole people.

# %%
test_labels = np.array([video.label for video in split.test])
test_groups = np.array([video.group for video in split.test])


def compute_accuracy(predictions):
    """Return the test accuracy of `predictions` in per cent, with its interval."""
    is_correct = predictions == test_labels
    return experiments.compute_bootstrap_interval(100 * is_correct, test_groups)


def score_streams(stream_features):
    predictions = split.fit_predict_streams(stream_features)
    return {stream: compute_accuracy(labels) for stream, labels in predictions.items()}


accuracies = {"trained": score_streams(features)}
print(f"Accuracy (%) on {videos.name}. Chance is {100 / len(split.classes):.0f}.")
experiments.table(accuracies, digits=0)

# %% [markdown]
# This is the paper's experiment, and where the paper stops. Before you go on, write down what you would conclude.
# (Among the puppets, no test action has a backdrop that it had in training. Going by the scenery does worse than a
# guess.)
#
# ## First check: what if it had learned nothing?
#
# We compared the discriminators with a guess. But the claim is that *training* taught them something, so the right
# comparison is with the same networks before their first step. What do you expect from weights that are pure noise?

# %%
untrained_discriminators = probing.discriminators(run, trained=False)
untrained_features = probing.extract_stream_features(
    untrained_discriminators, run, split.videos
)
accuracies["untrained"] = score_streams(untrained_features)
experiments.table(accuracies, digits=0)

# %% tags=["hide-input"]
show.play_rows(
    query_row
    | make_neighbour_row(untrained_features["flow"], "untrained flow discriminator"),
    "The same test videos, and their nearest neighbours under random weights.",
    size.fps,
)

# %% [markdown]
# Compare the untrained flow discriminator with a guess. It has not cheated. A random filter responds to *some* pattern
# of motion, so hundreds of them, each followed by a ReLU, keep most of what distinguishes one clip from another, and
# the SVM picks out the useful ones. Besides, the network is fed optical flow, which has already thrown away the
# clothes and the scenery. Much of the credit belongs to chapter 2.
#
# So a probe's score has three sources: the input, the architecture, and the training. Only the *gap* between these two
# rows is the GAN's. The paper does not measure that gap.
#
# ## Second check: who is in the test set?
#
# UCF101 was made by cutting a few thousand long videos into short ones. Pieces of one long video form a **group**: the
# same person, in the same room, doing the same thing. We can make such a set by treating each of our windows as a
# video. Then we split it in two ways, and give both to the network that has least to offer.

# %%
discriminator = untrained_discriminators["texture"]
video_features = [
    extract_window_features(discriminator, video) for video in split.videos
]
window_counts = [len(windows) for windows in video_features]
video_indices = np.repeat(np.arange(len(split.videos)), window_counts)
subsample = np.random.default_rng(0).permutation(len(video_indices))[:1000]  # for speed
video_indices = video_indices[subsample]
x = np.concatenate(video_features)[subsample]  # (windows, features)
y = np.array([video.label for video in split.videos])[video_indices]
groups = np.array([video.group for video in split.videos])[video_indices]

group_mask = video_indices >= train_count
random_mask = np.random.default_rng(1).permutation(group_mask)  # the same test size
leakage_scores = {}
for split_name, is_test in {"at random": random_mask, "by person": group_mask}.items():
    probe = probing.Probe().fit(x[~is_test], y[~is_test], groups[~is_test])
    is_correct = probe.predict(x[is_test]) == y[is_test]
    accuracy = experiments.compute_bootstrap_interval(100 * is_correct, groups[is_test])
    leakage_scores[split_name] = {"untrained texture": accuracy}
experiments.table(leakage_scores, digits=0)

# %% [markdown]
# The network is the same in both rows, and has never been trained. After a random split, most test pieces have a
# sibling on the training side, with the same backdrop and the same label. Recognising the wallpaper is enough. That is
# a **leak**, and no amount of care with intervals will reveal it. The only cure is to split by group, everywhere: for
# the test, for the cross-validation, and for the GAN's own training, labels or no labels. UCF101's three official
# splits keep groups apart, and the paper uses them.
#
# ## On real video
#
# So much for a few people. The rest of this chapter is recorded from a subset of UCF101: 624 videos of **ten** of its
# classes, all of them exercises. For each of the three official splits we trained FTGAN on the training side alone, at
# the `laptop` size with the tuned recipe, for about twenty minutes of one core. Ten classes are far easier than 101,
# and our clips and networks far smaller than the paper's, so **none of these figures can be set against its own**. Only
# the pattern can.

# %% tags=["hide-input"]
ucf_results = experiments.load_record("table2")["results"]
row_names = ["chance", "mean frame", "flow histogram", "untrained", "FTGAN"]
row_names += ["FTGAN, flow zeroed", "untrained, groups ignored (wrong)"]
print("Accuracy (%): the mean of three splits, with 95 % intervals over groups.")
probing.tabulate_accuracy(ucf_results["accuracy"], row_names)

# %% [markdown]
# Both checks bite. The untrained flow discriminator names about half of the videos. And in the last row, an untrained
# *texture* discriminator beats every honest row of the table, just by being tested on scenes that it has met.
#
# Now the claim itself. Here is the gap between trained and untrained, measured on the same videos.

# %% tags=["hide-input"]
show.plot_estimates(
    {"points gained by training": ucf_results["lead over untrained"]["FTGAN"]},
    "Accuracy of FTGAN's discriminators, trained minus untrained. UCF101 subset, one training seed per split.",
)

# %% [markdown]
# **The flow discriminator does learn about actions.** The texture discriminator does not, at this scale. It is also
# shown the flow, yet it scores the same when its flow is zeroed, so the SVM finds no use in that half. Where do the two
# go wrong?

# %% tags=["hide-input"]
show.confusions(
    ucf_results["true"],
    {stream: ucf_results["named"]["FTGAN"][stream] for stream in ("flow", "texture")},
    "The test videos of all three splits, classified from the features of each of FTGAN's discriminators.",
)

# %% [markdown]
# Flow confuses actions that move alike: pull-ups with squats, jumping jacks with skipping. Texture is good at one class
# only, the trampoline, which brings its own scenery. The other exercises are done in much the same gyms and rooms. That
# makes this subset hard on appearance. In the whole of UCF101, a pool or a pitch gives many a class away.
#
# Fusion can help only where one stream knows what the other does not. So we should expect little from it here.

# %% tags=["hide-input"]
show.plot_estimates(
    {"points gained by fusion, over flow alone": ucf_results["fusion gain"]["FTGAN"]},
    "What the texture discriminator adds to the flow discriminator, for each class.",
)

# %% [markdown]
# One class gains, and overall it may cost a little. Cross-validation was free to give texture no weight, but it too is
# a measurement on a few hundred videos, and can be misled. Every choice that you let it make has a price.
#
# ### Does it keep learning?

# %% tags=["hide-input"]
learning_curves = ucf_results["by steps"]
show.plot_accuracy_curves(
    {
        f"{stream} discriminator": {
            "last layer": learning_curves[stream],
            "pooled (see below)": learning_curves[f"{stream}, pooled"],
        }
        for stream in ("flow", "texture")
    },
    "steps of GAN training",
    "The probe's accuracy as FTGAN trains. UCF101 subset, mean of three splits.",
)

# %% [markdown]
# For the first thousand steps, nothing. A likely reason is that a poor generator can be caught by a cheap trick, such
# as spotting its checkerboard. Only a good one forces the discriminator to learn how people really move. The flow curve
# is still rising where we stopped. TextureGAN's steps cost more, and it had only a quarter as many, so it may simply
# not have got there.
#
# The same goes for the published recipe, whose generators are still poor at the end of our budget ([chapter
# 4](04_flowgan.ipynb)). After 2,000 steps its discriminators are no better than at birth. That says nothing of what the
# paper's 60,000 would do.

# %% tags=["hide-input"]
paper_recipe_results = experiments.load_record("table2_paper")["results"]
print("The paper's recipe, on split 1 of the subset.")
probing.tabulate_accuracy(paper_recipe_results["accuracy"], ["untrained", "FTGAN"])

# %% [markdown]
# ## Can we do better, still with no labels?
#
# **Read it differently.** The last layer keeps each response in its place, so a squat on the left and a squat on the
# right look unrelated. Keep instead only the strongest response of each filter, from all four layers, and average over
# mirror images too. We call that reading *pooled*. To be fair, the untrained networks get it as well.

# %%
show.source(experiments.probing.max_pool_layers)

# %% [markdown]
# **Ask a better question.** "Real or fake?" teaches actions only by accident. Here is a question that needs no labels
# either: *which two of these clips were cut from the same video?* We zoom and shift each clip at random, and swap the
# scenery about, so that the only clue left is the movement. With $e_i$ a short code made from clip $i$'s last layer,
# and $j$ its partner, the **contrastive** loss is
#
# $$-\log \frac{\exp(e_i \cdot e_j / \tau)}{\sum_{k \ne i} \exp(e_i \cdot e_k / \tau)}.$$
#
# It is the usual loss of a classifier, whose classes are the other clips of the batch. A small *temperature* $\tau$
# makes it fuss over the closest rivals.

# %%
show.source(experiments.probing.compute_contrastive_loss)

# %% [markdown]
# This lesson is ours, not the paper's. So that the GAN gets only the credit that it has earned, we give the lesson both
# to the trained discriminators and to the untrained ones.

# %% tags=["hide-input"]
methods = ["untrained", "FTGAN", "contrast alone", "FTGAN + contrast"]
pooled_accuracies = {
    method: ucf_results["accuracy"][f"{method}, pooled"] for method in methods
}
show.plot_estimates(
    {
        f"{stream}: accuracy (%)": {
            method: pooled_accuracies[method][stream] for method in methods
        }
        for stream in ("flow", "texture", "fused")
    },
    "The pooled readout. UCF101 subset, mean of three splits.",
)

# %% tags=["hide-input"]
probing.tabulate_accuracy(pooled_accuracies)

# %% tags=["hide-input"]
print("Percentage points above the untrained networks, with the same readout.")
accuracy_gains = {
    method: ucf_results["lead over untrained"][f"{method}, pooled"]
    for method in methods[1:]
}
experiments.estimate_table(accuracy_gains, digits=0)

# %% [markdown]
# Pooling lifts the trained flow discriminator, and lifts its untrained twin *more*. Some of what the GAN had learned
# may have been only to care less about position. Contrast wakes the texture discriminator up, perhaps simply by making
# it use the flow that it is given. With both lessons, the fused score is the best of the networks', and clear of the
# best untrained one.
#
# Random weights can be lucky or unlucky, so we also drew the strongest control again.

# %% tags=["hide-input"]
for row_name, accuracies_by_recipe in ucf_results["other draws"].items():
    seed_accuracies = np.concatenate(list(accuracies_by_recipe.values()))
    print(
        f"{row_name} (flow), {len(seed_accuracies)} initialisations: "
        f"{min(seed_accuracies):.0f} to {max(seed_accuracies):.0f} %"
    )

# %% [markdown]
# The draw in our tables is at the low end for the last layer, so shave a few points from that gap. And one confession:
# to settle the reading and the lesson, we looked at about 220 cross-validation scores on split 1's training side. Those
# people are the test sides of splits 2 and 3. We scored the test sides once, afterwards, but only split 1 is wholly
# clean. It has its own table, below.
#
# ### What is a label worth?
#
# The point of learning without labels is to need fewer of them.

# %% tags=["hide-input"]
show.plot_accuracy_curves(
    {"flow discriminator, pooled": ucf_results["by labels"]},
    "labelled videos per class",
    "The mean over ten random samples of the labelled videos, on each of three splits of the subset.",
)

# %% [markdown]
# Read it sideways: the untrained network needs about three times the labels to match the GAN's.
#
# ## The rest of the table
#
# The paper also lists other GANs, and networks that learn from labels. We rebuilt those that can be, on split 1, and
# added the method of [chapter 11](11_recognition.ipynb). Networks that see only RGB are under *texture*.

# %% tags=["hide-input"]
row_names = [
    "untrained",
    "FTGAN",
    "untrained, pooled",
    "FTGAN + contrast, pooled",
    "VGAN + logistic regression",
    "untrained VGAN + logistic regression",
    "TGAN + SVM",
    "untrained TGAN + SVM",
    "VGAN, supervised from random weights",
    "VGAN, fine-tuned",
    "two-stream, supervised",
    "motion primitives, histogram",
    "motion primitives, strings",
]
print("Accuracy (%) on split 1 of the subset.")
probing.tabulate_accuracy(ucf_results["splits"]["1"], row_names)

# %% [markdown]
# Every method that does well here is fed flow. Among those that see only RGB, VGAN's discriminator learns something,
# and TGAN's, after a few minutes, nothing. Labels alone do not rescue RGB either: four hundred videos are too few.
# And motion primitives, with no network at all, do as well as anything, though they do see larger frames.
#
# ## What the paper says, and what we found
#
# | The paper, on 101 classes | On our ten |
# |---|---|
# | The flow discriminator scores 49.5 % | It learns, but most of its score is there untrained |
# | The texture discriminator does as well: 50.5 % | It is no better than untrained |
# | Fusing them gains ten points: 60.9 % | No gain; a few points after contrastive training |
# | Both beat VGAN from random weights (36.7 %) and TGAN (38.6 and 23.3 %) | Flow does. Texture ties with that VGAN |
# | After 5,000 hours of video, VGAN gets 49.3 %, or 52.1 % fine-tuned | Below flow too, but ours saw under one hour |
# | Supervised two-stream is far ahead: 88.0 % | Its flow stream leads FTGAN's. Ours is small, and has no ImageNet |
#
# The paper's "VGAN + Random Init" is a supervised network, and its 0.9 % for chance should be 0.99 %. TGAN's two rows
# come from discriminators that its released code does not have, so we give its one.
#
# ## Where it fails
#
# A probe shows what can be read off with a straight line, and not all that a network knows. Our intervals cover the
# choice of test groups, and not of training seed. With only a few test people, as among the puppets, a bootstrap is too
# sure of itself, and can even give an interval of no width. Above all, a small negative result does not refute a large
# positive one: at the paper's size the texture discriminator may well learn. The experiment that would settle it has
# never been run, and is one command:
#
# ```
# motionbook reproduce table2 ucf101 --preset full --recipe paper --framing squash
# ```
#
# It works for any labelled folder too. [Table 2 and linear probes](reference/probes.md) has the details.
#
# ## Exercises
#
# **1. Implement.** Before the SVM sees them, features are shifted and scaled to mean 0 and deviation 1. Write that step
# so that nothing about the test videos can leak into it, and so that it survives a unit that never fires.


# %%
def standardise(train_features, test_features):
    """Standardise both arrays, each of shape (videos, features), and return them."""
    raise NotImplementedError


coursework.check("standardise", standardise)

# %% [markdown]
# <details><summary>Hint</summary>
#
# A test video's answer should be the same whether it comes alone or with others.
#
# </details>
#
# <details><summary>Solution</summary>
#
# The mean and the deviation are learned, as the SVM's weights are, so they come from the training side alone.
#
# ```python
# def standardise(train_features, test_features):
#     mean = train_features.mean(axis=0)
#     std = train_features.std(axis=0)
#     std = np.where(std > 0, std, 1)
#     return (train_features - mean) / std, (test_features - mean) / std
# ```
#
# </details>
#
# **2. Predict, then run.** Shuffle the training labels, and fit the probe again, ten times over. What should it score,
# and what would it mean if it scored more?

# %%
prediction = ""  # enter your prediction to run this cell
if prediction:
    rng = np.random.default_rng(0)
    shuffled_accuracies = []
    for _ in range(10):
        shuffled_labels = rng.permutation(split.train_labels)
        probe = probing.Probe()
        probe.fit(train_features["flow"], shuffled_labels, split.train_groups)
        predicted_labels = probe.predict(features["flow"][train_count:])
        shuffled_accuracies.append(np.mean(predicted_labels == test_labels))
    print(f"Accuracy: {np.mean(shuffled_accuracies):.0%}")

# %% [markdown]
# <details><summary>Hint</summary>
#
# After the shuffle, what does a training video's label say about the video?
#
# </details>
#
# <details><summary>Solution</summary>
#
# About as much as a guess. Anything clearly higher means that the test labels are reaching the classifier by some other
# road. It is the cheapest check for a bug that there is.
#
# </details>
#
# **3. Open.** Which of the flow discriminator's four layers makes the best probe, and which gains most from training?
# How would you decide that fairly?
#
# <details><summary>Hint</summary>
#
# `probing.describe(discriminator, run, videos, readout)` takes any function from the four layers to a vector.
#
# </details>
#
# <details><summary>Solution</summary>
#
# On the puppets even the first layer does well, trained or not: the strongest motion in each direction already says a
# lot. With so few test people the rows differ by a video or two, which is no ranking at all. And if you did pick a
# winner from this table, you would have tuned on the test set. Choose by cross-validation instead.
#
# ```python
# networks = {
#     "trained": discriminators["flow"],
#     "untrained": untrained_discriminators["flow"],
# }
#
#
# def score_layer(discriminator, layer_index):
#     def pool_layer(layers):
#         return probing.max_pool_layers([layers[layer_index]])
#
#     layer_features = probing.describe(discriminator, run, split.videos, pool_layer)
#     return compute_accuracy(split.fit_predict(layer_features))
#
#
# layer_accuracies = {
#     f"layer {layer_index + 1}": {
#         name: score_layer(network, layer_index) for name, network in networks.items()
#     }
#     for layer_index in range(4)
# }
# experiments.table(layer_accuracies, digits=0)
# ```
#
# </details>
#
# **4. Open.** A GAN uses no labels. Why not train it on the test videos too, and save training three?
#
# <details><summary>Hint</summary>
#
# What is the score meant to predict?
#
# </details>
#
# <details><summary>Solution</summary>
#
# It is meant to predict what happens on *new* people. A discriminator that has trained on the test videos has shaped
# its filters round those very people and rooms, as it could not for a stranger. The gain may be small, but you could no
# longer say how small.
#
# </details>
#
# ## Sources and further reading
#
# - Ohnishi et al. (2018), Table 2.
# - K. Soomro, A. R. Zamir and M. Shah, *UCF101*, 2012.
# - K. Simonyan and A. Zisserman, *Two-Stream Convolutional Networks for Action Recognition in Videos*, 2014.
# - A. Saxe et al., *On Random Weights and Unsupervised Feature Learning*, 2011.
# - G. Alain and Y. Bengio, *Understanding Intermediate Layers Using Linear Classifier Probes*, 2016.
# - T. Chen et al., *A Simple Framework for Contrastive Learning of Visual Representations*, 2020.
