# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Assignment 1. Flow
#
# You will build the tools that move pictures along flow, and two estimators that the book does not have. Then you will
# find out where each goes wrong. It builds on chapters [1](../01_videos.ipynb) and [2](../02_optical_flow.ipynb), and
# should take about three hours.
#
# The code is worth 60 marks and the written answers 40. Each `check` tries your function and says what is wrong.
# Marking runs the same checks on other inputs. Keep the functions' names, and hand in this notebook as an `.ipynb`
# file. A function earns nothing if it calls motionbook, OpenCV or scikit-learn, or a routine that does the whole task,
# and its check will tell you so. The experiments may use anything.

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from IPython.display import display
from scipy.ndimage import gaussian_filter

from motionbook import coursework, data, flow, settings, show

book = settings.choose(preset=None, home=None)


def compute_derivatives(frames):
    """Return I_x, I_y and I_t of two RGB `frames`, (2, H, W, 3), as in chapter 2."""
    first, second = gaussian_filter(frames.mean(axis=-1) / 255, 1, axes=(1, 2))
    I_y, I_x = np.gradient((first + second) / 2)
    return I_x, I_y, second - first


# %%
rendered = data.puppets.Performance("side", person=2).render()
clips = {"video": rendered.frames[:-1], "true flow": rendered.flow}
show.play(clips, "The puppet of this assignment.")

# %% [markdown]
# ## Code
#
# A field is an array (H, W, 2) of $(u, v)$, in pixels. $x$ counts columns, $y$ counts rows downward, and both start at
# 0.

# %% [markdown]
# ### Warp (14 marks)
#
# Look up a picture at $(x + u,\, y + v)$. That point lies among four pixels, so blend them: first along $x$, by how
# near it is to each, and then along $y$. This is *bilinear interpolation*. A point beyond the edge moves to the nearest
# point on the edge.


# %%
def warp(image, flow_field):
    """Sample `image`, (H, W, C), along `flow_field`. Return floats, (H, W, C)."""
    # BEGIN SOLUTION
    height, width = flow_field.shape[:2]
    y, x = np.indices((height, width))
    x = (x + flow_field[..., 0]).clip(0, width - 1)
    y = (y + flow_field[..., 1]).clip(0, height - 1)
    left = x.astype(int)
    top = y.astype(int)
    right = np.minimum(left + 1, width - 1)
    bottom = np.minimum(top + 1, height - 1)
    x_weight = (x - left)[..., None]
    y_weight = (y - top)[..., None]
    upper = (1 - x_weight) * image[top, left] + x_weight * image[top, right]
    lower = (1 - x_weight) * image[bottom, left] + x_weight * image[bottom, right]
    return (1 - y_weight) * upper + y_weight * lower
    # END SOLUTION


coursework.check("warp", warp)

# %% [markdown]
# ### Turn (8 marks)
#
# Every frame of a video is turned by `np.rot90`, a quarter turn anticlockwise. What is the flow of the turned video?


# %%
def turn(flow_field):
    """Rotate `flow_field`, (H, W, 2), to the flow of the rotated video, (W, H, 2)."""
    # BEGIN SOLUTION
    rotated = np.rot90(flow_field)
    return np.stack([rotated[..., 1], -rotated[..., 0]], axis=-1)
    # END SOLUTION


coursework.check("turn", turn)

# %% [markdown]
# ### Chain (10 marks)
#
# One field leads from frame 0 to frame 1, and another from frame 1 to frame 2. Find the field from frame 0 to frame 2.
# If your `warp` does not work yet, you may use `flow.warp` here.


# %%
def chain(first_flow, second_flow):
    """Compose `first_flow` and then `second_flow`, each (H, W, 2), into one field."""
    # BEGIN SOLUTION
    return first_flow + warp(second_flow, first_flow)
    # END SOLUTION


coursework.check("chain", chain)

# %% [markdown]
# ### One motion for the whole frame (12 marks)
#
# Lucas and Kanade let a small window share one vector. A camera's motion is better described by letting the *whole
# frame* share six numbers, a 2×3 matrix $A$:
#
# $$(u, v)^\top = A\, (x, y, 1)^\top.$$
#
# Put that into $I_x u + I_y v + I_t = 0$, and find the $A$ with the least squared error over all the pixels. You may
# use `np.linalg`.


