# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 5. TextureGAN
#
# **Given only how something moves, can a network paint what it looks like?** Flow gives away the outline of a body and
# its every gesture. It says nothing of the shirt or the wall. TextureGAN has to invent those, and then keep them the
# same from the first frame to the last.
#
# By the end of this chapter you will be able to say why warping a picture is not enough, read a conditional GAN with
# a U-net, train it, and test whether its videos really follow their flow. It builds on the GAN of
# [chapter 4](04_flowgan.ipynb), and takes about 30 minutes to read and a few to run under the `laptop` preset.

# %% tags=["hide-input"]
import numpy as np
from IPython.display import display

from motionbook import baselines, coursework, data, experiments, gan, settings, show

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
        "given this flow": real_batch.flow,
        "TextureGAN paints this": pretrained_run.paint(real_batch.flow, seed=0).video,
        "the real video, which it never saw": real_batch.video,
    },
    "The shipped weights (tuned recipe) on held-out puppets, as in the paper's Figure 3. Seed 0, uncurated.",
    pretrained_run.config.size.fps,
)

# %% [markdown]
# The middle row should not match the bottom row's colours, since it was never told them. It should match its
# *movement*.
#
# ## Why not just push the pixels?
#
# If we had the first frame, we could carry its pixels along the flow, with no learning at all. Let us give that idea
# every advantage: a puppet's true first frame, and its exact flow.

# %%
rendered = data.puppets.Performance("run", person=4).render()
warped_frames = baselines.warp_first_frame(rendered.frames[0], rendered.flow[:32])
show.plot_frames(
    {"real": rendered.frames[:32], "pushed": warped_frames},
    "A puppet's first frame, carried by exact flow.",
)

# %% [markdown]
# It falls apart. When the runner moves on, she uncovers wall that the first frame never showed, so a smear of her stays
# behind. When one leg passes the other, the hidden one is lost for good. And each frame inherits the errors
# of all the frames before. Flow says where visible things go. It cannot say what comes into view, so
# something has to *imagine* that.
#
# ## A moving figure on a still picture
#
# The first design choice comes from VGAN, and removes most of the work. With a fixed camera, the background is one
# picture, so the generator paints it once, as $b$. It also paints a moving foreground $f$, and a mask $m$ that chooses
# between them at each pixel of each frame. With $c$ for the flow, this is the paper's equation 4:
#
# $$G_\text{tex}(z, c) = m(z, c) \odot f(z, c) + \big(1 - m(z, c)\big) \odot b(z).$$

# %%
show.source(gan.networks.composite_layers)

# %% [markdown]
# A puppet comes with its true mask, so we can try the formula on perfect parts, and move her to another scene.

# %%
rng = np.random.default_rng(0)
background = data.puppets.scenery.render_background("hills", 128, rng)
mask = rendered.masks[..., None]
composite = (mask * rendered.frames + (1 - mask) * background).astype(np.uint8)
show.play(
    {
        "foreground f": rendered.frames,
        "mask m": rendered.masks,
        "background b": background[None].astype(np.uint8),
        "video": composite,
    },
    "Equation 4, on a puppet's true layers. Nothing here is generated.",
)

# %% [markdown]
# Where the mask is 0 the video *cannot* flicker, and what $f$ holds there does not matter. The generator is never shown
# a true mask. It is only charged 0.1 times its mask's mean, as in chapter 4, in the hope that it will explain as much
# as it can by the background, which is free.
#
# ## The generator
#
# The foreground must put a hand exactly where the flow has one, and must also know that this blob *is* a hand. The
# first needs fine detail, and the second needs a view of the whole body. A **U-net** gets both. Its *encoder* shrinks
# the flow until each cell sees most of the clip. Its *decoder* grows that back into a video. *Skip connections* hand
# the encoder's finer layers straight across, so that outlines need not squeeze through the bottom of the U. In
# the diagram, *down* halves a clip's sides, *up* doubles them, and *same* keeps them.

# %%
show.draw_texture_generator(size)

# %% [markdown]
# Follow $z_\text{tex}$. It alone makes the background, and it joins the flow at E3 to choose the figure's looks. The
# flow never reaches $b$. Here is the same diagram as code, with comments for the paper's size:

# %%
show.source(gan.TextureGenerator.forward)

