# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 12. The papers' open questions
#
# **"We believe this is caused by…" Is it?** Every paper has a few sentences like that: an explanation that was never
# tested, or a claim that rests on one picture. They are the best place to begin research of your own, because the
# question is ready made and the code exists. This chapter takes six of them.
#
# By the end you will be able to turn a guess into a controlled experiment, tell a result from the luck of a seed, and
# make video from a written script, which takes both papers. It builds on chapters [4](04_flowgan.ipynb) to
# [7](07_evaluation.ipynb) and [9](09_primitives.ipynb), and takes about 45 minutes to read and three to run. It always
# uses puppets, since the experiments need a cast that we can direct.

# %% tags=["hide-input"]
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from IPython.display import display

from motionbook import coursework, data, experiments, gan, settings, show
from motionbook.experiments import questions

# On Colab, runs="drive" keeps your checkpoints after a disconnect.
book = settings.choose(preset=None, home=None, runs=None)
videos = data.load("puppet_crowd", home=book.home)
train_videos, test_videos = data.split(videos)
pretrained_run = gan.load()
size = pretrained_run.config.size

# %% tags=["hide-input"]
train_clips = data.Clips(train_videos[:60], size)
vocabulary = questions.learn_vocabulary(train_clips.videos, size)
centroids = [  # the mean (x, y, u, v) of each primitive
    np.average(primitive.means, axis=0, weights=primitive.weights)
    for primitive in vocabulary.primitives_
]


def find_primitive(x, y, u, v):
    """Return the most frequent primitive near position (x, y) and velocity (u, v)."""
    distances = np.linalg.norm(np.subtract(centroids, [x, y, u, v]), axis=1)
    return int(np.flatnonzero(distances < distances.min() + 0.08)[0])


def play_script(script, caption, sample_count=5):
    """Render `script` as flow, and play `sample_count` videos generated from it."""
    flow = questions.draw_script(vocabulary, script, size)
    samples = pretrained_run.paint(np.stack([flow] * sample_count), seed=0).video
    clips = {f"sample {index + 1}": sample for index, sample in enumerate(samples)}
    return show.play({"the script": flow} | clips, caption, size.fps, limit=1.5)


left_up = find_primitive(x=-0.2, y=-0.2, u=0, v=-0.25)
right_up = find_primitive(x=0.2, y=-0.2, u=0, v=-0.25)
left_down = find_primitive(x=-0.2, y=-0.2, u=0, v=0.25)
right_down = find_primitive(x=0.2, y=-0.2, u=0, v=0.25)
play_script(
    [{left_up, right_down}, {left_down, right_up}],
    "One arm up and the other down, and then the reverse: a wave that is in no training video. "
    "We wrote it as two sets of motion primitives, and the pretrained TextureGAN generated the videos (seed 0, "
    "uncurated).",
)

# %% [markdown]
# We will get to that by the last question. First we need a way to ask any of them.
#
# ## How to ask
#
# An experiment compares two **arms**: runs that differ in one thing. One of them is the *control*, in which that thing
# is left alone. But two runs also differ by luck, since the starting weights and the batches are random. Here is one
# arm, trained once with each of several seeds.

# %%
record = experiments.load_record("questions")
results = record["results"]["arms"]
metrics = ["motion MMD", "appearance MMD"]
seed_scores = {
    metric: questions.get_seed_scores(results, "FTGAN", metric) for metric in metrics
}
pd.DataFrame(seed_scores).round().astype(int).rename("seed {}".format)

# %% [markdown]
# Any change that is smaller than that spread could be luck. The intervals of the earlier chapters do not cover it: they
# resample the *clips* of one run. So here every arm is trained with each of $n$ seeds. We subtract the control's score
# seed by seed, which cancels what the two runs share, and get differences with a mean $\bar d$ and a deviation $s$. The
# 95 % interval is
#
# $$\bar d \;\pm\; t\, \frac{s}{\sqrt n}.$$
#
# With many seeds, $t$ is 1.96. With few, $s$ is itself uncertain, and *Student's t* makes $t$ larger to pay for that:
# 4.3 for three seeds. If the interval holds zero, the verdict is **too small to tell**. That does not mean "no effect".
# It means that any effect lies inside the interval.
#
# One more rule. Each arm gets a dozen scores, and among so many, one will look striking by chance. So we chose the one
# that *decides* each question before we scored any arm. The others are there to explain it, and so is the count of
# the shipped weights' pairs, which we added afterwards.

