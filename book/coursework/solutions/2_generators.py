# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Assignment 2. FlowGAN and TextureGAN
#
# You will write a small TextureGAN from its parts: the layer that both generators are made of, the losses, the network
# and the training step. Then you will train it, and test what it has learned. It builds on chapters
# [3](../03_video_gans.ipynb) to [5](../05_texturegan.ipynb), and should take about four hours. It needs no GPU, and
# uses one if there is one.
#
# The code is worth 60 marks and the written answers 40. Each `check` tries your function and says what is wrong.
# Marking runs the same checks on other inputs. Keep the functions' names, and hand in this notebook as an `.ipynb`
# file. A function earns nothing if it calls motionbook, OpenCV or scikit-learn, or a routine that does the whole task,
# and its check will tell you so. The experiments may use anything.

# %% tags=["hide-input"]
from functools import partial

import numpy as np
import torch
from IPython.display import display
from torch import nn

from motionbook import coursework, data, experiments, gan, settings, show

book = settings.choose(preset=None, home=None)
device = gan.devices.choose_device()
size = settings.preset("laptop").size
train_videos, test_videos = data.split(data.load("puppets", home=book.home))
test_batch = data.Clips(test_videos[:20], size).one_each()

# %%
rows = {
    "you will be given this": test_batch.flow[:8],
    "to paint this": test_batch.video[:8],
}
show.play_rows(rows, "Held-out puppets, at 16×32×32.", size.fps)

# %% [markdown]
# ## Code

# %% [markdown]
# ### The layer (10 marks)
#
# Write a transposed 3D convolution for one channel, in NumPy, with kernel 4, stride 2 and padding 1. Cell $(t, y, x)$
# of the clip stamps the kernel, times its own value, onto a canvas from $(2t, 2y, 2x)$ on. Stamps that overlap add up.
# Padding 1 then trims one cell from every side.


# %%
def stamp(clip, kernel):
    """Upsample `clip`, (T, H, W), with `kernel`, (4, 4, 4), to (2T, 2H, 2W)."""
    # BEGIN SOLUTION
    output = np.zeros([2 * length + 2 for length in clip.shape])
    for (t, y, x), value in np.ndenumerate(clip):
        window = np.s_[2 * t : 2 * t + 4, 2 * y : 2 * y + 4, 2 * x : 2 * x + 4]
        output[window] += value * kernel
    return output[1:-1, 1:-1, 1:-1]
    # END SOLUTION


coursework.check("stamp", stamp)

# %% [markdown]
# ### The losses (8 marks)
#
# Write $L_D$ and the non-saturating $L_G$ of chapter 3 from logits, with each term averaged over its own batch. Use
# neither `softplus` nor a ready-made loss. They must stay finite for logits in the hundreds.


# %%
def gan_losses(real_logits, fake_logits):
    """Return the scalars (L_D, L_G) from the tensors `real_logits`, `fake_logits`."""

    # BEGIN SOLUTION
    def compute_nll(logits):  # the mean negative log-likelihood, -log D
        return torch.logaddexp(torch.zeros_like(logits), -logits).mean()

    loss_d = compute_nll(real_logits) + compute_nll(-fake_logits)
    loss_g = compute_nll(fake_logits)
    return loss_d, loss_g
    # END SOLUTION


coursework.check("gan_losses", gan_losses)

# %% [markdown]
# ### The price of a steep discriminator (12 marks)
#
# Write R1 with $\gamma = 1$: half the squared length of the logit's gradient with respect to a clip, averaged over the
# clips. The discriminator will be trained on it, so the result must itself have a gradient.


# %%
def slope_penalty(discriminator, clips):
    """Return R1, a scalar. `discriminator` maps `clips`, (N, C, T, H, W), to (N,)."""
    # BEGIN SOLUTION
    clips = clips.detach().requires_grad_()
    logits = discriminator(clips)
    (gradient,) = torch.autograd.grad(logits.sum(), clips, create_graph=True)
    return gradient.square().flatten(1).sum(dim=1).mean() / 2
    # END SOLUTION


coursework.check("slope_penalty", slope_penalty)

# %% [markdown]
# ### The generator (16 marks)
#
# Design a painter, from `torch.nn`. It takes $z$, (N, 100), and flow, (N, 2, 16, 32, 32), and returns four tensors:
#
# | | Shape | Range | Depends on |
# |---|---|---|---|
# | video | (N, 3, 16, 32, 32) | −1 to 1 | the other three, by equation 4 |
# | foreground | (N, 3, 16, 32, 32) | −1 to 1 | $z$ and the flow |
# | mask | (N, 1, 16, 32, 32) | 0 to 1 | the flow, and $z$ if you like |
# | background | (N, 3, 32, 32) | −1 to 1 | $z$ alone |
#
# Keep it small, since you will train it: two layers down and two up, of 16 to 32 channels, with a skip connection, will
# do.