# %% [markdown]
# ## The discriminator sees the flow too
#
# Suppose that the discriminator saw only video. Then any realistic video would satisfy it, and the generator would be
# free to ignore the flow. So it is given the *pair*, and asks whether this video goes with this flow. That makes it a
# **conditional** GAN:
#
# $$L_{D} = -\log D(x, c) - \log\big(1 - D(G(z, c), c)\big),$$
#
# $$L_{G} = -\log D(G(z, c), c) + 0.1 \operatorname{mean}(m).$$

# %%
show.draw_network(size, "texture_discriminator")

# %% [markdown]
# Notice what is missing. The real video that belongs to this flow is right there in the batch, and the generator is
# never compared with it. All that it learns, it learns through the discriminator, and that is slow.

# %% tags=["hide-input"]
paper_results = experiments.load_record("long_run")["results"]
video_path = experiments.RESULTS_DIRECTORY / "long_run_texture.mp4"
caption = "A recorded run on the puppets: paper recipe, laptop size, the first eight held-out videos, seed 0."
show.play_file(video_path, caption, paper_results["flow_limit"])

# %% [markdown]
# The *pictures* improve: by the last row you can recognise the bricks and the flower. The *motion* hardly does. The
# figure stands roughly where the flow is, but it does not bend or raise its arms with it.
#
# ## A better recipe: show it the answer
#
# The obvious cure is to add $\lVert G(z, c) - x \rVert_1$, the mean difference from the real video, as Pix2Pix does.
# But a random $z$ knows nothing of the shirt in $x$. The best that the generator could do is to ignore $z$, and paint
# everybody in the average colour.
#
# So let $z$ know. An **encoder** $E$ looks at the first frame of $x$ and describes it, and the generator must redraw
# the whole clip from that description and the flow. Now $z$ is the only way to get the colours right.
#
# When we sample there is no frame to encode, so the descriptions have to look like the noise that we will use instead.
# The encoder therefore gives a mean $\mu$ and a deviation $\sigma$, we draw $z = \mu + \sigma \epsilon$ with Gaussian
# noise $\epsilon$, and we charge for straying from a standard Gaussian, as a *variational autoencoder* does:
#
# $$L_G^\text{tuned} = L_G + 30\, \lVert G(z, c) - x \rVert_1 + 0.03 \sum_i \tfrac12\big(\mu_i^2 + \sigma_i^2 - 1 - \ln
# \sigma_i^2\big).$$
#
# The sum is the *KL divergence*: the information in the description. Since it has a price, the encoder has little
# reason to describe the pose, which the flow gives for nothing. Only half of each batch is encoded. The other half
# keeps its random $z$, so that the discriminator also judges the videos that we will really draw.

# %%
show.source(gan.encoders.encode_half_batch)

# %% [markdown]
# ### Keep the wall still
#
# The new term has a side effect. The U-net is a far stronger painter than the background network, so the quickest way
# to shrink the L1 is to let the *foreground* paint the scenery too. Beside a weight of 30, the mask's price of 0.1 is
# nothing. The mask stays half open, and a wall that is painted afresh in each frame shimmers. You can hardly see it in
# a still, but a flow estimator takes it for motion all over the frame.
#
# So `tuned` raises the mask's price from 0.1 to 2. Opening it at a pixel now has to save about 2/30 of L1, or 8 levels
# of 255, which a shirt does and a slightly better brick does not. It also charges for getting the *change* between
# frames wrong. With $\Delta$ for the difference between a frame and the next, it adds
#
# $$30\, \lVert \Delta G(z, c) - \Delta x \rVert_1.$$
#
# A wall of the wrong colour pays nothing here, so long as it keeps still. Here is the whole objective, for both
# recipes. FlowGAN and VGAN use the same function.

# %%
show.source(gan.losses.compute_gan_losses)

# %% [markdown]
# ## Training
#
# The rest of the recipe is that of chapter 4. This stage uses *real* flow, so it does not need FlowGAN at all.

# %%
run = gan.train(
    train_videos,
    runs_directory / "ftgan",
    preset=book.preset,
    stages="texture",
    callback=show.Monitor(),
)
show.figure(
    show.make_loss_figure({"texture": run.losses["texture"]}),
    f"Your run on {videos.name}: tuned recipe, seed 0. The generator's loss includes the new terms.",
)

