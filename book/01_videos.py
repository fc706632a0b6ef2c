# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 1. Videos and data sets
#
# **How does a video become something that a network can learn from?** Videos come in every length, shape and frame
# rate, and a network wants thousands of small blocks of numbers, all alike. Each step between the two can quietly
# spoil an experiment.
#
# By the end of this chapter you will be able to read a video as an array and see time in it, split a data set without
# cheating, and cut training clips as the FTGAN paper does. It takes about 20 minutes to read, and under one to run.

# %% tags=["hide-input"]
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from IPython.display import display
from sklearn.metrics import pairwise_distances

from motionbook import coursework, data, experiments, settings, show, video

dataset = "puppets"  # or the path of a directory of your own videos
# dataset = data.download("weizmann")  # uncomment to download and use real video
book = settings.choose(preset=None, dataset=dataset, home=None)
videos = data.load(book.dataset, home=book.home)

# %% tags=["hide-input"]
puppets = data.load("puppets", home=book.home)
ground_truth = {recording.label: recording.truth() for recording in puppets[:110:11]}
action_frames = {action: truth.frames for action, truth in ground_truth.items()}
show.play(
    action_frames,
    "The ten actions of the puppets, this book's built-in data.",
    columns=5,
)

# %% [markdown]
# ## A video is an array
#
# A picture is a grid of pixels, each with a red, a green and a blue value from 0 to 255. A video is a stack of
# pictures, called *frames*. So it is an array with four axes: time, height, width and colour, or `(T, H, W, 3)`.
# Row 0 is at the *top*, which means that $y$ grows downward. That will matter when we give motion a sign.
#
# Let us write the walking puppet to a file, and read it back.

# %%
walk_frames = action_frames["walk"]
with tempfile.TemporaryDirectory() as temporary_directory:
    path = Path(temporary_directory) / "walk.mp4"
    video.write(path, walk_frames, fps=25)
    frames = video.read(path)
    file_size = path.stat().st_size

compression_error = np.abs(frames - walk_frames.astype(int)).mean()
print(f"shape {frames.shape}, dtype {frames.dtype}")
print(f"{frames.nbytes / 1e3:.0f} kB in memory, {file_size / 1e3:.0f} kB on disk")
print(f"mean absolute compression error: {compression_error:.1f} of 255")

# %% [markdown]
# The file is far smaller than the array, and almost nothing was lost. The encoder manages it by storing one frame, and
# then mostly *how its pieces move*. A video is a few pictures and a lot of motion: the idea behind this whole book is
# already at work in every MP4.
#
# ## Seeing time
#
# Fix the time, and the array gives you a frame. Nothing stops you from fixing a *row* instead. That gives a picture
# with $x$ across and time running down. We take the row at the height of the puppet's shins.

# %%
row_index = 100
marked_frame = walk_frames[24].copy()
marked_frame[row_index] = (255, 0, 0)
time_slice = walk_frames[:, row_index]  # (T, W, 3)
time_slice = time_slice.repeat(3, axis=0)[:128]  # 3 pixel rows per frame
show.pictures(
    {
        "one frame, with the row in red": marked_frame,
        "that row: x across, time down": time_slice,
    },
    "A slice through the walking puppet. The two legs plait around each other.",
)

# %% [markdown]
# Whatever stands still draws a vertical stripe. Whatever moves draws a slanted one, and the slant *is* its speed.
# Each leg takes turns: nearly vertical while its foot is planted, then sharply slanted as it swings. Measuring motion
# means measuring such slants, which is the work of the next chapter.
#
# A cheaper way to find motion is to subtract each frame from the next.

# %%
float_frames = walk_frames.astype(float)  # uint8 would wrap around below zero
differences = np.abs(np.diff(float_frames, axis=0)).mean(axis=-1)  # (T-1, H, W)
show.play(
    {
        "video": walk_frames[:-1],
        "frame difference": differences / 80,
        "true mask": ground_truth["walk"].masks[:-1],
    },
    "Frame differences on a puppet. White is a change of 80 levels or more.",
)

