# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 4. FlowGAN
#
# **Can a network invent a motion that it has never been shown?** To invent a whole video, it must get the clothes, the
# scenery and the movement right all at once. FTGAN's bet is that the movement alone is an easier problem, and should
# be solved first.
#
# By the end of this chapter you will be able to read FlowGAN's two networks and their losses, say why the published
# training stalls on a small budget and what cures it, and tell from the samples what has gone wrong. It builds on the
# GAN of [chapter 3](03_video_gans.ipynb), and takes about 35 minutes to read and two to run under the `laptop` preset.

# %% tags=["hide-input"]
import torch
from IPython.display import display

from motionbook import coursework, data, experiments, gan, settings, show

dataset = "puppets"  # or the path of a directory of your own videos
# dataset = data.download("weizmann")  # uncomment to download and use real video
# On Colab, runs="drive" keeps your checkpoints after a disconnect.
book = settings.choose(preset=None, dataset=dataset, home=None, runs=None)
videos = data.load(book.dataset, home=book.home)
train_videos, test_videos = data.split(videos)
size = book.preset.size
runs_directory = book.get_run_directory(videos)

# %% tags=["hide-input"]
pretrained_run = gan.load()
test_puppets = data.split(data.load("puppets", home=book.home))[1]
real_batch = data.Clips(test_puppets, pretrained_run.config.size).batch(8, seed=0)
show.play_rows(
    {
        "real video": real_batch.video,
        "its flow": real_batch.flow,
        "flow invented by FlowGAN": pretrained_run.sample_flow(8, seed=0),
    },
    "Puppets, and the first eight samples of seed 0 from the shipped weights (tuned recipe).",
    pretrained_run.config.size.fps,
)

# %% [markdown]
# Compare the first two rows. Flow has no texture and, with a still camera, no background. Two people in different
# clothes who do the same thing have nearly the same flow. In pixels, motion was a small correction. Here it is all that
# there is, so a discriminator cannot overlook it.
#
# ## The generator
#
# It is VGAN's foreground stream. It makes of 100 random numbers a tiny clip with many channels, and doubles its length,
# height and width four times.

# %%
show.draw_network(size, "flow_generator")

# %% [markdown]
# The last layer has two heads. One gives a motion $f$ for every pixel, squeezed between −1 and 1 by tanh. The other
# gives a **mask** $m$ between 0 and 1, which says where there is anything to move. The flow is their product,
# pixel by pixel ($\odot$). This is the paper's equation 3:
#
# $$G_\text{flow}(z) = m(z) \odot f(z).$$
#
# Why not output the flow directly? Because most real flow is zero. To hit zero with tanh, a network must balance its
# input exactly. To get zero from a mask, it only has to push the input far enough down. This is the library's code,
# with comments that give each layer's shape at the paper's size:

# %%
show.source(gan.FlowGenerator)

# %% [markdown]
# ### Flow must fit into tanh
#
# The generator cannot leave the range from −1 to 1, and real flow is in pixels. So we divide real flow by a *scale*,
# and multiply samples by it afterwards.

# %% tags=["hide-input"]
clips = data.Clips(train_videos, size)
flow_scale = clips.flow_scale()
flow_components = clips.batch(32).flow.ravel()
figure, axis = show.axes(width=5.5, height=2.6)
axis.hist(flow_components, bins=101, log=True)
axis.axvspan(
    -flow_scale, flow_scale, color="tab:orange", alpha=0.2, label="what tanh can reach"
)
axis.set(title=f"Flow in {videos.name}", xlabel="u or v (px a frame)", ylabel="count")
axis.legend(frameon=False)
caption = "Real flow has a spike at zero and long tails. Note the logarithmic axis."
show.figure(figure, caption)

# %% [markdown]
# Dividing by the maximum would let one wild vector shrink all the others to nothing. We use the value that 99 % of the
# moving components stay under, and clip the rest.
#
# ## The discriminator
#
# It is the generator in reverse: four strided 3D convolutions, then one logit.

# %%
show.draw_network(size, "flow_discriminator")

# %%
model = gan.FTGAN(size)
output = model.flow_generator(torch.randn(4, 100))
print("flow", tuple(output.clip.shape), " mask", tuple(output.mask.shape))
print("logits", tuple(model.flow_discriminator(output.clip).shape))
for network_name in gan.STAGES["flow"].network_names:
    network = model.get_submodule(network_name)
    parameter_count = sum(parameter.numel() for parameter in network.parameters())
    print(f"{network_name}: {parameter_count:,} parameters")

# %% [markdown]
# ## The published training
#
# The losses are those of chapter 3's toy GAN, with one addition. The generator pays 0.1 times the mean of its mask,
# which nudges it to leave a pixel still unless it has a reason to move it.

# %%
show.source(gan.losses.discriminator_loss, gan.losses.generator_loss)

# %% [markdown]
# The paper's *recipe* is Adam at a rate of $2 \times 10^{-4}$, with $\beta_1 = 0.5$ and batches of 32, for 60,000
# steps. The rate halves every 10,000. Here is what the first tenth of that gives, at `laptop` size.

