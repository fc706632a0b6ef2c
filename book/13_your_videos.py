# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 13. Your own videos
#
# **You have a phone, and a few friends who will wave at it. What can you make by this evening?** Data sets are tidy.
# Your clips will be upright, shaky, of different lengths, and far too few.
#
# By the end of this chapter you will have sorted your clips by how they move, named them from one example each, and
# taught FTGAN to draw them. It takes about 25 minutes to read, and a minute or two to run. It uses both halves of the
# book, but you can follow it without them.
#
# Put your clips in a folder, with a subfolder for each action, and give its path in the next cell. With no folder, the
# chapter films a few puppets with an unsteady hand, and saves them as you would.
#
# ```
# my_videos/
#   groups.csv
#   wave/IMG_0412.MOV
#   wave/IMG_0415.MOV
#   bend/IMG_0413.MOV
# ```
#
# `groups.csv` is optional. It has the columns `file` and `group`, and says who is in each clip, so that no model is
# tested on a person that it was trained on. [Chapter 8](08_discriminators.ipynb) shows what goes wrong without it.

# %%
from collections import Counter
from dataclasses import replace

import numpy as np
from IPython.display import display

from motionbook import (
    coursework,
    data,
    experiments,
    gan,
    primitives,
    settings,
    show,
    video,
)

video_directory = None  # or the path of your videos, such as "/content/my_videos"
# On Colab, runs="drive" stores checkpoints on Google Drive, to survive a disconnect.
book = settings.choose(
    preset=None, dataset=video_directory or "puppets", home=None, runs=None
)

# %% tags=["hide-input"]
video_directory = book.dataset
if video_directory == "puppets":
    video_directory = settings.find_stored_path(book.home / "phone_puppets")
    csv_rows = ["file,group"]
    for action in ("bend", "jack", "pjump", "wave1"):
        for person in (0, 5) if book.preset.name == "ci" else (0, 5, 10, 15):
            path = video_directory / action / f"IMG_{person:04}.mp4"
            if not path.exists():
                video.write(path, data.puppets.handheld(action, person), fps=30)
            csv_rows.append(f"{action}/{path.name},puppet{person:02}")
    groups_path = video_directory / "groups.csv"
    groups_path.touch()
    existing_rows = groups_path.read_text().split()
    groups_path.write_text("\n".join(dict.fromkeys(csv_rows + existing_rows)))
    print("video_directory is not set: using puppets, in phone_puppets under Home.")

# %%
dataset = data.load(video_directory, home=book.home)
videos = data.readable(data.subset(dataset, book.preset.max_videos))
print(f"{dataset}\nUsing {len(videos)} of them.")