# %% [markdown]
# The difference lights up edges and patterns, and misses the inside of the plain trousers: dark cloth replaced by dark
# cloth is no change. It also says nothing about direction. Keep both faults in mind for chapter 2.
#
# The third panel is something that no camera gives. We draw the puppets ourselves, from rigid parts, so we know
# exactly which pixels belong to the figure and where each one goes. That lets us *score* methods, where on real video
# we could only look. The price is that puppets are easier than people: no shadows, no blur, no noise.
#
# ## A data set
#
# `data.load` gives a list of *recordings*. A recording knows its name, its class *label* and its *group*, and decodes
# nothing until you ask. This is the set that the first cell chose.

# %%
print(videos)
for recording in videos[:3]:
    print(f"  {recording.name}: label {recording.label}, group {recording.group}")

# %% [markdown]
# The group is the person, or the scene. It exists for one reason. To learn whether a model *generalises*, we train it
# on some videos and test it on others, and "others" has to mean other people.
#
# ### The wrong split, and the right one
#
# Here is a classifier that knows nothing about motion. It shrinks a single frame to a thumbnail, finds the most
# similar training thumbnail, and copies its label. We give it six frames from each puppet video, deal the frames
# into twelve *folds*, and test each fold on the other eleven.

# %%
thumbnails = np.concatenate([puppet.frames(short_side=32)[::9] for puppet in puppets])
labels = np.repeat([puppet.label for puppet in puppets], 6)
groups = np.repeat([puppet.group for puppet in puppets], 6)
distances = pairwise_distances(thumbnails.reshape(len(thumbnails), -1) / 255)


def compute_accuracy(folds):
    """Return the nearest-neighbour accuracy per person, across `folds` (N,)."""
    is_other_fold = folds[:, None] != folds  # (N, N)
    nearest_indices = np.where(is_other_fold, distances, np.inf).argmin(axis=1)
    is_correct = labels[nearest_indices] == labels
    accuracies = [is_correct[groups == group].mean() for group in np.unique(groups)]
    return {"accuracy (%)": 100 * np.array(accuracies)}


random_folds = np.random.default_rng(0).integers(12, size=len(labels))
scores = {
    "frames split at random": compute_accuracy(random_folds),
    "split by person": compute_accuracy(groups),
}
experiments.table(scores, digits=0)

# %% [markdown]
# Brackets in this book hold a 95 % interval, here from resampling the twelve people. Guessing would score 10 %.
#
# Split at random, the classifier looks good. But it has a shortcut: a test frame can find another frame *of the same
# video*, with the same shirt and the same wall. Split by person, the shortcut is gone, and much of the score goes with
# it. Only the second row says anything about a new person. `data.split` always keeps a group on one side.

# %%
train_videos, test_videos = data.split(videos)
test_groups = sorted({recording.group for recording in test_videos})
print(f"{len(train_videos)} training videos, and {len(test_videos)} test videos")
print("held out:", ", ".join(test_groups[:8]))

# %% [markdown]
# ## From videos to clips
#
# A network takes a *clip*: a fixed number of square frames. The paper makes one in four moves.
#
# 1. **Resize** every frame to 76×76.
# 2. **Cut** 32 consecutive frames, from a random start.
# 3. **Crop** a random 64×64 square, the same in every frame.
# 4. **Flip** the clip from left to right, half of the time.
#
# The random moves are *augmentation*: one video yields thousands of slightly different clips, which makes it harder
# for a network to learn them by heart. Smaller presets keep the proportions. `laptop` has half the side, and takes
# every second frame, so that its 16 frames last as long as the paper's 32.

# %%
size = book.preset.size
clips = data.Clips(train_videos, size)
print(clips)
batch = clips.batch(8, seed=0)
print("video", batch.video.shape, "and flow", batch.flow.shape)
show.play_rows(
    {"clips": batch.video, "their flow": batch.flow},
    f"A batch from {videos.name} (seed 0).",
    size.fps,
)

# %% [markdown]
# This is all that the networks will ever see, so it is worth a long look. If you cannot tell what is happening in
# these clips, neither can they.
#
# Each clip comes with its optical flow. Flow is slow to estimate, so `Clips` computes it once, on all your cores, and
# keeps it on disk under a hash of the video and the settings. $T$ fields of flow need $T + 1$ frames. A video with
# fewer is dropped, and the printed line counts it.
#
# ## Where it fails
#
# Resizing a whole frame to a square is fine when the actor fills it. Now stand the same puppet at one end of a wide
# scene, as a phone on a tripod might see it.