# %% tags=["hide-input"]
paper_results = experiments.load_record("long_run")["results"]
video_path = experiments.RESULTS_DIRECTORY / "long_run_flow.mp4"
caption = "A recorded run on the puppets: paper recipe, the first eight samples of seed 0. Each column keeps its z."
show.play_file(video_path, caption, paper_results["flow_limit"])

# %% [markdown]
# Three classic faults are on show.
#
# - **A checkerboard.** In a transposed convolution with stride 2, neighbouring pixels are made by *different* weights.
#   Until those weights learn to agree, the output carries a grid.
# - **A discriminator that wins outright.** Real flow is smooth, and its background is almost exactly zero. Any speckle
#   betrays a fake, so the discriminator need never learn what a body looks like, and so cannot teach it.
# - **Mode collapse.** Nothing in $L_G$ rewards variety. If one clip fools the discriminator best, every $z$ may drift
#   toward it, and the samples become near copies.
#
# ## A better recipe
#
# The second fault feeds the other two, so we attack it. Our `tuned` recipe keeps the generator and its loss, and
# changes three things.
#
# **Make the discriminator gentle.** A discriminator that wins is a cliff: flat over the fakes, flat over the real
# clips, and sheer in between. The generator needs a hill to climb. So we charge the discriminator for its slope at real
# clips, with the **R1 penalty** (Mescheder et al., 2018):
#
# $$R_1 = \frac{\gamma}{2}\, \big\lVert \nabla_x\, s(x) \big\rVert^2,$$
#
# where $s$ is its logit. A faint speckle is a tiny change in $x$, so only a steep function could react to it. A missing
# leg is a large change, and stays cheap to notice. Batch norm has to leave the discriminator, since it makes one clip's
# score depend on the others. The penalty is slow to compute, so it is paid on every eighth step, eight times over.

# %%
show.source(gan.losses.compute_r1_penalty)

# %% [markdown]
# **Take larger steps.** With a gentle opponent, the rate can be five times the paper's and the batch half as large. We
# also drop Adam's momentum, which keeps pushing toward where the opponent used to be.
#
# **Sample from an average.** Two players who keep answering each other go round in circles. We keep a running average
# of the generator's weights, over about the last tenth of training, and draw samples from that.
#
# ## Training
#
# `tuned` is the default. You can interrupt this cell: running it again resumes from the last checkpoint.

# %%
run = gan.train(
    train_videos,
    runs_directory / "ftgan",
    preset=book.preset,
    stages="flow",
    callback=show.Monitor(),
)
show.figure(
    show.make_loss_figure({"flow": run.losses["flow"]}),
    f"Your run on {videos.name}: tuned recipe, seed 0.",
)

# %% [markdown]
# Do not read these as you would a classifier's loss. Each network is scored against an opponent that keeps changing,
# so neither curve has to fall, and neither measures quality. They show who is winning. If the discriminator's curve is
# near the dotted line, it is guessing. Near zero, it is sure of every clip. Its faint spikes are the steps that pay R1.
#
# To judge quality, look.

# %%
generated_flow = run.sample_flow(64, seed=0)
title = f"your run, after {run.steps['flow']:,} steps"
show.play_rows(
    {"real": clips.batch(8, seed=1).flow, title: generated_flow[:8]},
    f"FlowGAN on {videos.name}. The first eight samples of seed 0, uncurated.",
    size.fps,
)

# %% [markdown]
# ## Where it fails
#
# A short run gets the coarse facts first: where things move, which way, and in what rhythm. Limbs come last, and take
# many times as long. The generator's two heads show where a fault comes from.

# %%
z, _ = gan.tensors.latents(1, seed=0, device=run.device)
with run.use_eval_mode() as model:
    output = model.flow_generator(z)
motion = gan.tensors.to_array(output.foreground)[0]
mask = gan.tensors.to_array(output.mask)[0]
rows = {
    "motion f": flow_scale * motion,
    "mask m": mask,
    "flow m f": flow_scale * mask * motion,
}
show.plot_frames(
    rows,
    "The first sample of your run, taken apart. In the mask, black is 0 and white is 1.",
    limit=flow_scale,
)

# %% [markdown]
# Ideally the mask is a white figure on black. A mask that stays grey leaves $f$ to cancel the background by itself.
#
# Three plain numbers put these impressions on a scale. *Roughness* is the mean difference between neighbouring vectors,
# relative to the mean speed, and a checkerboard drives it up. Matching the real row is necessary for good samples, and
# far from sufficient.

# %%
statistics = {
    "real": experiments.compute_motion_statistics(clips.one_each().flow),
    "your run": experiments.compute_motion_statistics(generated_flow),
}
experiments.table(statistics)