# %% tags=["hide-input"]
primary_effects = questions.compute_primary_effects(results)


def print_verdict(question, description, positive_label, negative_label):
    """Print the primary effect of `question`, and the label for its sign."""
    effect = experiments.compute_t_interval(primary_effects[question])
    verdict = experiments.classify_effect(effect, positive_label, negative_label)
    print(f"{description}: {experiments.format_estimate(effect, digits=1)}")
    print("Verdict:", verdict)


def plot_seed_scores(panels, caption):
    """Plot `panels`, {title: {row: one value per seed}}, with t intervals."""
    estimates = {
        title: {
            row: experiments.compute_t_interval(values) for row, values in rows.items()
        }
        for title, rows in panels.items()
    }
    legend = " A tick is one seed. The dot is their mean, with its 95 % interval."
    return show.plot_estimates(estimates, caption + legend, run_values=panels)


recorded_size = record["settings"]["size"]
recorded_steps = record["settings"]["steps"]
step_texts = [f"{stage} {count:,}" for stage, count in recorded_steps.items()]
print("Clips of {frames}×{pixels}×{pixels}, at {fps} fps.".format(**recorded_size))
print("Steps:", ", ".join(step_texts))
print(f"{len(results)} arms × {len(record['seeds'])} seeds, on {record['data']}.")
print(f"They took {record['seconds'] / 3600:.1f} hours of {record['hardware']}.")

# %% [markdown]
# All arms have the `tuned` recipe and a quarter of the paper's channels. VGAN's steps take about as long on a CPU as
# FTGAN's. All the arms of the last seed ran on a second processor. These runs are far shorter than the paper's, and
# than the shipped weights', so each verdict is on a GAN that is still young.
#
# ## 1. Are the ends worse, and is padding the cause?
#
# The paper notices that a clip's first and last frames look worse, and blames **zero padding**. A convolution at the
# edge of a clip reaches past it, and finds zeros there. In an up-sampling layer, every frame is the sum of two stamps,
# except the first and the last, which get one. Give such a layer a clip in which nothing changes:

# %%
layer = torch.nn.ConvTranspose3d(1, 1, kernel_size=4, stride=2, padding=1, bias=False)
torch.nn.init.ones_(layer.weight)
constant_clip = torch.ones(1, 1, 4, 3, 3)  # (N, C, T, H, W)
print("zero padding:     ", layer(constant_clip)[0, 0, :, 2, 2].tolist())
gan.padding.use_replicate_padding(layer)
print("replicate padding:", layer(constant_clip)[0, 0, :, 2, 2].tolist())

# %% [markdown]
# So the suspect had the means. To convict it, we must take it away and see the fault go. The second arm pads time with
# copies of the first and last frames, in every layer of both generators. To find the fault, we compute chapter 7's MMD
# on each frame by itself, with the one after it.

# %% tags=["hide-input"]
padding_arms = {"zero padding": "FTGAN", "replicate padding": "repeated ends"}
frame_metrics = {
    "the video's appearance": "appearance by frame",
    "FlowGAN's flow": "flow by frame",
}
show.plot_mmd_by_frame(
    {
        title: {
            label: questions.get_seed_scores(results, arm, metric)
            for label, arm in padding_arms.items()
        }
        for title, metric in frame_metrics.items()
    },
    "MMD against frame index, on held-out puppets. A thin line is one seed, and a thick one their mean.",
)

# %% tags=["hide-input"]
plot_seed_scores(
    {
        f"{title}: ends minus interior": {
            label: questions.compute_boundary_excess(results, arm, metric)
            for label, arm in padding_arms.items()
        }
        for title, metric in frame_metrics.items()
    },
    "The mean MMD of the two end frames, minus that of the interior frames.",
)

# %% tags=["hide-input"]
print_verdict(
    "ends", "In appearance, the ends are worse by", "they are", "they are better"
)
print_verdict(
    "padding",
    "Replicate padding removes",
    "zero padding is a cause",
    "zero padding helps",
)

