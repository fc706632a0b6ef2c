# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 2. Optical flow
#
# **Given two frames, where did each pixel go?** The answer is an arrow at every pixel, and the field of arrows is
# called *optical flow*. It needs no labels, and both papers in this book are built on it.
#
# By the end of this chapter you will be able to read a picture of flow, derive the Lucas-Kanade method and write it in
# NumPy, score an estimator, and say where any estimator will go wrong. It takes about 45 minutes to read, and under
# one to run.

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from IPython.display import display
from scipy.ndimage import gaussian_filter, uniform_filter

from motionbook import coursework, data, experiments, flow, settings, show

dataset = "puppets"  # or the path of a directory of your own videos
# dataset = data.download("weizmann")  # uncomment to download and use real video
book = settings.choose(preset=None, dataset=dataset, home=None)
videos = data.load(book.dataset, home=book.home)

# %% tags=["hide-input"]
puppet = data.puppets.Performance("jack", person=1).render()
show.play(
    {
        "video": puppet.frames[:-1],
        "true flow": puppet.flow,
        "estimated from the video": flow.estimate(puppet.frames),
    },
    "A puppet, its ground-truth flow, and the flow from this chapter's most accurate estimator.",
)

# %% [markdown]
# ## Reading flow
#
# The flow at pixel $(x, y)$ is a pair $(u, v)$: whatever is there now will be at $(x + u,\, y + v)$ in the next frame.
# So $u$ is positive to the right and $v$ is positive *down*, both in pixels. A video of $T$ frames has $T - 1$ fields,
# in an array of shape `(T-1, H, W, 2)`.
#
# Thousands of arrows are unreadable, so flow is drawn in colour. Hue gives the direction and strength gives the speed.

# %%
t = 15
true_flow = puppet.flow[t]
puppet_mask = puppet.masks[t]
show.plot_flow_arrows(
    puppet.frames[t],
    true_flow,
    "One ground-truth flow field of a puppet. Find each hand's colour in the key.",
)

# %% [markdown]
# An arm turns about its shoulder, so its colour deepens toward the hand. The background is white, because it is still.
# Until the last sections we stay with this pair of frames, since only a puppet tells us the right answer.
#
# ## One equation, two unknowns
#
# Write $I(x, y, t)$ for brightness. To get anywhere we must assume something, and the classic assumption is that a
# point keeps its brightness as it moves:
#
# $$I(x + u,\; y + v,\; t + 1) = I(x, y, t).$$
#
# If the motion is small, a first-order Taylor expansion turns the left side into $I + I_x u + I_y v + I_t$, where the
# subscripts mark derivatives. The $I$ on each side cancels, and leaves the **brightness constancy equation**:
#
# $$I_x u + I_y v + I_t = 0.$$
#
# In words: if a pixel gets darker, and the picture is darker to its left, then the picture moved right. We can measure
# all three derivatives. A slight blur first makes the picture smooth enough for Taylor to hold.

# %%
frame_pair = puppet.frames[t : t + 2]
first_frame, second_frame = frame_pair.mean(axis=-1) / 255  # greyscale, in [0, 1]


def compute_derivatives(first_frame, second_frame):
    first_blurred = gaussian_filter(first_frame, 0.7)
    second_blurred = gaussian_filter(second_frame, 0.7)
    I_y, I_x = np.gradient((first_blurred + second_blurred) / 2)  # axis 0 is y
    I_t = second_blurred - first_blurred
    return I_x, I_y, I_t


I_x, I_y, I_t = compute_derivatives(first_frame, second_frame)
show.pictures(
    {
        "brightness": first_frame,
        "along x": 0.5 + 3 * I_x,
        "along y": 0.5 + 3 * I_y,
        "along time": 0.5 + 3 * I_t,
    },
    "A frame and its three derivatives. Mid-grey is zero, white is +0.17 and black is −0.17.",
)

# %% [markdown]
# Now count. Each pixel gives one equation, and has two unknowns. The equation fixes the part of the motion that runs
# along the gradient $(I_x, I_y)$, *across* an edge, and says nothing about motion *along* the edge. This is the
# **aperture problem**, and your eyes have it too.

# %% tags=["hide-input"]
y, x = np.mgrid[-48:48, -48:48]


def render_stripes(u, v, aperture_radius):
    """Render a striped square moving by (u, v) px per frame, behind an aperture."""
    times = np.arange(-16, 16)[:, None, None]
    X = x - u * times  # (T, H, W), relative to the square's centre
    Y = y - v * times
    stripes = 0.5 + 0.45 * np.sin((X + Y) * np.pi / 8)
    frames = np.where(np.maximum(abs(X), abs(Y)) < 30, stripes, 1)
    return np.where(np.hypot(x, y) < aperture_radius, frames, 0.3)


