# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 3. GANs for video
#
# **A video is only a stack of pictures. So why is it so much harder to invent one?** This chapter builds a generative
# adversarial network from nothing, and then meets the two video GANs that FTGAN set out to beat.
#
# By the end you will be able to explain how a GAN learns, say how VGAN and TGAN each divide the work, train both, and
# show where their motion goes wrong. It takes about 35 minutes to read, and about five to run under the `laptop`
# preset.

# %% tags=["hide-input"]
import numpy as np
import torch
from IPython.display import display
from torch import nn
from torch.nn.functional import softplus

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
vgan = gan.load(model="vgan")
tgan = gan.load(model="tgan")
test_puppets = data.split(data.load("puppets", home=book.home))[1]
samples = {
    "real": data.Clips(test_puppets, vgan.config.size).batch(8, seed=0).video,
    "VGAN (tuned recipe)": vgan.sample(8, seed=0).video,
    "TGAN (as published)": tgan.sample(8, seed=0).video,
}
caption = "Puppets, and the first eight samples of seed 0 from two shipped models."
show.play_rows(samples, caption, vgan.config.size.fps)

# %% [markdown]
# The lower rows were made from random numbers, by networks whose trained weights *ship* with the book. Watch one of
# VGAN's clips for a while, and try to name its action. TGAN's row is one blob, over and over: its training was far too
# short, as we will see. (In the GAN chapters, *real* means "from the data set, not generated", even when the data is
# puppets.)
#
# ## A GAN in one dimension
#
# We want a network $G$, the **generator**, that turns random numbers $z$ into samples that resemble the data. The
# trouble is the loss. There is no right answer for a given $z$, and no formula for "looks real".
#
# A *generative adversarial network* learns the loss too. A second network $D$, the **discriminator**, is an ordinary
# classifier: it gives the probability that its input is real. It minimises the usual cross-entropy, and the generator
# tries to make it wrong:
#
# $$L_D = -\log D(x) - \log\big(1 - D(G(z))\big), \qquad L_G = -\log D(G(z)),$$
#
# each averaged over a batch of real samples $x$ and of noise $z$. In code, the discriminator outputs a *logit* $s$,
# with $D = 1 / (1 + e^{-s})$. Then $-\log D$ is `softplus(-s)` and $-\log(1 - D)$ is `softplus(s)`, neither of which
# can overflow.
#
# Here is a complete GAN, whose "data" is single numbers near 3.

# %%
torch.manual_seed(0)
G = nn.Linear(1, 1)
D = nn.Sequential(nn.Linear(1, 32), nn.Tanh(), nn.Linear(32, 1))
optimiser_g = torch.optim.Adam(G.parameters(), lr=5e-3, betas=(0.5, 0.999))
optimiser_d = torch.optim.Adam(D.parameters(), lr=5e-3, betas=(0.5, 0.999))
x_grid = torch.linspace(-3, 6, 200)[:, None]
snapshots = {}

for step in range(1501):
    x = 3 + 0.5 * torch.randn(256, 1)
    fake = G(torch.randn(256, 1))

    # detach, because this loss must not update G
    loss_d = softplus(-D(x)).mean() + softplus(D(fake.detach())).mean()
    optimiser_d.zero_grad()
    loss_d.backward()
    optimiser_d.step()

    loss_g = softplus(-D(fake)).mean()  # backpropagates through D into G
    optimiser_g.zero_grad()
    loss_g.backward()
    optimiser_g.step()

    if step in (50, 400, 1500):
        snapshots[step] = (x, fake.detach(), D(x_grid).sigmoid().detach())

# %% tags=["hide-input"]
figure, axes = show.axes(3, height=2.5)
bin_edges = np.linspace(-3, 6, 37)
for axis, (step, (x, fake, probabilities)) in zip(axes, snapshots.items(), strict=True):
    for values, label in ((x, "real"), (fake, "generated")):
        axis.hist(values.numpy(), bin_edges, density=True, alpha=0.6, label=label)
    axis.plot(x_grid, probabilities, color="black", label="D(x)")
    axis.set(title=f"step {step}", xlabel="x", ylim=(0, 1.3))