# %% [markdown]
# **The ends are worse**, as the paper says. In the flow, padding looks guilty: with the ends repeated, their excess is
# gone in every seed. In the video's appearance, which decides, it shrinks in every seed too, but by such different
# amounts that three seeds cannot convict. And one suspect is still at large. The discriminators also pad with zeros, so
# fewer of their windows look at an end frame.
#
# ## 2. Does the split help more on longer clips?
#
# The paper ends with a hope. A longer clip has more ways to go wrong, so taking motion and looks one at a time should
# pay off more. We trained FTGAN and VGAN on clips of two lengths, cut from the same videos, for the same steps.

# %% tags=["hide-input"]
arms_by_label = {}
for frame_count, (ftgan_arm, vgan_arm) in questions.get_arms_by_length(results).items():
    arms_by_label[f"FTGAN, {frame_count} frames"] = ftgan_arm
    arms_by_label[f"VGAN, {frame_count} frames"] = vgan_arm
plot_seed_scores(
    {
        metric: {
            label: questions.get_seed_scores(results, arm, metric)
            for label, arm in arms_by_label.items()
        }
        for metric in metrics
    },
    "Lower is better. Each length is scored against real clips of that length.",
)

# %% tags=["hide-input"]
show.play_file(
    experiments.RESULTS_DIRECTORY / "questions_lengths.mp4",
    "The first eight samples of the runs with seed 0, on the longer clips. Uncurated.",
)

# %% tags=["hide-input"]
print_verdict(
    "length", "FTGAN's lead in motion MMD grows by", "it does", "it helps less"
)

# %% [markdown]
# FTGAN's motion is far ahead at both lengths. But the question is whether its lead *grows*, and VGAN's score swings by
# hundreds from seed to seed. In appearance the lead does grow, in every seed. That is a reason to run the experiment
# again with that score deciding, and no licence to change the question now.
#
# In chapter 7, after much longer training, VGAN's motion was the better one. Taken together, these suggest that on
# puppets the split buys a head start.
#
# ## 3. Is there a better way to use flow?
#
# To TextureGAN, flow is a picture with two channels. Nothing tells it that the two numbers are a *displacement*. The
# paper calls for designs that know. The simplest is a loss: chapter 2's warping, applied to the painted video $x$. If
# the video obeys its flow $c$, each moving pixel $p$ reappears where its vector points:
#
# $$L_\text{warp} = \operatorname{mean}\, \big| x_{t+1}\big(p + c_t(p)\big) - x_t(p) \big|.$$
#
# It needs no real video to compare with, so it also reaches the clips that are painted from random $z$.

# %%
show.source(gan.losses.compute_warping_error)

# %% [markdown]
# We added it at a price of 30, that of the other L1 terms, and tried no other. Both arms share one FlowGAN, and paint
# the same held-out flow. The flow mismatch cannot decide this one: it is nearly the loss itself, and would be marking
# its own homework.

# %% tags=["hide-input"]
plot_seed_scores(
    {
        f"change in {metric}": {
            "warping loss": questions.compute_paired_differences(
                results, "warping price", f"painted: {metric}"
            )
        }
        for metric in ("flow mismatch", *metrics)
    },
    "TextureGAN with the warping loss, minus TextureGAN without. Left of zero is better.",
)

# %% tags=["hide-input"]
print_verdict("warping", "The loss lowers the motion MMD by", "it helps", "it hurts")

# %% [markdown]
# The mismatch falls a little, as it must, and that is all. The motion is no better, and the appearance is worse in
# every seed. A likely reason is that the cheapest video to warp is a smooth one: where the colour is flat, any vector
# is right. So the price stays out of `tuned`.
#
# ## 4. Does it make what it has never seen?
#
# ### Pairs of action and scene
#
# The paper's abstract promises new combinations, and shows one: sit-ups on a baseball ground. One picture cannot say
# how often, or whether any GAN would do the same. So let us count.
#
# The shipped models' training videos show each of the ten actions in only four of the five scenes. A fifth of all pairs
# are missing. A model that copies the data's habits will never make them. One that chooses the action and the scene
# independently will make them a fifth of the time. Two classifiers, taught on real clips of every pair, name the scene
# and the action of each sample.

# %% tags=["hide-input"]
pretrained_results = experiments.load_record("shipped_pairs")["results"]
show.plot_estimates(
    {"% of clips that show a missing pair": pretrained_results["withheld pairs (%)"]},
    "The pretrained weights: one run of each, and 95 % intervals over 480 clips. The first four rows are controls "
    "for the classifiers.",
)

