# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 6. FTGAN, trained jointly
#
# **One network invents motion, and another paints it. What happens when we plug one into the other?** We get video
# from nothing but noise. We also get a new problem, since the painter has only ever seen real flow.
#
# By the end of this chapter you will be able to generate video with separate handles for motion and for looks, say
# which weights each loss reaches in the joint stage, and measure what that stage changes. It takes about 25 minutes to
# read. It reuses the training of chapters [4](04_flowgan.ipynb) and [5](05_texturegan.ipynb), or does it first, so it
# runs in under a minute after them and in several without.

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import torch

from motionbook import coursework, data, experiments, gan, settings, show

dataset = "puppets"  # or the path of a directory of your own videos
# dataset = data.download("weizmann")  # uncomment to download and use real video
# On Colab, runs="drive" keeps your checkpoints after a disconnect.
book = settings.choose(preset=None, dataset=dataset, home=None, runs=None)
videos = data.load(book.dataset, home=book.home)
train_videos, test_videos = data.split(videos)
size = book.preset.size
run_directory = book.get_run_directory(videos) / "ftgan"  # shared by chapters 4 to 7

# %% tags=["hide-input"]
pretrained_run = gan.load()
fps = pretrained_run.config.size.fps
samples = pretrained_run.sample(16, seed=0)
show.play_rows(
    {
        "generated flow": samples.flow[:8],
        "the video painted on it": samples.video[:8],
        "more generated flow": samples.flow[8:],
        "and its video": samples.video[8:],
    },
    "Video from noise, as in the paper's Figure 4. Shipped weights (puppets, tuned recipe): the first 16 samples of "
    "seed 0, uncurated.",
    fps,
)

# %% [markdown]
# ## The whole pipeline
#
# Draw two independent vectors of noise. The first becomes flow, and the second dresses it:
#
# $$\text{video} = G_\text{tex}\big(z_\text{tex},\; G_\text{flow}(z_\text{flow})\big).$$

# %%
clips = data.Clips(train_videos, size)
batch = clips.batch(8, seed=1)
show.draw_ftgan_pipeline(size, batch.video[0, 4], batch.flow[0, 4])

# %% [markdown]
# Nothing more is needed to sample. We take the two halves as they were trained apart, and chain them.

# %%
pre_joint_run = gan.train(
    train_videos,
    run_directory,
    preset=book.preset,
    stages=("flow", "texture"),
    callback=show.Monitor(),
)
# These two calls are equivalent to pre_joint_run.sample(64, seed=0).
generated_flow = pre_joint_run.sample_flow(64, seed=0)
pre_joint_samples = pre_joint_run.paint(generated_flow, seed=0)
print("flow", pre_joint_samples.flow.shape, "and video", pre_joint_samples.video.shape)

# %% [markdown]
# ## Why train them together?
#
# Each half was trained without the other. The painter learned from real flow, and now gets a generator's imitation,
# with flaws that it has never met. The flow generator learned to please its own discriminator, and has no idea which
# of its flaws spoil a video.
#
# The joint stage lets each adapt. TextureGAN now trains on *generated* flow. And the flow generator is given a share of
# the blame for the finished video, by the paper's equation 6:
#
# $$L^\text{joint}_{G_\text{flow}} = L_{G_\text{flow}} + \lambda\, L_{G_\text{tex}}, \qquad \lambda = 0.1.$$
#
# The small $\lambda$ is meant to keep realistic motion as its main job.

# %%
show.source(gan.losses.compute_joint_losses)

# %% [markdown]
# ### Which loss reaches which weights?
#
# There are now four networks and four losses, all computed from one pass. Most of the losses *depend* on several
# networks. We can ask PyTorch which.

# %%
model = gan.load(run_directory, joint=False).networks.train()  # an independent copy
recipe = pre_joint_run.config.recipe
flow_scale = pre_joint_run.config.flow_scale
inputs = gan.tensors.make_inputs(batch, flow_scale, seed=0, device=pre_joint_run.device)
losses = gan.losses.compute_joint_losses(model, inputs, recipe, flow_scale)