axes[0].set_ylabel("density, or probability")
handles, labels = axes[0].get_legend_handles_labels()
figure.legend(handles, labels, loc="outside upper center", ncols=3, frameon=False)
show.figure(figure, "A GAN learning a bell curve (seed 0).")

# %% [markdown]
# The generator never sees the data. It only climbs the black curve, toward whatever the discriminator finds more real.
# It finds the right place first, and spreads out when the discriminator learns that a spike is a giveaway.
# Once the two histograms overlap, the discriminator can do no better than to answer ½ there, and its loss is
# $2 \ln 2 \approx 1.39$. Remember that number: it marks a fair contest.
#
# A video GAN is the same game. Only the sample is larger: a whole clip, in place of one number.
#
# ## Why motion is hard
#
# The generator learns only what the discriminator notices, and the discriminator notices large differences first. How
# large is motion, in pixels? Take some real clips, spoil their movement completely, and measure how far that moves
# them.

# %%
real_clips = data.Clips(train_videos, size).one_each().video
degraded_clips = experiments.degrade_clips(real_clips)
comparisons = {
    "the same clip, frozen": degraded_clips["frozen"],
    "the same clip, with its frames shuffled": degraded_clips["shuffled"],
    "another real clip": np.roll(real_clips, 1, axis=0),
}
column = "distance from a real clip (levels of 255)"
distances = {
    name: {column: experiments.compute_pixel_distance(real_clips, clips)}
    for name, clips in comparisons.items()
}
experiments.table(distances, digits=1)

# %% [markdown]
# With a still camera, a clip that does not move at all, or moves absurdly, is much nearer to the original than another
# good clip is. Nearly all of the variety in a set of videos is scenery and clothes. The motion, which is the first
# thing that you notice, is a small correction on a few pixels.
#
# It is a demanding correction, too. An arm must be somewhere new in each frame, and still be the same arm. So every
# video GAN builds in some way of keeping what stays apart from what changes.

# %%
show.draw_generator_comparison()

# %% [markdown]
# ## VGAN: a moving layer on a still one
#
# VGAN (Vondrick et al., 2016) assumes a fixed camera. One stream paints a single background $b$. Another paints a
# moving foreground $f$, and a **mask** $m$ between 0 and 1 that chooses between the two at each pixel of each frame:
#
# $$G(z) = m(z) \odot f(z) + \big(1 - m(z)\big) \odot b(z),$$
#
# where $\odot$ multiplies pixel by pixel. Wherever the mask is 0, the video is still for free.
#
# The foreground starts as a tiny clip with many channels, and doubles its length, height and width four times. Each
# doubling is a *transposed 3D convolution*: every input cell stamps a learned 4×4×4 pattern onto the larger grid. The
# pattern extends through time as well as space, which is how the network can draw movement. PyTorch puts channels
# first, so a batch of clips has the shape `(N, C, T, H, W)`.

# %%
upsampling_layer = nn.ConvTranspose3d(8, 4, kernel_size=4, stride=2, padding=1)
upsampling_layer(torch.randn(1, 8, 2, 4, 4)).shape

# %% [markdown]
# In the library, `make_up_block` is that layer followed by *batch norm*, which gives each channel a steady mean and
# spread across the batch, and a ReLU. `make_output_layer` is the layer alone, and `make_background_generator` is the
# same stack in two dimensions. The comments give each shape at the paper's size.

# %%
show.source(gan.baselines.VGANGenerator)

# %% [markdown]
# The discriminator runs the other way: four strided 3D convolutions halve the clip down to one logit. Nobody tells the
# generator what belongs in which layer, so let us see what the shipped one decided.

# %%
show.play_rows(
    vgan.layers(8, seed=0)._asdict(),
    "The shipped VGAN's samples from the top of the page, taken apart. In the mask, black is 0 and white is 1.",
    vgan.config.size.fps,
)