# %% tags=["hide-input"]
show.play_file(
    experiments.RESULTS_DIRECTORY / "shipped_pairs.mp4",
    "The first six of FTGAN's samples (seed 0) that were classified as a missing pair, with the predicted labels.",
)

# %% [markdown]
# Read the controls first. The counter finds the right share among real clips, and raises almost no false alarms on
# training clips, even blurred or redrawn. So FTGAN does make the missing pairs, as often as any others. It could hardly
# do otherwise, since its background never sees the flow.
#
# The surprise is VGAN, which has one $z$ and no such wall inside it. It makes them nearly as often. But those gaps are
# easy to miss: a model that has seen skipping before the bricks must look closely to notice that jumping is absent. So
# our own arms were trained with two glaring gaps. Before the pagoda no puppet ever travels, and before the bricks none
# stays on the spot. We count among the samples in those two scenes.

# %% tags=["hide-input"]
metric = "withheld pairs (%)"
seed_scores = {
    arm: questions.get_seed_scores(results, arm, metric) for arm in ("FTGAN", "VGAN")
}
control_scores = record["results"]["controls"]
estimates = {control: scores[metric] for control, scores in control_scores.items()}
for arm, values in seed_scores.items():
    estimates[arm] = experiments.compute_t_interval(values)
title = "% of those clips that show a withheld pair"
show.plot_estimates(
    {title: estimates},
    "The real rows' 95 % intervals are over clips. The models' are over seeds, each of which has a tick.",
    run_values={title: seed_scores},
)

# %% tags=["hide-input"]
print_verdict(
    "pairs", "FTGAN's percentage minus VGAN's", "FTGAN makes more", "VGAN makes more"
)

# %% [markdown]
# FTGAN fills the gaps more often than VGAN in every seed, as the paper would expect, though the interval still holds
# zero. And look at the frozen control. It shows no new pair at all, yet is counted about half of the time, because a
# clip without motion gets some action's name anyway. These young models move imperfectly, VGAN above all, so some of
# their counts may be false alarms. The shipped weights' figure is the one to trust.
#
# ### A carried object
#
# The paper also says that flow, unlike a skeleton of joints, lets the painter draw a barbell or a bowling ball. In
# these experiments, every third puppet carries a ball. A puppet can give the same performance with the ball and
# without, so we paint both flows with one $z$, and see what the ball's flow adds.

# %% tags=["hide-input"]
show.play_file(
    experiments.RESULTS_DIRECTORY / "questions_ball.mp4",
    "Videos generated from the flow of held-out puppets, by the run with seed 0. Uncurated.",
    limit=record["results"]["flow limit"],
)

# %% tags=["hide-input"]
title = "% of the ball's contrast that is generated"
estimates = {
    "trained with balls": experiments.compute_t_interval(primary_effects["ball"]),
    "pretrained, without balls": pretrained_results["ball drawn (%)"],
}
show.plot_estimates(
    {title: estimates},
    "0 is no trace of the ball, and 100 is as dark as the real one. The intervals are over seeds, and over clips.",
    run_values={title: {"trained with balls": primary_effects["ball"]}},
)

# %% [markdown]
# **It does.** Yet a painter that has never seen a ball scores well above zero: it paints *something* wherever there is
# flow, in the colours of a sleeve. So flow supplies the outline, and training supplies the knowledge that a round thing
# at the end of an arm is dark.
#
# ## 5. Does the joint stage help?
#
# Chapter 6 found that rates of $10^{-7}$ and $10^{-6}$ hardly move the weights, while batch norm's averages move at any
# rate. That calls for two more arms beside the paper's. With rates of 0, only the averages change. With rates a hundred
# times the paper's, our short stage moves the weights further than the paper's long one.

# %% tags=["hide-input"]
joint_arms = {
    "learning rates of 0": "joint, at rates of 0",
    "the paper's learning rates": "joint, at the paper's rates",
    "100 times the paper's": "joint, at 100 times those",
}
plot_seed_scores(
    {
        f"change in {metric}": {
            label: questions.compute_paired_differences(results, arm, metric)
            for label, arm in joint_arms.items()
        }
        for metric in metrics
    },
    "FTGAN after the joint stage, minus the same run before it. Left of zero is better.",
)