show.play(
    {
        "A, through an aperture": render_stripes(1, 0, aperture_radius=14),
        "B, through an aperture": render_stripes(0, 1, aperture_radius=14),
        "A": render_stripes(1, 0, aperture_radius=99),
        "B": render_stripes(0, 1, aperture_radius=99),
    },
    "A moves right, and B moves down.",
    fps=15,
)

# %% [markdown]
# Through the hole, A and B are the same video. Only the outline of the square tells them apart.
#
# ## Lucas and Kanade: ask the neighbours
#
# So look through a bigger hole. Assume that all the pixels in a small window $\Omega$ share one $(u, v)$. An 11×11
# window gives 121 equations for two unknowns. They will not agree exactly, so we minimise the squared error:
#
# $$E(u, v) = \sum_\Omega \left(I_x u + I_y v + I_t\right)^2.$$
#
# At the minimum both derivatives vanish: $\partial E / \partial u = 2 \sum_\Omega I_x (I_x u + I_y v + I_t) = 0$, and
# the same with $I_y$ in front for $v$. These are two linear equations:
#
# $$
# \underbrace{\begin{pmatrix} \sum I_x^2 & \sum I_x I_y \\ \sum I_x I_y & \sum I_y^2 \end{pmatrix}}_{M}
# \begin{pmatrix} u \\ v \end{pmatrix}
# = -\begin{pmatrix} \sum I_x I_t \\ \sum I_y I_t \end{pmatrix}.
# $$
#
# That is the whole method. Averaging over a window around every pixel is just a blur, so we can solve all the windows
# at once, with no loop. (Averages in place of sums scale both sides alike.)


# %%
def build_normal_equations(first_frame, second_frame, window_size):
    I_x, I_y, I_t = compute_derivatives(first_frame, second_frame)
    gradient = np.stack([I_x, I_y], axis=-1)  # (H, W, 2)
    M = gradient[..., :, None] * gradient[..., None, :]  # (H, W, 2, 2)
    b = -gradient * I_t[..., None]  # (H, W, 2)
    return [uniform_filter(term, window_size, axes=(0, 1)) for term in (M, b)]


def estimate_lucas_kanade(first_frame, second_frame, window_size=11):
    M, b = build_normal_equations(first_frame, second_frame, window_size)
    M = M + 1e-5 * np.eye(2)  # regularise: a textureless window (M = 0) gets zero flow
    return np.linalg.solve(M, b[..., None])[..., 0]


estimated_flow = estimate_lucas_kanade(first_frame, second_frame)
show.pictures(
    {"true flow": true_flow, "our Lucas-Kanade": estimated_flow},
    "A first estimate, on the puppet.",
    limit=4,
)

# %% [markdown]
# It has found the figure and the broad directions. To say more than "about right", we need a number. The **endpoint
# error** is the distance between the tips of the estimated and the true arrow, averaged over pixels:
#
# $$\text{EPE} = \operatorname{mean} \sqrt{(u - u_\text{true})^2 + (v - v_\text{true})^2}.$$
#
# A number needs a control. Ours is the laziest estimator there is, which says that nothing moves.


# %%
def tabulate_errors(flow_by_method):
    masks = {"puppet (px)": puppet_mask, "background (px)": ~puppet_mask}
    table = pd.DataFrame()
    for method, flow_field in flow_by_method.items():
        for region, mask in masks.items():
            table.loc[method, region] = flow.endpoint_error(flow_field, true_flow, mask)
    return table.round(2)


zero_flow = np.zeros_like(estimated_flow)
tabulate_errors({"zero flow": zero_flow, "our Lucas-Kanade": estimated_flow})

# %% [markdown]
# On the puppet we beat the control. On the background we lose to it, because every window that touches the puppet
# takes on some of its motion.
#
# ### When can it be trusted?
#
# The solution needs $M$ to be invertible, and its two eigenvalues say how nearly it is. In a blank window both are
# near zero, and nothing can be known. On a straight edge one is large and one is small: the aperture problem again.
# Only at a corner, or in a texture, are both large. So the *smaller* eigenvalue is a map of confidence.

# %%
M, _ = build_normal_equations(first_frame, second_frame, window_size=5)
eigenvalues = np.linalg.eigvalsh(M).clip(0)  # (H, W, 2), in ascending order
show.pictures(
    {
        "frame": puppet.frames[t],
        "larger eigenvalue": 10 * eigenvalues[..., 1] ** 0.5,
        "smaller eigenvalue": 10 * eigenvalues[..., 0] ** 0.5,
    },
    "Square roots of the eigenvalues of M in 5×5 windows. White is a gradient of 0.1 per pixel or more.",
)