# %%
class Painter(nn.Module):
    """A texture generator, conditioned on flow."""

    def __init__(self):
        super().__init__()
        # BEGIN SOLUTION
        self.down1 = nn.Conv3d(2, 16, 4, 2, 1)
        self.down2 = nn.Conv3d(16, 32, 4, 2, 1)
        self.latent_projection = nn.Linear(100, 32)
        self.up1 = nn.ConvTranspose3d(32, 16, 4, 2, 1)
        self.up2 = nn.ConvTranspose3d(16 + 16, 3 + 1, 4, 2, 1)
        self.background_generator = nn.Sequential(
            nn.Linear(100, 16 * 8 * 8),
            nn.Unflatten(1, (16, 8, 8)),
            nn.ReLU(),
            nn.ConvTranspose2d(16, 16, 4, 2, 1),
            nn.ReLU(),
            nn.ConvTranspose2d(16, 3, 4, 2, 1),
        )
        # END SOLUTION

    def forward(self, z, flow):
        """Map `z` and `flow` to (video, foreground, mask, background)."""
        # BEGIN SOLUTION
        skip_features = self.down1(flow).relu()
        latent_features = self.latent_projection(z)[:, :, None, None, None]
        bottleneck = (self.down2(skip_features) + latent_features).relu()
        features = torch.cat([self.up1(bottleneck).relu(), skip_features], dim=1)
        logits = self.up2(features)
        foreground = logits[:, :3].tanh()
        mask = logits[:, 3:].sigmoid()
        background = self.background_generator(z).tanh()
        video = mask * foreground + (1 - mask) * background[:, :, None]
        return video, foreground, mask, background
        # END SOLUTION


coursework.check("Painter", Painter)

# %% [markdown]
# ### The step (14 marks)
#
# Leave in each network's `.grad` the gradient of *its own* loss on this batch, and nothing else. The generator is
# called as above, and the discriminator as `discriminator(video, flow)`. The generator also pays 0.1 times the mean of
# its mask. Do not move any weight. If your `gan_losses` does not work yet, you may use `discriminator_loss` and
# `generator_loss` from `gan.losses`.


# %%
def fill_gradients(generator, discriminator, z, video, flow):
    """Set both networks' `.grad`, from the real `video`, its `flow` and latents `z`."""
    # BEGIN SOLUTION
    fake_video, _, mask, _ = generator(z, flow)
    real_logits = discriminator(video, flow)
    fake_logits = discriminator(fake_video, flow)
    loss_d, loss_g = gan_losses(real_logits, fake_logits)
    loss_g = loss_g + 0.1 * mask.mean()
    for network, loss in ((discriminator, loss_d), (generator, loss_g)):
        network.zero_grad()
        loss.backward(inputs=list(network.parameters()), retain_graph=True)
    # END SOLUTION


coursework.check("fill_gradients", fill_gradients)

# %% [markdown]
# ## Experiments
#
# Answer each in a short paragraph, with the numbers or pictures that support it.
#
# ### A. Where the checkerboard comes from (10 marks)