# %% tags=["hide-input"]
print_verdict(
    "joint",
    "The paper's learning rates lower the motion MMD by",
    "it helps",
    "it hurts",
)

# %% [markdown]
# The appearance improves after a joint stage, and a reader who saw only that would credit the learning. The control
# shows otherwise: **rates of 0 do the same**. The whole gain is batch norm's averages, which settle on the final
# weights and on generated flow. At a hundred times the rates the weights do move, and trade motion for appearance.
#
# ## 6. Does FlowGAN invent real motions?
#
# The two papers have never met, but they share a language. FlowGAN writes flow, and primitives read it. So we learn a
# vocabulary from the pixels of real clips, and write each clip of flow as a string, as in
# [chapter 10](10_representations.ipynb). Then we ask how well it matches the nearest string of a training clip. Real
# flow that is upside down, or shuffled in time, shows what a motion that nobody makes would score.

# %%
clip_count = 4 if book.preset.name == "ci" else 30
real_flow = data.Clips(test_videos[:clip_count], size).one_each().flow
similarities = questions.score_nearest_string(
    pretrained_run, vocabulary, train_clips, real_flow
)
string_results = experiments.load_record("bridge")["results"]
show.plot_estimates(
    {
        f"just now, on {clip_count} clips": {
            condition: experiments.compute_bootstrap_interval(values)
            for condition, values in similarities.items()
        },
        "recorded, on 120 clips and three vocabularies": string_results["familiarity"],
    },
    "Similarity to the nearest training clip's string, for the pretrained FlowGAN. The 95 % intervals are over clips.",
)

# %% [markdown]
# **Mostly.** FlowGAN's strings are nearer to real motion than to either kind of nonsense, and clearly short of real.
# Nor are they copies, which would match *better* than a new person does. This judge had no part in training, and shares
# no features with chapter 7's.
#
# ### Turn it round
#
# If flow can be written as a string, a string can be drawn as flow. Chapter 9 drew each primitive, by asking which
# velocity it expects at each pixel. A primitive has no clock, so we sweep through it from back to front, along its own
# direction. Then TextureGAN films the result. Here is the script from the top of the page, with the words that we used.

# %%
for primitive_index in (left_up, left_down, right_up, right_down):
    print(f"{primitive_index}: {vocabulary.words()[primitive_index]}")

# %% [markdown]
# A script is a list of sets, which share the clip's time equally. Choose one, or write your own.

# %%
body_up = find_primitive(x=0, y=0, u=0, v=-0.25)
body_down = find_primitive(x=0, y=0, u=0, v=0.25)
scripts = [
    [{left_up, right_up}, {left_down, right_down}],
    [{left_up}, {left_down}, {right_up}, {right_down}],
    [{right_up}, {left_up, right_down}, {left_down}],
    [{body_up}, {body_down}, {body_up}, {body_down}],
]


def play_numbered_script(script_number):
    script = scripts[script_number - 1]
    caption = " ".join(map(str, script)) + ". Pretrained weights, seed 0."
    return play_script(script, caption)


show.show_sliders(play_numbered_script, show.Slider("script", range(1, 5), initial=1))

# %% [markdown]
# The script says nothing of a head, a shirt or a floor. The painter adds those, because two patches that move like arms
# have always had a body between them. To measure how much of an action survives, we wrote held-out clips down, filmed
# the strings, and asked chapter 7's classifier to name the result.

# %% tags=["hide-input"]
show.plot_estimates(
    {"action classification accuracy (%)": string_results["scripts"]},
    "Each row is an input to TextureGAN. Recorded, with 95 % intervals over 120 clips. Chance is 10 %.",
)

# %% [markdown]
# A handful of symbols carries the action about half of the time, and a soft string more often. What is lost is the
# outline: a primitive is a cloud, so a walker comes out as a sliding blob. Scripts suit arms better than legs. (We
# tried four ways to cut the cloud off, on training people.)
#
# ## Run one yourself
#
# Every arm above runs from this cell, in miniature: a few people, a tenth of your preset's steps, and two seeds. It
# starts with the warping price. `questions.ARMS` has the others' names.