# %% [markdown]
# The mask has found whatever moves. Where the figure only waves, its whole body has gone into the background, and
# the mask holds just the arms. Outside the mask the foreground is nonsense, since nothing ever looks at it.
#
# ## TGAN: a path through a space of pictures
#
# TGAN (Saito et al., 2017) divides the work by time. A small network turns $z$ into one *code* for each frame. An
# ordinary picture generator then draws each frame by itself, from $z$, which is the same throughout, and that frame's
# code. It needs no still camera. But nothing is still for free: it must draw the same wall anew in every frame.

# %%
show.source(gan.baselines.TGANGenerator.forward)

# %% [markdown]
# It also changes the game. Its discriminator gives a plain score $s$, not a probability, and tries to open a gap
# between real and generated clips. This is the **Wasserstein** loss:
#
# $$L_D = s\big(G(z)\big) - s(x), \qquad L_G = -s\big(G(z)\big).$$
#
# Left alone, the discriminator would widen the gap by multiplying its weights by a million. So its slope is limited.
# The most that a layer can stretch its input is its weight matrix's largest *singular value*, and every fifth step TGAN
# cuts all those above 1 back to 1.

# %%
show.source(gan.baselines.clip_singular_values)

# %% [markdown]
# ## Training both
#
# A baseline that is trained carelessly proves nothing. So our VGAN gets as much time as FTGAN will, and whatever
# helps it of our improvements: the `tuned` recipe, which chapters 4 and 5 explain. TGAN is trained as its authors
# published it. You can interrupt this cell: running it again resumes from the last checkpoint.

# %%
runs = {}
for model_name in ("vgan", "tgan"):
    runs[model_name] = gan.train(
        train_videos,
        runs_directory / model_name,
        model=model_name,
        preset=book.preset,
        callback=show.Monitor(),
    )

# %%
rows = {"real": data.Clips(train_videos, size).batch(8, seed=0).video}
for model_name, run in runs.items():
    title = f"your {model_name.upper()}, after {run.steps[model_name]:,} steps"
    rows[title] = run.sample(8, seed=0).video
caption = f"Your runs on {videos.name}. The first eight samples of seed 0, uncurated."
show.play_rows(rows, caption, size.fps)

# %% [markdown]
# From VGAN, expect scenery before bodies, and bodies before movement: the order of their size in pixels. TGAN's rate is
# a twentieth of VGAN's, and a few hundred steps leave it nearly grey.
#
# ## Where it fails
#
# Good frames can hide bad motion. Chapter 2 gave us a way to see the motion alone: measure the optical flow of the
# finished video.

# %%
flow_rows = {name: experiments.measure_flow(clips) for name, clips in samples.items()}
caption = "The flow measured in the clips at the top of the page."
show.play_rows(flow_rows, caption, vgan.config.size.fps)

# %% [markdown]
# In a real clip, a body or a limb moves as one patch of colour, and the colour changes smoothly. VGAN gets that much
# right, and its mask keeps the scenery still. Now go back to its video and follow one leg: where a limb should travel,
# it often fades out and appears somewhere else. TGAN has no mask, and its flow covers the frame.
#
# Neither model is ever asked about this picture. Its discriminator sees pixels, and may or may not work out the motion
# from them. FTGAN's idea is to ask directly: make the flow first, and give it a discriminator of its own.
#
# ## The papers, and what we measured
#
# The FTGAN paper says that VGAN makes plausible scenes with implausible motion. [Chapter 7](07_evaluation.ipynb) tests
# that with numbers, and finds a well-trained VGAN hard to beat. Both of our baselines have a quarter of their published
# channels and were trained on puppets, so they say nothing of what the originals achieve. The shipped TGAN had only a
# few minutes, and we have not yet run ours long enough to see it draw a figure. Our TGAN's discriminator also keeps
# batch norm's learned shift, which its authors leave out.
#
# ## Exercises
#
# **1. Implement.** Write TGAN's clipping for one matrix, in NumPy. No vector may come out longer than it went in, and a
# direction that the matrix already shrinks must be left alone.