# %%
def affine_motion(I_x, I_y, I_t):
    """Fit the matrix A, (2, 3), to the derivatives `I_x`, `I_y` and `I_t`, (H, W)."""
    # BEGIN SOLUTION
    y, x = np.indices(I_t.shape)
    points = np.stack([x, y, np.ones_like(x)], axis=-1).reshape(-1, 3)
    u_columns = I_x.reshape(-1, 1) * points
    v_columns = I_y.reshape(-1, 1) * points
    design_matrix = np.hstack([u_columns, v_columns])
    return np.linalg.lstsq(design_matrix, -I_t.ravel())[0].reshape(2, 3)
    # END SOLUTION


coursework.check("affine_motion", affine_motion)

# %% [markdown]
# ### Horn and Schunck (16 marks)
#
# The first variational method (1981) gives each pixel its own vector $w = (u, v)$, and charges for differences between
# pixels that share a side:
#
# $$E = \sum_p (I_x u + I_y v + I_t)^2 + \frac{\alpha}{4} \sum_{p \sim q} \lVert w_p - w_q \rVert^2.$$
#
# Write $\bar u$ for the mean of a pixel's four neighbours, where a missing neighbour counts as the pixel itself. At the
# minimum,
#
# $$I_x (I_x u + I_y v + I_t) + \alpha\, (u - \bar u) = 0,$$
#
# and likewise with $I_y$ and $v$. Solve those two equations for $u$ and $v$ on paper, as though $\bar u$ and $\bar v$
# were known. Then start from zero flow, and apply your solution to all the pixels at once,
# `iteration_count` times.


# %%
def horn_schunck(I_x, I_y, I_t, alpha, iteration_count):
    """Estimate flow, (H, W, 2), from the derivatives `I_x`, `I_y` and `I_t`, (H, W)."""
    # BEGIN SOLUTION
    gradient = np.stack([I_x, I_y], axis=-1)
    denominator = alpha + I_x**2 + I_y**2
    flow_field = np.zeros_like(gradient)
    for _ in range(iteration_count):
        padded = np.pad(flow_field, ((1, 1), (1, 1), (0, 0)), mode="edge")
        neighbour_mean = (
            padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
        ) / 4
        residual = (gradient * neighbour_mean).sum(axis=-1) + I_t
        flow_field = neighbour_mean - gradient * (residual / denominator)[..., None]
    return flow_field
    # END SOLUTION


coursework.check("horn_schunck", horn_schunck)

# %% [markdown]
# ## Experiments
#
# Answer each in a short paragraph, with the numbers or pictures that support it.
#
# ### A. How smooth? (10 marks)

# %%
if coursework.solved("horn_schunck"):
    derivatives = compute_derivatives(rendered.frames[10:12])
    true_flow = rendered.flow[10]
    mask = rendered.masks[10]
    estimates = {
        f"α = {alpha:g}": horn_schunck(*derivatives, alpha, 500)
        for alpha in (1e-5, 1e-3, 1e-1, 10)
    }
    images = {"truth": true_flow} | estimates
    display(show.pictures(images, "Horn and Schunck.", limit=2))
    estimates["nothing moves"] = 0 * true_flow
    regions = [mask, ~mask, None]
    errors = {
        name: [flow.endpoint_error(estimate, true_flow, region) for region in regions]
        for name, estimate in estimates.items()
    }
    display(pd.DataFrame(errors, ["puppet (px)", "background", "all"]).T.round(2))

# %% [markdown]
# Explain what goes wrong at each end of the range. Which $\alpha$ would you choose by each column, and which column
# should you trust?

# %% [markdown] tags=["solution"]
# With a tiny $\alpha$ each pixel obeys its own equation, and has the aperture problem: the figure is speckled (0.64
# px). With a huge one all the vectors are tied together, the still wall outvotes the puppet, and the flow fades (1.22
# px). The puppet's column picks 0.1 (0.24 px), at the price of the widest halo. The other two columns pick 10, which is
# nearly "nothing moves", and that control beats every row on the whole frame. So trust the puppet's column, and read
# the background's beside it. This is one pair of frames, and we chose on the pair that we scored.

# %% [markdown]
# ### B. Drift (10 marks)
#
# This cell chains the true flow, and the estimated flow, and compares where each takes the puppet's pixels.

# %%
if coursework.solved("chain"):
    estimated_flow = flow.estimate(rendered.frames[:26])
    estimated_total = estimated_flow[0]
    true_total = rendered.flow[0]
    errors = []
    for t in range(1, 25):
        error = flow.endpoint_error(estimated_total, true_total, rendered.masks[0])
        errors.append(error)
        estimated_total = chain(estimated_total, estimated_flow[t])
        true_total = chain(true_total, rendered.flow[t])
    figure, axis = show.axes(width=5.5, height=2.6)
    axis.plot(range(1, 25), errors, ".-")
    axis.set(xlabel="frames chained", ylabel="gap (px)", ylim=(0, None))
    display(show.figure(figure, "How far the estimated tracks stray."))
    images = {"true, chained": true_total, "estimated": estimated_total}
    display(show.pictures(images, "25 frames."))