# %% [markdown]
# Long edges, such as the horizon and the sides of the legs, are bright in the middle picture and fade in the last.
# What survives is the face, the arms and the feet. Everywhere else, an estimator is partly guessing.
#
# ## Large motions: warp, and go coarse to fine
#
# Taylor's expansion holds for about a pixel, and the hands move several. Two ideas extend its reach.
#
# The first is **warping**. Given a guess at the flow, look up the second frame at $(x + u, y + v)$. If the guess is
# right, that undoes the motion and gives back the first frame. If it is nearly right, only a *small* motion remains,
# which Lucas-Kanade can measure and add to the guess.

# %%
warped_frame = flow.warp(second_frame, true_flow)
show.pictures(
    {
        "second − first": 0.5 + second_frame - first_frame,
        "warped second − first": 0.5 + warped_frame - first_frame,
    },
    "Warping by the true flow cancels the motion. Mid-grey is zero difference.",
)

# %% [markdown]
# The puppet cancels out. What remains lies just ahead of the moving limbs: background that is about to be covered, and
# so has no match in the second frame. This is **occlusion**, and there even the true flow breaks our assumption.
#
# The second idea supplies the guess. Halve the pictures, and every motion is halved too. So solve the half-size
# problem first, by the same method, and enlarge its answer. The stack of ever smaller pictures is called a **pyramid**.


# %%
def downsample_image(image):
    return gaussian_filter(image, 1)[::2, ::2]


def estimate_pyramidal(first_frame, second_frame, level_count=3, window_size=11):
    if level_count == 1:
        initial_flow = np.zeros((*first_frame.shape, 2))
    else:
        coarse_frames = map(downsample_image, (first_frame, second_frame))
        coarse_flow = estimate_pyramidal(*coarse_frames, level_count - 1, window_size)
        initial_flow = flow.resize(coarse_flow, *first_frame.shape)  # doubles u and v
    warped_frame = flow.warp(second_frame, initial_flow)
    return initial_flow + estimate_lucas_kanade(first_frame, warped_frame, window_size)


# %% [markdown]
# To see what that buys, slide the whole frame sideways by a known amount, and ask each version how far it went.


# %%
def estimate_shift(shift, level_count):
    shifted_frame = np.roll(first_frame, shift, axis=1)
    flow_field = estimate_pyramidal(first_frame, shifted_frame, level_count)
    return np.median(flow_field[puppet_mask, 0])


shifts = np.arange(0, 25)
figure, axis = show.axes(width=5.5)
axis.plot(shifts, shifts, ":", color="grey", label="ground truth")
for level_count in (1, 2, 3):
    estimated_shifts = [estimate_shift(shift, level_count) for shift in shifts]
    label = f"levels = {level_count}"
    axis.plot(shifts, estimated_shifts, marker="o", markersize=3, label=label)
axis.set(
    title="Displacement range", xlabel="true shift (px)", ylabel="median estimate (px)"
)
axis.legend(frameon=False)
show.figure(
    figure,
    "One level fails beyond a few pixels. Each further level at least doubles the range.",
)

# %% [markdown]
# The method has two knobs, and neither has a right setting. Turn them, and watch the hands and the halo round the body.
# (On the web page, a slider stops at a few values that were drawn in advance. In a notebook it runs the code.)


# %%
def render_pyramid_flow(window_size, level_count):
    flow_field = estimate_pyramidal(first_frame, second_frame, level_count, window_size)
    return show.render_images(
        {"frame": puppet.frames[t], "true flow": true_flow, "our pyramid": flow_field},
        f"Window {window_size}, with {level_count} level(s).",
        limit=4,
    )


show.show_sliders(
    render_pyramid_flow,
    show.Slider("window (px)", range(3, 33, 2), initial=11, prerender_count=6),
    show.Slider("levels", range(1, 5), initial=3),
)