# %%
held_out_videos = data.with_clips(test_videos, size)  # empty if there is only one group
test_batch = data.Clips(held_out_videos or train_videos, size).one_each()
generated_videos = run.paint(test_batch.flow, seed=0).video
title = f"your run, after {run.steps['texture']:,} steps"
show.play_rows(
    {
        "real flow": test_batch.flow[:8],
        title: generated_videos[:8],
        "the real video": test_batch.video[:8],
    },
    f"Flow from {videos.name}, {'held out from' if held_out_videos else 'also used in'} training (seed 0, uncurated).",
    size.fps,
)

# %% [markdown]
# The encoder gives us something that the paper's model cannot do. Encode a frame of one person, and paint another's
# motion with it.

# %%
appearance_latents = pretrained_run.look_of(real_batch.video[:, 0])
repeated_flow = np.stack([real_batch.flow[0]] * 8)
transferred_videos = pretrained_run.paint(repeated_flow, z=appearance_latents).video
show.play_rows(
    {
        "the look of this frame": real_batch.video[:, :1],
        "on the first clip's flow": transferred_videos,
    },
    "The shipped weights, on puppets that they never saw.",
    pretrained_run.config.size.fps,
)

# %% [markdown]
# ## Where it fails
#
# The likeness is loose: a short description keeps the colours and the kind of scene, and loses the detail. And flow
# says nothing of what does not move. When a puppet only waves, the generator has to guess a whole body from its arms.
#
# Taking the samples apart shows whether the generator uses its layers as we hoped.

# %%
show.play_rows(
    pretrained_run.layers(flow=real_batch.flow, seed=0)._asdict(),
    "The samples from the top of the page, taken apart. In the mask, black is 0 and white is 1.",
    pretrained_run.config.size.fps,
)

# %% [markdown]
# The mask has found the whole body, even legs that never move, though it was never shown a true mask. But where a limb
# is thin or fast the mask goes grey, and the limb fades. Its price has a cost too: now and then, as in the fifth clip,
# it shuts on nearly the whole figure.
#
# ### Does the video follow the flow?
#
# Chapter 2 gave us a test. If a video moves as the flow says, then warping each frame by the flow gives the frame
# before. But warping also blurs, which by itself shrinks the error of a noisy video. So we divide by the error under
# the *opposite* flow, which blurs just as much.

# %%
show.source(experiments.flow_mismatch)

# %%
candidates = {
    "the real video": test_batch.video,
    "your run": generated_videos,
    "control: another real video": np.roll(test_batch.video, 1, axis=0),
    "control: a frozen frame": test_batch.video[:, :1].repeat(size.frames, axis=1),
}
mismatches = {
    name: {"mismatch": experiments.flow_mismatch(clips, test_batch.flow)}
    for name, clips in candidates.items()
}
experiments.table(mismatches)

# %% [markdown]
# The first row is the best that can be hoped for, and the controls show what ignoring the flow scores. Your run has
# begun to follow its flow only if its interval lies below theirs.
#
# ## The paper, and what we measured
#
# After 60,000 steps, the paper shows people painted on unseen flow, with the objects that they carry. At our scale its
# recipe does not get there. The ablation undoes one change of ours at a time. The two *MMDs* of
# [chapter 7](07_evaluation.ipynb) are distances from held-out real clips, for which about 0 is perfect.

# %% tags=["hide-input"]
recipe_results = experiments.load_record("recipes")["results"]
ablations = [row for row in recipe_results["ablation"] if row["stage"] == "texture"]
metric_by_title = {
    "appearance MMD": "appearance_mmd",
    "motion MMD": "motion_mmd",
    "flow mismatch": "flow_mismatch",
}
show.plot_estimates(
    {
        title: {row["variant"]: row["scores"][metric] for row in ablations}
        for title, metric in metric_by_title.items()
    },
    f"TextureGAN on the puppets, after {ablations[0]['steps'][-1]:,} steps. Lower is better. Each row is one run, and "
    "its 95 % interval does not cover the luck of the seed.",
)

# %% [markdown]
# The encoder and its L1 terms are what make the video follow the flow. Each of the two prices that keep the wall still
# more than halves the motion MMD, though the appearance MMD notices them far less: tune on one score, and you miss what
# it cannot see. The gentler discriminator, which was vital for FlowGAN, makes no difference that one short run can
# show, and we keep it so that the two pairs are trained alike. For comparison, here is the mismatch of the paper's
# recipe, in the recorded run above:

# %% tags=["hide-input"]
experiments.table(paper_results["texture"])

# %% [markdown]
# After ten times as many steps, it is still about that of a frozen frame. Good frames are not evidence of good video.
#
# As in chapter 4, we then raced the two recipes, and scored them on other people.

# %% tags=["hide-input"]
caption = "TextureGAN at laptop size, with one seed."
show.plot_convergence(recipe_results, "texture", caption)

# %% tags=["hide-input"]
experiments.tabulate_convergence(recipe_results, "texture")

# %% [markdown]
# This race is soon over, because the paper's recipe hardly gets started: the appearance MMD sees flicker as well as
# colour, and pictures that are recognisable one by one still score badly.
#
# If you read the paper beside this page, note two slips in its equation 5. It calls its two quantities losses, though
# each network *maximises* its own, and it leaves the flow $c$ out of the discriminator in the generator's term.
#
# ## Exercises
#
# **1. Implement.** Measure flicker: the mean absolute change from one frame to the next, over the pixels whose speed
# stays under 0.25 in every frame of their clip. Then compare your run with the real video.


# %%
def flicker(videos, flow_fields):
    """Return the mean absolute frame difference of the static pixels, as a scalar.

    `videos` is uint8, (N, T, H, W, 3). `flow_fields` is (N, T, H, W, 2).
    """
    raise NotImplementedError


coursework.check("flicker", flicker)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Find the still pixels first, as a boolean array (N, H, W). And what is 3 − 5 in uint8?
#
# </details>
#
# <details><summary>Solution</summary>
#
# A puppet's scenery does not change at all, so nearly all that you measure in a painted video is the painter's.
#
# ```python
# def flicker(videos, flow_fields):
#     is_static = np.linalg.norm(flow_fields, axis=-1).max(axis=1) < 0.25  # (N, H, W)
#     differences = np.abs(np.diff(videos.astype(float), axis=1)).mean(axis=(1, 4))
#     return differences[is_static].mean()
#
#
# print(flicker(test_batch.video, test_batch.flow))
# print(flicker(generated_videos, test_batch.flow))
# ```
#
# </details>
#
# **2. Predict, then run.** Paint the *same* flow eight times, each with another $z$. What should change, and what
# should not? Does your run agree?

# %%
prediction = ""  # write yours here, and the cell will run
if prediction:
    samples = run.paint(test_batch.flow[:1].repeat(8, axis=0))
    display(show.play(samples.video, "One flow, eight looks (seed 0).", size.fps))

# %% [markdown]
# <details><summary>Hint</summary>
#
# Look at the diagram of the generator. Which of its outputs can the flow never reach?
#
# </details>
#
# <details><summary>Solution</summary>
#
# The scenery and the clothes should change, and the action should not. If the eight clips are alike, the generator has
# learned to ignore $z$. Conditional GANs with no encoder often do: the flow already differs from clip to clip, so the
# discriminator sees variety either way.
#
# </details>
#
# **3. Open.** What would go wrong if the price of the KL term were 0? And if it were 100? How would you choose it?
#
# <details><summary>Hint</summary>
#
# The encoder is used in training, and random noise in sampling. What keeps the two alike?
#
# </details>
#
# <details><summary>Solution</summary>
#
# At 0, the encoder may put its descriptions anywhere, with no noise. Redrawing gets very good, but teaches the
# generator nothing about the random $z$ that we sample with. At 100, no description is worth its price. The encoder
# says $\mu = 0$ and $\sigma = 1$ of every frame, and we are back with a random $z$ and the average shirt. So choose by
# scoring samples from *random* $z$, on people who are in neither the training nor the test set.
#
# </details>
#
# ## Sources and further reading
#
# - Ohnishi et al. (2018), equations 4 and 5, Figures 2 and 3, and Table 1.
# - O. Ronneberger, P. Fischer and T. Brox, *U-Net*, 2015.
# - P. Isola et al., *Image-to-Image Translation with Conditional Adversarial Networks*, 2017.
# - D. Kingma and M. Welling, *Auto-Encoding Variational Bayes*, 2014.
# - J.-Y. Zhu et al., *Toward Multimodal Image-to-Image Translation*, 2017, which also trains on encoded and random $z$.