# %% [markdown]
# How would the gap grow if each frame's errors were independent? How does it grow, and why? Is the chained *true* flow
# right everywhere?

# %% [markdown] tags=["solution"]
# Independent errors partly cancel, and would grow as the square root: from about 0.2 px to 1 px in 24 frames. The gap
# reaches 2.3 px, along a nearly straight line. The errors are biased: the estimator blends the outline with the still
# wall in every frame, and a track that has slipped off the body never catches up. The chained true flow is wrong too.
# Wall that the puppet later covers picks up her motion, and makes a ghost ahead of her. Flow has no way to say that a
# point is hidden.

# %% [markdown]
# ### C. Take out the camera (10 marks)

# %%
if coursework.solved("affine_motion", "warp"):
    frames = data.puppets.handheld("jack", 0, 41, shake=4)[10:12]
    y, x = np.indices(frames.shape[1:3])
    points = np.stack([x, y, np.ones_like(x)], axis=-1)  # homogeneous coordinates
    camera_flow = points @ affine_motion(*compute_derivatives(frames)).T
    images = {"as filmed": frames[1], "camera undone": warp(frames[1], camera_flow)}
    residuals = {
        name: np.abs(image - frames[0].astype(float)).mean(axis=-1)
        for name, image in images.items()
    }
    print({name: round(float(np.median(residuals[name])), 2) for name in residuals})
    images = {name: residual / 40 for name, residual in residuals.items()}
    display(show.pictures(images, "Change from the frame before. White is 40 levels."))

# %% [markdown]
# What has been cancelled, and what has not? Give two reasons why the scenery does not stand still. Mend one, and
# measure what you gain.

# %% tags=["solution"]
if coursework.solved("affine_motion", "warp"):
    total_flow = np.zeros_like(camera_flow)
    for _ in range(5):
        aligned_frames = np.stack([frames[0], warp(frames[1], total_flow)])
        derivatives = np.array(compute_derivatives(aligned_frames))
        is_inlier = np.abs(derivatives[2]) <= np.quantile(np.abs(derivatives[2]), 0.9)
        total_flow = total_flow + points @ affine_motion(*(derivatives * is_inlier)).T
        residual = np.abs(warp(frames[1], total_flow) - frames[0]).mean(axis=-1)
        print(np.median(residual).round(2))

# %% [markdown] tags=["solution"]
# The puppet has the strongest edges in the picture and is jumping, so least squares fits partly *her*: the head
# cancels, and the hills get worse. And the equation holds only for about a pixel of motion. Leaving out the tenth of
# the pixels that change most, and repeating after each warp, brings the median change from 2.8 levels to 2.1. It cannot
# reach 0, since each frame has its own grain. Masking the puppet, or RANSAC, would be as good an answer. One pair of
# frames shows the effect, and not its usual size.

# %% [markdown]
# ### D. A test that needs no truth (10 marks)
#
# A perfect estimator would give the same answer on a turned video, but turned. Use `turn` to measure how far each of
# `flow.CLASSICAL` falls short of that. Does this score rank them as their true error does? Could an estimator be
# perfect by it, and useless?

# %% tags=["solution"]
if coursework.solved("turn"):
    frame_pair = rendered.frames[10:12]
    rotated_pair = np.rot90(frame_pair, axes=(1, 2)).copy()
    rows = {}
    for method in flow.CLASSICAL:
        estimate = flow.estimate(frame_pair, method)[0]
        rotated_estimate = flow.estimate(rotated_pair, method)[0]
        rows[method] = {
            "disagreement": flow.endpoint_error(rotated_estimate, turn(estimate)),
            "true error": flow.endpoint_error(estimate, rendered.flow[10]),
        }
    display(pd.DataFrame(rows).T.round(3))

# %% [markdown] tags=["solution"]
# It does not. Farnebäck agrees with itself perfectly, and has about four times the true error of the variational method
# (0.23 px against 0.06), which disagrees by 0.004. The test finds only errors that depend on orientation, and a halo is
# the same all round. "Nothing moves" would score a perfect 0. So disagreement proves a fault, and agreement proves
# nothing.