# %%
def limit_stretch(matrix):
    """Return `matrix` with its singular values clipped to at most 1."""
    raise NotImplementedError


coursework.check("limit_stretch", limit_stretch)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `np.linalg.svd(matrix, full_matrices=False)` takes a matrix apart into a turn, a stretch along each axis, and another
# turn.
#
# </details>
#
# <details><summary>Solution</summary>
#
# Take it apart, cap the stretches, and put it back together. The library gets the same result from an
# eigendecomposition, which is quicker for wide matrices.
#
# ```python
# def limit_stretch(matrix):
#     u, singular_values, vt = np.linalg.svd(matrix, full_matrices=False)
#     return u * np.minimum(singular_values, 1) @ vt
# ```
#
# </details>
#
# **2. Predict, then run.** Give the toy GAN two bell curves to learn, at 1 and at 5. What can its linear generator do?

# %%
prediction = ""  # write yours here, and the cell will run
if prediction:
    for _ in range(1500):
        x = 1 + 4 * torch.randint(2, (256, 1)) + 0.3 * torch.randn(256, 1)
        fake = G(torch.randn(256, 1))
        optimiser_d.zero_grad()
        (softplus(-D(x)).mean() + softplus(D(fake.detach())).mean()).backward()
        optimiser_d.step()
        optimiser_g.zero_grad()
        softplus(-D(fake)).mean().backward()
        optimiser_g.step()
    figure, axis = show.axes(width=5.5, height=2.4)
    axis.hist(torch.cat([x, fake.detach()], 1).numpy(), 40, label=["real", "generated"])
    axis.set(xlabel="x", ylabel="count")
    axis.legend(frameon=False)
    display(show.figure(figure, "The toy GAN, trained on to two bell curves."))

# %% [markdown]
# <details><summary>Hint</summary>
#
# What is the distribution of $az + b$, when $z$ is Gaussian?
#
# </details>
#
# <details><summary>Solution</summary>
#
# A linear function of Gaussian noise is Gaussian, so it cannot make two bumps. It either spreads over both, and makes
# values near 3 that the data never has, or settles on one and drops the other. Video GANs fail in the same two ways:
# with clips that are half one action and half another, or with actions that never appear.
#
# </details>
#
# **3. Derive.** The original GAN, and FTGAN's equation 1, have the generator minimise $\log(1 - D(G(z)))$, and we
# minimise $-\log D(G(z))$. Differentiate both with respect to the logit $s$. Which is more use when the discriminator
# is winning?
#
# <details><summary>Hint</summary>
#
# $D = 1 / (1 + e^{-s})$ has the derivative $D(1 - D)$.
#
# </details>
#
# <details><summary>Solution</summary>
#
# The derivatives are $-D$ and $-(1 - D)$. A winning discriminator has $D \approx 0$ on fakes, so the first vanishes
# just when the generator most needs to learn. The second stays near −1, and is called the *non-saturating* loss.
#
# </details>
#
# **4. Open.** VGAN's background cannot move. What would it do with video from a panning camera, and how would you
# change it?
#
# <details><summary>Hint</summary>
#
# The generator may set its mask to 1 wherever it likes. What does that cost it?
#
# </details>
#
# <details><summary>Solution</summary>
#
# It has to open its mask everywhere and draw the scenery afresh in each frame, which loses all that the design offered.
# VGAN's authors steadied their videos first. Another way is to generate a wider background and a path for the camera,
# and cut each frame from it.
#
# </details>
#
# ## Sources and further reading
#
# - I. Goodfellow et al., *Generative Adversarial Nets*, 2014.
# - C. Vondrick, H. Pirsiavash and A. Torralba, *Generating Videos with Scene Dynamics*, 2016.
# - M. Saito, E. Matsumoto and S. Saito, *Temporal Generative Adversarial Nets with Singular Value Clipping*, 2017. The
#   layers and settings are from the authors' code, github.com/pfnet-research/tgan.
# - M. Arjovsky, S. Chintala and L. Bottou, *Wasserstein GAN*, 2017.