def compute_gradient_norm(loss, network):
    """Return the L2 norm of the gradient of `loss` for the parameters of `network`."""
    gradients = torch.autograd.grad(
        loss, list(network.parameters()), retain_graph=True, materialize_grads=True
    )
    return torch.cat([gradient.flatten() for gradient in gradients]).norm().item()


symbols = {
    "flow_generator": "G flow",
    "flow_discriminator": "D flow",
    "texture_generator": "G tex",
    "texture_discriminator": "D tex",
}
dependencies = pd.DataFrame()
for loss_name, loss in losses.items():
    for network_name, network in model.named_children():
        role = "trains it" if network_name == loss_name else "depends on it"
        has_gradient = compute_gradient_norm(loss, network) > 0
        row = f"loss of {symbols[loss_name]}"
        dependencies.loc[row, symbols[network_name]] = role if has_gradient else ""
dependencies

# %% [markdown]
# Only the diagonal may be used. Take the texture discriminator's loss: it depends on both generators, and if they
# followed it they would learn to make their fakes *easier* to spot. In chapter 3, `detach` cut that path. The library
# does the same by naming the weights that each `backward` may touch, which saves a second pass through the
# discriminators:

# %%
show.source(gan.step.TrainingStep.compute_gradients)

# %% [markdown]
# So the video's verdict reaches the flow generator only through the $\lambda$ term of its own loss. It gets there by
# two roads: through the painter, and directly through the texture discriminator, which is shown the flow. How loud is
# it, beside the flow discriminator's?

# %%
texture_term = recipe.joint_weight * losses["texture_generator"]
flow_term = losses["flow_generator"] - texture_term
flow_term_norm = compute_gradient_norm(flow_term, model.flow_generator)
texture_term_norm = compute_gradient_norm(texture_term, model.flow_generator)
print("Length of the flow generator's gradient")
print(f"  from its own loss:    {flow_term_norm:.3g}")
print(f"  from λ × the video's: {texture_term_norm:.3g}")

# %% [markdown]
# That is one batch, so take it as an order of magnitude.
#
# ## Training
#
# The paper fine-tunes very gently. Both rates are tiny beside those of the first two stages. The `tuned` recipe keeps
# them.

# %% tags=["hide-input"]
step_counts = settings.preset("full").steps
paper_recipe = gan.RECIPES["paper"]
figure, axes = show.axes(2, height=2.6)
for axis, stage, title, pair_names in (
    (axes[0], "flow", "trained apart", ["either"]),
    (axes[1], "joint", "joint stage", ["texture", "flow"]),
):
    steps = np.arange(0, step_counts[stage], 50)
    for pair_name in pair_names:
        learning_rates = [
            paper_recipe.get_learning_rate(stage, pair_name, step) for step in steps
        ]
        axis.semilogy(steps, learning_rates, label=f"{pair_name} pair")
    axis.set(title=title, xlabel="step", ylim=(1e-9, 1e-3))
    axis.legend(frameon=False)
axes[0].set_ylabel("learning rate")
show.figure(figure, "The published learning rates, over the paper's whole schedule.")

# %%
run = gan.train(train_videos, run_directory, callback=show.Monitor())
show.figure(
    show.make_loss_figure({"joint": run.losses["joint"]}),
    f"Your run on {videos.name}: tuned recipe, seed 0.",
)

# %%
joint_samples = run.sample(64, seed=0)
show.play_rows(
    {
        "generated flow": joint_samples.flow[:8],
        "video painted on it": joint_samples.video[:8],
        "before the joint stage": pre_joint_samples.video[:8],
    },
    f"Your run on {videos.name}. The first eight samples of seed 0, uncurated.",
    size.fps,
)

# %% [markdown]
# ## What did the joint stage change?
#
# Adam moves a weight by roughly its learning rate at each step, at most. So we can predict the scale of the change
# before we measure it: the sum of the rates.


# %%
def flatten_parameters(run, network_name):
    """Return the parameters of the network `network_name` of `run`, as one vector."""
    parameters = run.networks.get_submodule(network_name).parameters()
    return torch.cat([parameter.detach().flatten() for parameter in parameters])