# %% [markdown]
# ## The paper, and what we measured
#
# The paper shows generated flow with human outlines after 60,000 steps, and gives no score for FlowGAN alone. We use
# the *motion MMD*, which [chapter 7](07_evaluation.ipynb) builds. It is a distance between a set of generated clips and
# a set of real ones, from people who were held out of training. About 0 is perfect.
#
# Which of our changes matter? An **ablation** answers by undoing one at a time. The rows marked *add* try three popular
# ideas that we left out: an encoder (chapter 5), noise on the discriminator's input, and random shifts and mirror
# images of it.

# %% tags=["hide-input"]
recipe_results = experiments.load_record("recipes")["results"]
ablations = [row for row in recipe_results["ablation"] if row["stage"] == "flow"]
final_mmds = {row["variant"]: row["mmd"][-1] for row in ablations}
show.plot_estimates(
    {"motion MMD (lower is better)": final_mmds},
    f"FlowGAN on the puppets, after {ablations[0]['steps'][-1]:,} steps. Each row is one run. Its 95 % interval covers "
    "the choice of clips, and not the luck of the seed.",
    symlog=True,
)

# %% [markdown]
# R1 matters most by far. Taking batch norm out does nothing without it. Averaging and the larger steps each help a
# little, by margins that another seed could erase. None of the three additions helped in a run this short, so the
# recipe does without them.
#
# With the recipe fixed, we raced it against the paper's, scoring on other people, and on real video too: a subset of
# Weizmann, cropped around each person.

# %% tags=["hide-input"]
caption = "FlowGAN at laptop size. Each line is one seed."
show.plot_convergence(recipe_results, "flow", caption)

# %% tags=["hide-input"]
experiments.tabulate_convergence(recipe_results, "flow")

# %% [markdown]
# The last column is the time that `tuned` needs to match the best score that the paper's recipe ever reaches, as a
# share of the paper's 6,000 steps. Both recipes wander, so the best of many scores flatters each of them.
#
# One sentence of the paper needs correcting. It says that among the down-sampling layers only the first has batch norm.
# The authors' code does the opposite, as is usual: every one *but* the first. Our `paper` recipe follows the code.
#
# ## Exercises
#
# **1. Implement.** Measure mode collapse by the mean Euclidean distance between two different clips. Then compare
# `generated_flow` with real flow. How could a bad generator still do well on this?


# %%
def variety(flow_fields):
    """Return the mean pairwise distance of the clips `flow_fields`, (N, T, H, W, 2)."""
    raise NotImplementedError


coursework.check("variety", variety)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Make each clip one long row. `torch.pdist` and SciPy's `pdist` give the distance of every pair of rows.
#
# </details>
#
# <details><summary>Solution</summary>
#
# A ratio far below 1 means collapse, or motion that is too faint. Pure noise would score well, so read it beside the
# roughness.
#
# ```python
# def variety(flow_fields):
#     return torch.pdist(torch.from_numpy(flow_fields).flatten(1)).mean().item()
#
#
# print(variety(generated_flow) / variety(clips.batch(64).flow))
# ```
#
# </details>
#
# **2. Predict, then run.** Train the paper's recipe on your data, for a quarter as many steps. Where will the
# discriminator's loss settle, beside the dotted line?

# %%
prediction = ""  # write yours here, and the cell will run
if prediction:
    paper_run = gan.train(
        train_videos,
        runs_directory / "paper",  # each recipe needs its own run directory
        preset=book.preset,
        recipe="paper",
        stages="flow",
        steps=book.preset.steps["flow"] // 4,
        callback=show.Monitor(),
    )
    display(show.figure(show.make_loss_figure(paper_run.losses), "The paper's recipe."))

# %% [markdown]
# <details><summary>Hint</summary>
#
# Without R1, how hard is it to tell speckle from a background of exact zeros?
#
# </details>
#
# <details><summary>Solution</summary>
#
# Far below it: the discriminator wins outright.
#
# </details>
#
# **3. Open.** Suppose that we showed the discriminator mirror images of some clips, real and generated alike, and
# forgot to negate $u$. What would the generator learn? Design a test on its samples that would reveal the bug.
#
# <details><summary>Hint</summary>
#
# A clip of flow says twice which way a figure goes.
#
# </details>
#
# <details><summary>Solution</summary>
#
# The discriminator would see real figures that travel left while their flow points right. So it would have less reason
# to object to that from the generator. To test for it, compare the mean $u$ of each sample with the way that its
# outline drifts: in real flow their signs agree. `gan.losses.shift_and_flip` negates $u$.
#
# </details>
#
# ## Sources and further reading
#
# - Ohnishi et al. (2018), equations 1 and 3. The layer sizes are from the authors' code, github.com/mil-tokyo/FTGAN.
# - L. Mescheder, A. Geiger and S. Nowozin, *Which Training Methods for GANs do actually Converge?*, 2018: R1.
# - Y. Yazıcı et al., *The Unusual Effectiveness of Averaging in GAN Training*, 2019.
# - S. Zhao et al., *Differentiable Augmentation for Data-Efficient GAN Training*, 2020.