# %% tags=["hide-input"]
preview_videos = videos[:: -(-len(videos) // 6)]  # at most 6, evenly spaced
show.play(
    [recording.frames(short_side=128, stop=60) for recording in preview_videos],
    f"The start of some of the clips in {dataset.name}.",
)

# %% [markdown]
# Nothing had to be converted. A clip that the phone stored sideways is turned upright, and large ones are scaled down
# as they are decoded. A file that cannot be read is named above, and left out.
#
# ## Look at the crops first
#
# The networks see a small square. Whatever is not in that square does not exist for them, so look at it *before* you
# spend time on training. The paper squashes the whole frame. For a hand-held camera that goes wrong twice: people are
# distorted, and the flow is mostly your own hand shaking. The `motion` framing cancels the shake, and crops round what
# still moves.

# %%
size = gan.load().config.size  # fine-tuning requires the pretrained model's size
print(data.cost(videos, size))
clips = data.Clips(videos, size)
print(clips)

# %% tags=["hide-input"]
previews = {}
for framing in ("squash", "motion"):
    recordings = [replace(recording, framing=framing) for recording in clips.videos]
    batch = data.Clips(recordings[:: -(-len(recordings) // 6)], size).one_each()
    previews |= {framing: batch.video, f"{framing}: flow": batch.flow}
show.play_rows(previews, "Each clip in both framings, with its flow.", size.fps)

# %% [markdown]
# In a good crop the whole person is in view, the scenery stands still, and the flow is white wherever nothing moves.
# If yours are not like that, no training will mend it. The advice on filming, below, will.
#
# ## Sort them, with no labels
#
# Motion primitives ([chapter 9](09_primitives.ipynb)) need no training run, and work from a handful of clips. The
# *subject* says what may be ignored. `"actions"` takes a mirror image for the same action. Use `"gestures"` if a swipe
# to the left and a swipe to the right mean different things.

# %%
clustering = experiments.sort_videos(videos, primitives.model_for("actions"))
for cluster_number, cluster in enumerate(clustering.clusters, start=1):
    label_counts = Counter(recording.label or recording.name for recording in cluster)
    print(f"Group {cluster_number}:", dict(label_counts))
show.plot_vocabulary(clustering.model, "The commonest primitives in these clips.")

# %% [markdown]
# The names of the subfolders were not used, so the groups above are a fair test. `motionbook primitives my_videos
# --out sorted` writes them as a page of videos.
#
# ## Name them, from one example
#
# Now take the first clip of each subfolder as its only example, and name the clips of everybody else.

# %%
labelled_videos = [recording for recording in videos if recording.label]
first_by_label = {recording.label: recording for recording in labelled_videos[::-1]}
examples = list(first_by_label.values())
train_groups = {recording.group for recording in examples}
queries = [query for query in labelled_videos if query.group not in train_groups]
if len(examples) > 1 and queries:
    predictions = primitives.Recogniser().fit(examples).predict(queries)
    correct_count = (predictions == [query.label for query in queries]).sum()
    print(f"{correct_count} of {len(queries)} correct, with {len(examples)} classes.")
    for query, predicted_label in zip(queries, predictions, strict=True):
        if predicted_label != query.label:
            print(f"{query.name} was misclassified as {predicted_label}")
else:
    print("This requires labels: one subdirectory per action, each with two people.")

# %% [markdown]
# Expect trouble where only part of the body moves. The box closes in on whatever moves, so one arm and a bending back
# can look alike in it. From a terminal, this step is
# `motionbook recognise my_examples new_clip.mov`.
#
# ## Teach FTGAN your clips
#
# A GAN that starts from noise spends its first minutes learning that people have outlines and that scenery
# keeps still. The shipped weights know that already, if only of puppets. So we **fine-tune**: we start from them, and
# train on.

# %%
stages = ("flow", "texture", "joint")
steps = {stage: max(1, book.preset.steps[stage] // 8) for stage in stages}
run_name = f"{book.get_run_directory(dataset).name}-fine-tuned"
run_directory = settings.find_stored_path(book.runs / run_name)
run = gan.train(
    videos, run_directory, start="shipped", steps=steps, callback=show.Monitor()
)

# %% tags=["hide-input"]
samples = run.sample(6, seed=0).video
show.play_rows(
    {
        "shipped weights": gan.load().sample(6, seed=0).video,
        "fine-tuned": samples,
        "nearest training clip": experiments.find_nearest_clips(samples, clips),
    },
    f"The first six samples of seed 0, uncurated, before and after training on {dataset.name}.",
    size.fps,
)

# %% [markdown]
# Always look at that last row. With so few clips, the easiest way to fool the discriminator is to copy them, and a
# copy can look like a triumph. If your samples are still rough, raise `steps` and run the cell again: it carries on
# from where it stopped. The command is
#
# ```
# motionbook train my_videos --out my_run --from shipped
# ```
#
# ## New looks for your own motion
#
# TextureGAN will paint any flow, not only FlowGAN's. Give it yours, with different noise each time, and other people
# make your move.

# %%
source_clip = clips.from_videos(np.array([len(clips.videos) // 3]), augment=False)
generated_clips = run.paint(source_clip.flow.repeat(4, axis=0), seed=0).video
show.play(
    {"your clip": source_clip.video[0], "its flow": source_clip.flow[0]}
    | {f"sample {index + 1}": clip for index, clip in enumerate(generated_clips)},
    "Four samples of the fine-tuned run from one clip's flow (seed 0).",
    size.fps,
)

# %% [markdown]
# For any one video, with a run of yours or with none, the command is
#
# ```
# motionbook sample my_run --flow-from me.mov --out others.mp4
# ```
#
# ## What twenty real clips give
#
# We tried this on a subset of Weizmann that is cropped round each person. Five people do four actions, and four others
# are held out. One run started from noise and one from the shipped weights, and each had 14 minutes of one core. We may
# not publish the frames, so here are the scores of [chapter 7](07_evaluation.ipynb). Lower MMDs are better.

# %% tags=["hide-input"]
recorded_scores = experiments.load_record("own_videos")["results"]["scores"]
experiments.score_table(
    recorded_scores, "motion_mmd", "appearance_mmd", "nearest_training_clip"
)

# %% [markdown]
# Both runs come a long way from the shipped puppets, and draw people who can be seen to wave and bend. Both nearly lose
# the jumping jacks. But **fine-tuning did not win**: with one run of each, the MMDs cannot tell them apart, and the
# first ten samples from scratch were the cleaner. Puppets are a poor likeness of real people, and a quarter of an hour
# is enough to learn twenty clips from nothing. If you have that long, try both.
#
# Now read the last column. A new person lies about 16 grey levels from the nearest training clip, and the samples lie
# much nearer. The run from scratch, above all, mostly redraws the people that it was shown. Twenty clips buy you your
# own cast, moving, and not new people.
#
# ## Where it fails, and how to film
#
# Cancelling the shake assumes that most of the picture is scenery, and that it all slides together. Here is a camera
# that shakes four times as hard as before.

# %% tags=["hide-input"]
shaky_frames = data.puppets.handheld("wave1", 0, frame_count=41, shake=16)
shaky_recording = data.Recording.from_array(shaky_frames, fps=30)
cropped_clip = data.Clips([replace(shaky_recording, home=book.home)], size).one_each()
show.play(
    {"the crop": cropped_clip.video[0], "its flow": cropped_clip.flow[0]},
    "A shake of 16 pixels, with the roll that goes with it. The background is no longer static.",
    size.fps,
)

# %% [markdown]
# | Do | Because |
# |---|---|
# | Rest the phone on something | a pan is cancelled, but roll, zoom and walking with the camera are not |
# | Keep the whole body in view, with room round it | the crop is a square, and needs slack to steady it |
# | Have one person moving | the crop and the primitives go to whatever moves |
# | Film at least two seconds, and trim the ends | a clip takes 1.4 s, and reaching for the phone is an action too |
# | Use good light, and clothes with a pattern | flow needs texture, and blur and grain spoil it |
# | Film every action in every place | or the place gives the action away |
# | Prefer many people to many takes | a second take of one person teaches little |
#
# Ask before you film anybody. A run that is trained on a few clips can redraw them, so treat its weights as you would
# the clips themselves.
#
# ## Exercises
#
# **1. Implement.** Cancel a camera's shake in flow. Assume that the camera only slides, and that most of each frame is
# scenery.


# %%
def steady(flow_fields):
    """Return `flow_fields` (T, H, W, 2) with the camera's translation removed."""
    raise NotImplementedError


coursework.check("steady", steady)

# %% [markdown]
# <details><summary>Hint</summary>
#
# In one frame, nearly all the vectors are the same. Which summary finds that vector, whatever the others do?
#
# </details>
#
# <details><summary>Solution</summary>
#
# Subtract each frame's median vector. The `motion` framing does this too, but first checks that it helps: against a
# blank wall, the median may be the actor's.
#
# ```python
# def steady(flow_fields):
#     return flow_fields - np.median(flow_fields, axis=(1, 2), keepdims=True)
#
#
# shaky_flow = previews["squash: flow"][0]
# panels = {"original": shaky_flow, "stabilised": steady(shaky_flow)}
# show.play(panels, "One clip.", size.fps)
# ```
#
# </details>
#
# **2. Predict, then run.** `run.look_of(frames)` gives the noise that imitates a frame. Paint one clip's motion with
# the look of another. Which carries over better, the person or the scenery?

# %%
prediction = ""  # write yours here, and the cell will run
if prediction:
    pair = clips.from_videos(np.array([0, -1]), augment=False)
    appearance_latent = run.look_of(pair.video[1:, 0])
    (generated_clip,) = run.paint(pair.flow[:1], z=appearance_latent).video
    panels = {
        "motion source": pair.video[0],
        "appearance source": pair.video[1],
        "generated": generated_clip,
    }
    display(show.play(panels, "Motion and appearance transfer.", size.fps))

# %% [markdown]
# <details><summary>Hint</summary>
#
# The encoder was trained to shrink an error that is averaged over pixels.
#
# </details>
#
# <details><summary>Solution</summary>
#
# The scenery. The person covers few pixels, so describing them well earns the encoder little.
#
# </details>
#
# **3. Open.** You film all your waves in the kitchen and all your jumps in the garden, and a classifier gets every one
# right. What have you shown? Plan the fewest extra clips that would settle it.
#
# <details><summary>Hint</summary>
#
# Name every difference between the two sets of clips, besides the action.
#
# </details>
#
# <details><summary>Solution</summary>
#
# That it can tell a kitchen from a garden, at least. Even a method that sees only flow can be helped by a swaying tree,
# or by how you held the phone that day. Film a few waves in the garden and jumps in the kitchen, and test on those
# alone.
#
# </details>
#
# ## Sources and further reading
#
# - Y. Wang et al., *Transferring GANs: Generating Images from Limited Data*, 2018.
# - [Data sets](reference/datasets.md), for the formats that are read, `groups.csv`, and the limits.