rows = {}
for network_name in ("flow_generator", "texture_generator"):
    initial_weights = flatten_parameters(pre_joint_run, network_name)
    final_weights = flatten_parameters(run, network_name)
    learning_rates = [
        recipe.get_learning_rate("joint", network_name, step)
        for step in range(run.steps["joint"])
    ]
    rows[network_name] = {
        "typical weight": initial_weights.abs().median().item(),
        "sum of the rates": sum(learning_rates),
        "typical change": (final_weights - initial_weights).abs().median().item(),
    }
pd.DataFrame(rows).T.map("{:.1e}".format)

# %% [markdown]
# Compare the first column with the last: the weights barely move. But the weights are not all that
# changes. Batch norm keeps running averages of its inputs, which are used when sampling, and those
# are not weights: they follow the data at their own pace, whatever the learning rate. The painter's have just switched
# from real flow to generated flow. We can separate the two effects by giving the old weights the new averages.

# %%
hybrid_run = gan.load(run_directory, joint=False)
hybrid_run.networks.load_state_dict(dict(run.networks.named_buffers()), strict=False)
variants = {
    "old weights, old averages": pre_joint_samples.video,
    "old weights, new averages": hybrid_run.sample(64, seed=0).video,
}
rows = {}
for name, variant_videos in variants.items():
    distances = experiments.compute_pixel_distance(variant_videos, joint_samples.video)
    rows[name] = {"distance from the final video (levels of 255)": distances}
experiments.table(rows, digits=1)

# %% [markdown]
# The first row is the whole effect of the joint stage. If the second is much smaller, then most of that effect came
# from the averages, and would have come with a learning rate of zero.
#
# ## Two handles
#
# The reward for splitting the model is control. Hold $z_\text{flow}$ and change $z_\text{tex}$, and you should get the
# same action in another setting, even a pairing that the data never had.

# %%
rows = {}
for index, flow_clip in enumerate(pretrained_run.sample_flow(4, seed=1), start=1):
    row_videos = pretrained_run.paint(np.stack([flow_clip] * 7), seed=1).video
    rows[f"motion {index}, under seven values of z tex"] = [flow_clip, *row_videos]
show.play_rows(
    rows,
    "The shipped weights (seed 1). A row shares its flow, and a column its z tex.",
    fps,
)

# %% [markdown]
# The first $z_\text{tex}$ here is one of the few that shut the mask, whatever the flow. The others keep the action.
#
# The handles take real things too. Mix one puppet's motion with another's look, as read by chapter 5's encoder.

# %%
test_puppets = data.split(data.load("puppets", home=book.home))[1]
test_batch = data.Clips(test_puppets, pretrained_run.config.size).batch(12, seed=0)


def transfer_appearance(motion_index, appearance_index):
    """Play the flow of clip `motion_index` with the appearance of another clip."""
    z_tex = pretrained_run.look_of(test_batch.video[[appearance_index], 0])
    samples = pretrained_run.paint(test_batch.flow[[motion_index]], z=z_tex)
    panels = {
        "the motion of": test_batch.video[motion_index],
        "the look of": test_batch.video[appearance_index, :1],
        "together": samples.video[0],
    }
    caption = "The shipped weights, on puppets that they never saw."
    return show.play(panels, caption, fps)


show.show_sliders(
    transfer_appearance,
    show.Slider("motion", range(12), initial=0),
    show.Slider("look", range(12), initial=4),
)

# %% [markdown]
# Two inputs do not guarantee two handles, so we measured it. We painted held-out flow, changed one input, and compared
# the colours of the background and of the figure, in levels of 255. A classifier, from chapter 7, named the action
# before and after. Two unrelated real clips show what a complete change scores.

# %% tags=["hide-input"]
input_effects = experiments.load_record("shipped_scores")["results"]["handles"]
experiments.estimate_table(input_effects, digits=1)

# %% [markdown]
# The background obeys $z_\text{tex}$ alone. The figure's colours follow it too, but they also shift with the
# flow. Some of that is the measure, since a wave moves only sleeves and a jump moves trousers too. And the action
# mostly survives a change of $z_\text{tex}$.
#
# ### Walks
#
# A generator that had only memorised some clips would jump from one to the next as $z$ moves. Let us walk each $z$ from
# one random value to another, and hold the other still.