# %% [markdown]
# ## The library's estimators
#
# You have now built what OpenCV calls pyramidal Lucas-Kanade; its version also repeats the warping at each level.
# `flow.estimate` offers that and three later methods.
#
# - **Farnebäck** fits a quadratic surface to each neighbourhood, and solves for the shift between two such surfaces.
# - **DIS** (dense inverse search) tracks small overlapping patches, blends their answers, and polishes the result.
# - **Variational** methods drop the window. They choose the whole field $w = (u, v)$ at once, to minimise an energy
#   such as that of Brox and colleagues, where $p$ runs over the pixels and $I_1$ and $I_2$ are the two frames:
#
# $$
# E(w) = \sum_p \underbrace{\Psi\big(I_2(p + w) - I_1(p)\big)}_{\text{keep brightness}}
# + \gamma\, \underbrace{\Psi\big(\nabla I_2(p + w) - \nabla I_1(p)\big)}_{\text{keep edges}}
# + \alpha\, \underbrace{\Psi\big(\nabla w\big)}_{\text{be smooth}}.
# $$
#
# The smoothness term carries knowledge from the corners into the blank regions. The penalty $\Psi(s) \approx |s|$ grows
# more slowly than a square, so that one sharp jump at the outline of a limb costs no more than a gradual slope. The
# energy has many local minima, so it needs a good start. Our default starts from matched patches:

# %%
show.source(flow.classical.estimate_variational)

# %%
flow_by_method = {"our pyramid": estimate_pyramidal(first_frame, second_frame)}
for method in flow.CLASSICAL:
    flow_by_method[method] = flow.estimate(frame_pair, method)[0]
show.pictures(
    {"true flow": true_flow} | flow_by_method,
    "Five estimates of the same flow field, on the puppet.",
    limit=4,
)

# %%
tabulate_errors(flow_by_method)

# %% [markdown]
# All of them fatten the puppet, since a window that touches a moving arm is drawn along with it. They differ in how
# far that halo spreads. Our pyramid's is the widest, because a window at the coarsest level covers a third of the
# frame: reach is paid for in sharpness.
#
# One pair of frames proves little. This recorded table of endpoint errors, in pixels, covers every puppet video, with
# intervals over the twelve performers, and four scenes of the Middlebury benchmark, which has true flow for photographs
# and for rendered scenes.

# %%
results = experiments.load_record("flow_accuracy")["results"]
middlebury_errors = pd.DataFrame(results["middlebury"]).mean().round(2)
experiments.table(results["puppets"]).assign(Middlebury=middlebury_errors)

# %% [markdown]
# Look at the row `zero`, the control. On the *whole frame* it beats some real estimators, since most of a frame is
# still and it is never wrong there. On the puppet it is useless. Always ask what a mean was taken over.
#
# The variational method's settings were chosen among 22 variants, on other puppets and on warped photographs, and then
# scored once here. Four scenes are too few for a useful interval.
#
# There is also `method="raft"`, a neural network trained on rendered video. It downloads its weights on first use, so
# this page neither runs nor scores it.
#
# ## Flow is not a picture
#
# Training clips are resized and mirrored. A picture survives that untouched, but flow is *measured in* the picture's
# coordinates. Mirror the video, and what moved right moves left: $u$ changes sign. Halve it, and the arrows halve.

# %%
mirrored_video_flow = flow.estimate(frame_pair[:, :, ::-1])[0]
show.pictures(
    {
        "flow of the mirrored video": mirrored_video_flow,
        "flow.flip": flow.flip(true_flow),
        "wrong": true_flow[:, ::-1],
    },
    "Mirroring the array alone, on the right, gives each arm the correct position but the wrong direction.",
    limit=4,
)

# %% [markdown]
# The wrong version raises no error and looks plausible. It would teach a network that, in half of all clips, things
# move against their own flow.
#
# ## Where it fails
#
# Each of our assumptions can be broken. Here we break three, and give the result to the best estimator.

# %% tags=["hide-input"]
squared_distance = ((np.indices((128, 128)) - 30) ** 2).sum(axis=0)  # from (30, 30)
illumination = 1 - 0.6 * np.exp(-squared_distance / 600)[..., None]
sensor_noise = np.random.default_rng(0).normal(0, 12, frame_pair.shape)
degraded_pairs = {
    "a shadow appears": np.stack([frame_pair[0], frame_pair[1] * illumination]),
    "sensor noise": (frame_pair + sensor_noise).clip(0, 255),
    "six frames apart": puppet.frames[[t - 3, t + 3]],
}
flow_by_condition = {
    condition: flow.estimate(frames.astype(np.uint8))[0]
    for condition, frames in degraded_pairs.items()
}
flow_by_condition["six frames apart"] /= 6  # convert to pixels per frame
show.pictures(
    {"true flow": true_flow} | flow_by_condition,
    "Three failure modes of the variational estimator, on the puppet.",
    limit=4,
)

# %% [markdown]
# A shadow changes brightness without moving anything, and the estimator explains it with motion in the top left
# corner. Noise does the same wherever the scene is blank. And an arm that moves further than its own width is lost,
# pyramid or not: at the level where its motion is small, the arm has been blurred away.
#
# Finally, flow on the data that you chose. If that is real video, look for all three troubles.