# %%
if coursework.solved("stamp"):
    rng = np.random.default_rng(0)
    clip = np.ones((2, 2, 2))
    images = {}
    for layer_index in range(1, 5):
        clip = stamp(clip, rng.normal(0.1, 0.1, (4, 4, 4)))
        middle_frame = clip[len(clip) // 2]
        images[f"after layer {layer_index}"] = middle_frame / middle_frame.max()
    display(show.pictures(images, "A flat clip, through four random layers (seed 0)."))

# %% [markdown]
# The input was flat. Why is the output not? Find the condition on the 64 weights under which a flat clip stays flat,
# away from its edges, and show that a kernel which meets it works. Why does this fault hurt FlowGAN more than it does
# VGAN?

# %% tags=["solution"]
if coursework.solved("stamp"):
    kernel = rng.normal(size=(2, 2, 2)).repeat(2, 0).repeat(2, 1).repeat(2, 2)
    print(np.ptp(stamp(np.ones((4, 4, 4)), kernel)[1:-1, 1:-1, 1:-1]).round(9))

# %% [markdown] tags=["solution"]
# Each output cell is reached by 8 of the 64 weights, and *which* 8 depends on whether its $t$, $y$ and $x$ are odd or
# even. A flat clip stays flat only if those eight sets have the same sum. Repeating a 2×2×2 kernel along each axis
# ensures it, and the cell above finds a spread of 0. Each layer doubles the grain of the pattern before it, and adds
# its own. Real flow is smooth and mostly exactly zero, so any grid betrays a fake. In real video it can hide among the
# texture.

# %% [markdown]
# ### B. Show it the answer (15 marks)
#
# This cell trains your generator twice: with the adversarial loss only, and with an L1 distance from the real video
# added. There is
# no encoder. Each run takes a minute or two on a laptop.


# %%
def train_generator(generator_class, l1_weight, seed=0):
    """Train `generator_class`, and return a sampler with the signature of Run.paint."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    clips = data.Clips(train_videos, size)
    flow_scale = clips.flow_scale()
    discriminator = gan.TextureDiscriminator(size, batch_norm=False)
    generator = generator_class()
    networks = nn.ModuleList([generator, discriminator])
    gan.devices.place(networks, device)
    optimiser = torch.optim.Adam(networks.parameters(), 1e-3, betas=(0.0, 0.99))
    for step in range(min(400, book.preset.steps["texture"])):
        batch = clips.batch(8, rng)
        video, flow, _, z = gan.tensors.make_inputs(batch, flow_scale, rng, device)
        fill_gradients(generator, discriminator, z, video, flow)
        if l1_weight:
            (l1_weight * (generator(z, flow)[0] - video).abs().mean()).backward()
        if step % 8 == 0:  # lazy R1 regularisation
            (4 * slope_penalty(partial(discriminator, flow=flow), video)).backward()
        optimiser.step()

    def sample_videos(flow_clips, seed):
        z = gan.tensors.latents(len(flow_clips), seed, device)[1]
        flow = gan.tensors.from_flow(flow_clips, flow_scale, device)
        fake_video = generator.eval()(z, flow)[0]
        return gan.Samples(gan.tensors.to_video(fake_video), flow_clips)

    return sample_videos


def compare_samplers(samplers):
    """Display the samples and the scores of each of `samplers`, on held-out flow."""
    rows = {"flow": test_batch.flow[:8]}
    scores = {}
    for name, sampler in samplers.items():
        videos = sampler(test_batch.flow, 0).video
        rows[name] = videos[:8]
        mismatch = experiments.flow_mismatch(videos, test_batch.flow)
        sensitivities = experiments.handle_strengths(sampler, test_batch.flow)
        scores[name] = {"flow mismatch": mismatch} | sensitivities
    display(show.play_rows(rows, "Held-out flow, painted (seed 0).", size.fps))
    display(experiments.table(scores))


# %%
if coursework.solved("Painter", "fill_gradients", "slope_penalty"):
    samplers = {
        "adversarial only": train_generator(Painter, l1_weight=0),
        "with L1": train_generator(Painter, l1_weight=30),
    }
    compare_samplers(samplers)

# %% [markdown]
# The last two columns are the change in the video, in levels of 255, when one input is replaced. What does each run get
# right, and what does each get wrong? Explain both from the losses. What does chapter 5's encoder add?

# %% [markdown] tags=["solution"]
# With the adversarial loss only, $z$ changes the video a great deal (35 levels) and the flow hardly at all (4). The
# mismatch is
# 1.0: the video ignores its flow. In 400 steps the discriminator has not got past colours and grids. With L1 a figure
# appears where the flow is, and the mismatch falls to about 0.7. But a random $z$ cannot know the real clip's scenery,
# so L1 pays for painting the average one, and the effect of $z$ halves. The encoder lets $z$ know, so that variety and
# L1 stop fighting. This is one seed of a tiny network, and does not show that the adversarial loss alone
# could never get there.

# %% [markdown]
# ### C. Your own ablation (15 marks)
#
# Change one thing in your painter or its training. Write down what you expect *before* you run it. Train both versions
# with two seeds each, and say whether you can tell them apart.


# %% tags=["solution"]
class NoSkipGenerator(Painter):
    """The texture generator, with its skip connection set to zero."""

    def __init__(self):
        super().__init__()
        channel_mask = torch.arange(32).view(32, 1, 1, 1) < 16  # the skip is 16 to 31
        self.up2.register_forward_pre_hook(
            lambda _, inputs: inputs[0] * channel_mask.to(inputs[0].device)
        )


if coursework.solved("Painter", "fill_gradients", "slope_penalty"):
    variants = {"skip": Painter, "no skip": NoSkipGenerator}
    samplers = {
        f"{name}, seed {seed}": train_generator(generator_class, 30, seed)
        for name, generator_class in variants.items()
        for seed in (0, 1)
    }
    compare_samplers(samplers)

# %% [markdown] tags=["solution"]
# We cut the skip connection, and expected a higher mismatch, since thin limbs must then pass through an 8×8 grid. It
# rose from 0.68 and 0.78 to 0.86 and 0.87. The two seeds of one version differ by as much as the nearer seeds of the
# two versions do, and their intervals only just meet, though nothing but luck parts them. So the skip probably helps,
# and two seeds do not settle it. Any change earns the marks, if it has a prediction, a fair comparison and this kind of
# caution.