# %%
flow_endpoints, tex_endpoints = np.random.default_rng(0).standard_normal((2, 2, 100))


def interpolate_latents(start, end, degrees):
    """Rotate from the latent vector `start`, at 0 `degrees`, to `end`, at 90."""
    angles = np.radians(degrees).reshape(-1, 1)
    return np.cos(angles) * start + np.sin(angles) * end


degrees = np.linspace(0, 90, 8)
z_flow = interpolate_latents(*flow_endpoints, degrees)
z_tex = interpolate_latents(*tex_endpoints, degrees)
flow_clips = pretrained_run.sample_flow(z=z_flow)
fixed_appearance = pretrained_run.paint(flow_clips, z=z_tex[[0] * 8])
fixed_motion = pretrained_run.paint(flow_clips[[0] * 8], z=z_tex)
show.play_rows(
    {
        "a walk in z flow": flow_clips,
        "painted with one z tex": fixed_appearance.video,
        "one flow, and a walk in z tex": fixed_motion.video,
    },
    "The shipped weights (seed 0). Each walk goes from left to right.",
    fps,
)

# %% [markdown]
# Now steer both yourself. Look for the place where one action gives way to another, and stop the video there.


# %%
def play_interpolation(flow_degrees, tex_degrees):
    """Play the sample at `flow_degrees` and `tex_degrees` along the two latent arcs."""
    z_flow = interpolate_latents(*flow_endpoints, flow_degrees)
    z_tex = interpolate_latents(*tex_endpoints, tex_degrees)
    flow = pretrained_run.sample_flow(z=z_flow)
    video = pretrained_run.paint(flow, z=z_tex).video
    caption = "The shipped weights, on the walks above."
    return show.play({"flow": flow[0], "video": video[0]}, caption, fps, limit=1.5)


show.show_sliders(
    play_interpolation,
    show.Slider("z flow (degrees)", range(0, 91, 3), initial=0, prerender_count=7),
    show.Slider("z tex (degrees)", range(0, 91, 3), initial=0, prerender_count=3),
)

# %% [markdown]
# ## Where it fails
#
# A network is continuous, and the ten actions are not. On the way from one action to another, $z_\text{flow}$ has to
# pass through motions that are neither, and a random $z_\text{flow}$ sometimes lands there. Errors then pass down the
# chain: given a blob, even a perfect painter paints a blob.
#
# The handles can also fail. Nothing in the *paper's* losses says that looks must come from $z_\text{tex}$. Here we pull
# each handle alone, and measure how far the video moves, in levels of 255.

# %%
paper_results = experiments.load_record("long_run")["results"]
sensitivities = experiments.handle_strengths(run.paint, joint_samples.flow)
rows = {
    "your run (tuned recipe)": sensitivities,
    "the recorded run of chapters 4 and 5 (paper recipe)": paper_results["handles"],
}
experiments.table(rows, digits=1)

# %% [markdown]
# Under the paper's recipe, $z_\text{tex}$ is almost disconnected. The painter has made the flow do both jobs, which is
# the opposite of what the model was designed for. The discriminator has no reason to object: it sees varied videos, and
# never sees the same flow painted twice.
#
# ## The paper, and what we measured
#
# - **Samples.** The paper finds video from generated flow less clear than video from real flow. So do our scores, in
#   chapter 7: compare the top of this page with the top of chapter 5.
# - **Control.** The paper says that motion and looks can be set independently. At our scale that largely holds under
#   the `tuned` recipe, and fails under the paper's.
# - **The joint stage.** The paper does not compare it with leaving the stage out. We did, on the real video of
#   chapter 7, and found no difference. Our stage was a thirtieth as long as the paper's, but the rates halve so soon
#   that the paper's moves the weights only about thirteen times as far. [Chapter 12](12_open_questions.ipynb) asks
#   again, with several seeds and rates.