# %%
jack = ground_truth["jack"]
rng = np.random.default_rng(0)
background = data.puppets.scenery.render_background("planks", 160, rng)
wide_frames = np.tile(background, (49, 1, 2, 1)).astype(np.uint8)  # (49, 160, 320, 3)
wide_frames[:, 28:156, 184:312][jack.masks] = jack.frames[jack.masks]

recording = replace(data.Recording.from_array(wide_frames), home=book.home)
images = {"the video": wide_frames[0]}
for framing in ("squash", "motion"):
    batch = data.Clips([replace(recording, framing=framing)], size).one_each()
    images[f'framing="{framing}"'] = batch.video[0, 0]
show.pictures(
    images, "A wide video of a puppet, and a frame of a clip under each framing."
)

# %% [markdown]
# The paper's framing, `squash`, leaves a figure a few pixels wide. The `motion` framing keeps the proportions,
# steadies the camera, and crops around whatever moves. It is the default for folders of your own videos. It cannot
# choose between two moving things: a passing car widens the crop just as a waving arm does.
#
# ## The paper, and this book
#
# | | The paper | Here |
# |---|---|---|
# | Data | Penn Action (real) and SURREAL (rendered) | puppets (rendered), Weizmann (real), or your own |
# | Clips | 32×64×64 | the same under `colab` and `full`; 16×32×32 under `laptop` |
# | Framing | the whole frame, squashed | the same for puppets; around the motion for the rest |
# | Short videos | removed | removed, and counted |
#
# ## Exercises
#
# **1. Implement.** Recover the empty scene behind a passer-by, with one NumPy call. Write your answer in the cell and
# run it: `coursework.check` tries it on made-up videos, and says what is wrong. For which actions will it fail?


# %%
def empty_scene(frames):
    """Estimate the static background (H, W, 3) of `frames` (T, H, W, 3)."""
    raise NotImplementedError


coursework.check("empty_scene", empty_scene)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Follow one pixel through time. Most of its values are the wall's, and a few are far off.
#
# </details>
#
# <details><summary>Solution</summary>
#
# Take each pixel's median over time. It fails wherever the puppet covers a pixel for over half of the video, so a
# waving puppet keeps its body and loses its arms.
#
# ```python
# def empty_scene(frames):
#     return np.median(frames, axis=0).astype(np.uint8)
#
#
# backgrounds = {name: empty_scene(action_frames[name]) for name in ("walk", "wave2")}
# show.pictures(backgrounds, "The median frame.")
# ```
#
# </details>
#
# **2. Predict, then run.** What does the time slice of `action_frames["pjump"]`, who jumps on the spot, look like if
# you fix a *column* through the body instead of a row?

# %%
prediction = ""  # write yours here, and the cell will run
if prediction:
    jump_frames = action_frames["pjump"]
    column_index = jump_frames.std(axis=0).sum(axis=(0, 2)).argmax()  # most variable
    image = jump_frames[:, :, column_index].swapaxes(0, 1).repeat(3, axis=1)
    display(show.pictures({"time across, y down": image}, "A column through time."))

# %% [markdown]
# <details><summary>Hint</summary>
#
# Think of the top of the head as a pen, and of time as paper that is pulled past it.
#
# </details>
#
# <details><summary>Solution</summary>
#
# A stack of waves, one for each band of colour in the body, with one crest for each jump.
#
# </details>
#
# **3. Open.** Flipping from left to right is a safe augmentation for these actions. Which others would you allow:
# playing a clip backward, turning it upside down, changing its colours? Find a data set for which even the flip is
# unsafe.
#
# <details><summary>Hint</summary>
#
# A generator learns to make whatever it is shown.
#
# </details>
#
# <details><summary>Solution</summary>
#
# An augmentation is safe if its result could have been in the data. Waving backward is still waving, but reversed
# walking would teach a generator to make people who walk backward, and nobody here stands on the ceiling. A change of
# colour suits shirts, and not skies. The flip is unsafe for sign language, or for any scene with writing in it.
#
# </details>
#
# ## Sources and further reading
#
# - Ohnishi et al. (2018), "Dataset and Settings", for the resize, crop and flip.
# - The ten actions are those of the Weizmann set: L. Gorelick, M. Blank, E. Shechtman, M. Irani and R. Basri, *Actions
#   as Space-Time Shapes*, IEEE TPAMI, 2007.