# %%
steps = {stage: max(1, total // 10) for stage, total in book.preset.steps.items()}
lab = questions.Lab(
    output_directory=book.get_run_directory(videos) / "questions",
    preset=replace(
        book.preset, size=replace(book.preset.size, jitter=False), steps=steps
    ),
    person_count=2 if book.preset.name == "ci" else 11,
    clip_count=2 * clip_count,
    home=book.home,
)

arm = "warping price"
control = "FTGAN"
new_results = questions.experiment(lab, [control, arm], seeds=[0, 1])
plot_seed_scores(
    {
        f"change in {metric}": {
            arm: questions.compute_paired_differences(new_results, arm, metric, control)
        }
        for metric in metrics
    },
    f"Your runs: {arm}, minus {control}. Left of zero is better.",
)

# %% [markdown]
# ## Where it fails
#
# Look at the width of your intervals. With two seeds, $t$ is 12.7, and almost nothing can be told. That is the honest
# price of a small experiment, and a single run only hides it.
#
# Ours have their own limits. The intervals cover the seed, for one set of test clips. The scores see what chapter 7's
# features see. Seven verdicts at 95 % leave about three chances in ten that luck alone would decide one. And all of it
# is on puppets, with small, young networks: an effect that is absent here may appear at the paper's size, and one that
# is present may wear off. `data_scripts/record_questions.py` runs every arm, and its first lines set the size.
#
# ## The paper, and what we measured

# %% tags=["hide-input"]
show.tabulate_claims(questions.evaluate_conjectures())

# %% [markdown]
# ## Exercises
#
# **1. Implement.** Write this chapter's interval. Then try it on the recorded arms.


# %%
def paired_interval(variant, control):
    """Return (low, high) for `variant` minus `control`. Each has one score per seed."""
    raise NotImplementedError


coursework.check("paired_interval", paired_interval)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `scipy.stats.t.ppf(0.975, n - 1)` gives $t$. And what does NumPy's `std` divide by?
#
# </details>
#
# <details><summary>Solution</summary>
#
# Subtract first, and there is only one list of numbers left to describe.
#
# ```python
# def paired_interval(variant, control):
#     from scipy import stats
#
#     differences = np.subtract(variant, control)
#     n = len(differences)
#     standard_error = differences.std(ddof=1) / np.sqrt(n)
#     margin = stats.t.ppf(0.975, n - 1) * standard_error
#     return differences.mean() - margin, differences.mean() + margin
#
#
# vgan_scores = questions.get_seed_scores(results, "VGAN", "motion MMD")
# ftgan_scores = questions.get_seed_scores(results, "FTGAN", "motion MMD")
# print(paired_interval(vgan_scores, ftgan_scores))
# ```
#
# </details>
#
# **2. Predict, then run.** Write a script in which both arms go up, and then nothing moves. Will the puppet hold its
# arms up?

# %%
prediction = ""  # enter your prediction to run this cell
if prediction:
    display(play_script([{left_up, right_up}, set(), set()], "Up, and then a pause."))

# %% [markdown]
# <details><summary>Hint</summary>
#
# What is the flow of an arm that is held up? And of no arm at all?
#
# </details>
#
# <details><summary>Solution</summary>
#
# No. Flow cannot see a pose, and no training puppet ever stops, so the painter has never had to remember one. The arms
# vanish within a few frames, and leave the body standing.
#
# </details>
#
# **3. Open.** A script gives the right motion with the wrong outline. FlowGAN gives the right outline, and takes no
# orders. Combine them.
#
# <details><summary>Hint</summary>
#
# FlowGAN is differentiable in $z$.
#
# </details>
#
# <details><summary>Solution</summary>
#
# One way: hold the weights, and descend on $z$ until the generated flow, blurred, matches the script's. Then paint
# that. It should give crisp figures for motions that FlowGAN knows, and the nearest familiar motion for one that it
# does not. So test on a new script too, such as the one at the top of this page. The control is the best of as many
# random $z$ as you took steps.
#
# </details>
#
# ## Sources and further reading
#
# - Ohnishi et al. (2018): the abstract, Figure 3, the note on padding after Figure 4, and the conclusion.
# - P. Henderson et al., *Deep Reinforcement Learning that Matters*, 2018, on how far seeds alone move a result.
# - M. Lucic et al., *Are GANs Created Equal?*, 2018.
# - M. Ruder, A. Dosovitskiy and T. Brox, *Artistic Style Transfer for Videos*, 2016, for a loss on warping error.