# %% tags=["hide-input"]
record = experiments.load_record("real_run")
scores = record["results"]["scores"]
joint_step_count = record["settings"]["steps"]["joint"]
rows = {
    "no joint stage": scores["FTGAN, before the joint stage"],
    f"after {joint_step_count} joint steps": scores["FTGAN"],
}
experiments.score_table(rows, "motion_mmd", "appearance_mmd")

# %% [markdown]
# Our runs are smaller, shorter and on other data than the paper's. They show how the method behaves on a small budget,
# and neither confirm nor refute it.
#
# We depart from the authors' code in two places in this stage. There, the texture generator's mask penalty reaches the
# flow generator without the factor $\lambda$. And a generator's gradient passes through a discriminator that has been
# updated since the forward pass. Here, all four gradients are taken before any weight moves.
#
# The same three stages run from a terminal, on any folder of videos:
#
# ```
# motionbook train my_videos --out my_run
# motionbook sample my_run --out samples.mp4
# ```
#
# ## Exercises
#
# **1. Implement.** A hundred Gaussian numbers nearly always have a length close to 10. Our mix of a cosine and a sine
# keeps that length only because two random vectors are nearly at right angles. Write a walk that keeps it for *any* two
# ends of equal length, and turns by the same angle at each step.


# %%
def arc(start, end, count):
    """Return `count` points, (count, 100), on a great circle from `start` to `end`."""
    raise NotImplementedError


coursework.check("arc", arc)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Find the angle between the ends. Then find the vector in their plane that is at right angles to `start`, and as long.
#
# </details>
#
# <details><summary>Solution</summary>
#
# This is called *slerp*. A straight line would pass through vectors of length 7, which the generator never met in
# training.
#
# ```python
# def arc(start, end, count):
#     angle = np.arccos(start @ end / np.linalg.norm(start) / np.linalg.norm(end))
#     orthogonal = (end - np.cos(angle) * start) / np.sin(angle)
#     angles = np.linspace(0, angle, count)[:, None]
#     return np.cos(angles) * start + np.sin(angles) * orthogonal
#
#
# show.play(pretrained_run.sample_flow(z=arc(*flow_endpoints, 8)), "Along an arc.", fps)
# ```
#
# </details>
#
# **2. Predict, then run.** Add up the flow generator's rates over the paper's full 10,000 joint steps. How does the
# total compare with a starting weight of about 0.02, and how many steps of the first stage is it worth?

# %%
prediction = ""  # write yours here, and the cell will run
if prediction:
    learning_rate_sum = sum(
        paper_recipe.get_learning_rate("joint", "flow", step) for step in range(10_000)
    )
    weight_fraction = learning_rate_sum / 0.02
    equivalent_steps = learning_rate_sum / paper_recipe.learning_rate
    print(
        f"{learning_rate_sum:.1e}: {weight_fraction:.0%} of a weight, "
        f"{equivalent_steps:.1f} steps"
    )

# %% [markdown]
# <details><summary>Hint</summary>
#
# The rate starts at $10^{-7}$, and halves every 2,000 steps.
#
# </details>
#
# <details><summary>Solution</summary>
#
# About $4 \times 10^{-4}$: 2 % of a weight, and as much as two steps at the first stage's rate. Many small steps in one
# direction can still matter, but this is a light touch.
#
# </details>
#
# **3. Open.** In the joint stage, the texture discriminator sees real video with real flow, and generated video with
# generated flow. What shortcut does that open, and how might you close it?
#
# <details><summary>Hint</summary>
#
# In chapter 5, what did the real pair and the generated pair have in common?
#
# </details>
#
# <details><summary>Solution</summary>
#
# It can tell the pairs apart by the flow alone, and stop looking at the video. Then it has nothing to teach the
# painter. In chapter 5 both pairs had the same real flow, so only the video could give a fake away. One remedy is to
# keep painting real flow in half of each batch, as the `tuned` recipe does.
#
# </details>
#
# ## Sources and further reading
#
# - Ohnishi et al. (2018), equation 6, Figures 1 and 4, and Table 1. The rate schedule is from the authors' code.
# - X. Wang and A. Gupta, *Generative Image Modeling using Style and Structure Adversarial Networks*, 2016, from which
#   the paper takes its joint stage.