# %%
recording = data.readable(videos[len(videos) // 2 :][:3] + videos[:1])[0]
frames = recording.frames(short_side=144, stop=50)
show.play(
    {"video": frames[:-1], "estimated flow": flow.estimate(frames)},
    f"{recording.name}, from {videos.name}.",
)

# %% [markdown]
# ## The papers, and this book
#
# | Use | The paper's estimator | Here |
# |---|---|---|
# | FTGAN, generating video | EpicFlow | `variational`, or the exact flow for puppets |
# | FTGAN, classifying actions | Brox et al. | `variational` |
# | Motion primitives | Lucas-Kanade | `lucas-kanade` in its own form, and `dis` in ours |
#
# Neither EpicFlow nor Brox's full method is in OpenCV's main package. Our stand-in follows EpicFlow's plan (match, keep
# the edges, minimise an energy) and is not the same algorithm; we have not compared the two. `flow.read_flo` reads the
# `.flo` files that such programs write.
#
# ## Exercises
#
# **1. Implement.** Mirror a clip from left to right, together with its flow, without `flow.flip`.


# %%
def mirror_clip(frames, flow_fields):
    """Return `frames` (T, H, W, 3) and `flow_fields` (T-1, H, W, 2), both mirrored."""
    raise NotImplementedError


coursework.check("mirror_clip", mirror_clip)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Two things happen to a vector: it goes to another pixel, and it points another way.
#
# </details>
#
# <details><summary>Solution</summary>
#
# Reverse the columns of both, and negate $u$.
#
# ```python
# def mirror_clip(frames, flow_fields):
#     return frames[:, :, ::-1], flow_fields[:, :, ::-1] * [-1, 1]
# ```
#
# </details>
#
# **2. Predict, then run.** Grow the window of `estimate_pyramidal` from 3 to 31 pixels. What happens to the error on
# the puppet? And on the background?

# %%
prediction = ""  # the cell runs once you enter a prediction
if prediction:
    flow_by_window = {
        f"window {window_size}": estimate_pyramidal(
            first_frame, second_frame, window_size=window_size
        )
        for window_size in (3, 7, 11, 19, 31)
    }
    display(tabulate_errors(flow_by_window))

# %% [markdown]
# <details><summary>Hint</summary>
#
# Ask what a very small window cannot see, and what a very large one wrongly assumes.
#
# </details>
#
# <details><summary>Solution</summary>
#
# On the puppet it falls and then rises. A small window sees only an edge, and has the aperture problem. A large one
# mixes limbs that move differently with a background that does not move at all, which also spreads the error further
# over the background.
#
# </details>
#
# **3. Open.** On real video there is no truth. Can you still find the pixels where an estimate is wrong? Test your idea
# on the puppet, where you can see how well it does.
#
# <details><summary>Hint</summary>
#
# Estimate the flow in both directions. Where should a round trip end?
#
# </details>
#
# <details><summary>Solution</summary>
#
# Follow the forward flow, then the backward flow from where you land. A good estimate brings you home. The gap finds
# the worst errors, at the occlusions ahead of the hands. It misses any error that both directions share, such as most
# of the halo.
#
# ```python
# forward_flow = flow.estimate(frame_pair)[0]
# backward_flow = flow.estimate(frame_pair[::-1])[0]
# round_trip_flow = forward_flow + flow.warp(backward_flow, forward_flow)
# error_maps = {
#     "round-trip gap": np.linalg.norm(round_trip_flow, axis=-1) / 3,
#     "true error": np.linalg.norm(forward_flow - true_flow, axis=-1) / 3,
# }
# show.pictures(error_maps, "White is 3 px or more.")
# ```
#
# </details>
#
# ## Sources and further reading
#
# - B. Lucas and T. Kanade, *An Iterative Image Registration Technique with an Application to Stereo Vision*, 1981.
# - G. Farnebäck, *Two-Frame Motion Estimation Based on Polynomial Expansion*, 2003.
# - T. Brox, A. Bruhn, N. Papenberg and J. Weickert, *High Accuracy Optical Flow Estimation Based on a Theory for
#   Warping*, 2004.
# - S. Baker et al., *A Database and Evaluation Methodology for Optical Flow*, 2011: Middlebury, and the colour code.
# - J. Revaud et al., *EpicFlow*, 2015. T. Kroeger et al., *Fast Optical Flow using Dense Inverse Search*, 2016.
#   Z. Teed and J. Deng, *RAFT*, 2020.
