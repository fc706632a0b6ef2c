# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 9. Discovering motion primitives
#
# **Can a program find the words that movement is made of, with nobody to name them?** You would describe a wave as
# "the arm goes up, the arm comes down", and having said so once, you would know it anywhere. Yang, Saleemi and Shah
# call such a piece a **motion primitive**, and find a whole vocabulary of them by clustering optical flow.
#
# By the end of this chapter you will be able to follow one video through each step, from pixels to a string of
# primitives, and say what each threshold does when it is wrong. It builds on the flow of
# [chapter 2](02_optical_flow.ipynb), and needs no network and no GPU. It takes about 40 minutes to read, and under a
# minute to run.

# %% tags=["hide-input"]
from dataclasses import replace

import numpy as np
import pandas as pd
from IPython.display import display

from motionbook import coursework, data, experiments, primitives, settings, show

dataset = "puppets"  # or the path of a directory of your own videos
# dataset = data.download("weizmann")  # uncomment to download and use real video
book = settings.choose(preset=None, dataset=dataset, home=None)
all_videos = data.load(book.dataset, home=book.home)
videos = data.readable(data.subset(all_videos, book.preset.max_videos))
subject = primitives.get_subject(all_videos.name)
print(f"Using {len(videos)} of {len(all_videos)} videos.")


def make_puppet_video(action, person):
    source = data.puppets.Performance(action, person)
    return data.Recording(f"{action} {person}", source, action, home=book.home)


# %% tags=["hide-input"]
wave_videos = [
    make_puppet_video(action, person)
    for action in ("wave1", "wave2")
    for person in range(4)
]
model = primitives.MotionPrimitives(centre=False).fit(wave_videos)
test_video = make_puppet_video("wave2", 7)
show.play_timeline(
    test_video,
    model,
    "A puppet, described by primitives that were found in eight videos of other "
    "puppets.",
)

# %% [markdown]
# Nobody told the program that there are arms, that there are two, or that they go up and down. Even the words beside
# the bars are read off the numbers. Here is the road that we will take to get there.

# %% tags=["hide-input"]
show.draw_discovery_pipeline()

# %% [markdown]
# Each step makes many small things into a few larger ones. We build two forms of the method side by side. The `paper`
# recipe follows the authors' description, and `tuned` is our improvement on it. The steps are shown on puppets, and a
# later section runs them on your data.
#
# ## 1. Find the actor
#
# A primitive says *where* something moves: "upper left, moving up". Upper left of what? If it were of the frame, then
# the same wave one step to the side would be a different primitive. So we first put a box round the actor, and measure
# places in the box.
#
# The paper finds the actor in the cheapest way there is. Subtract one frame from the next: whatever changed much is the
# *motion blob*.

# %%
sidestep_video = make_puppet_video("side", 2)
grey_frames, _ = primitives.read_grey_frames(sidestep_video)
blobs = primitives.motion_blobs(grey_frames, primitives.camera_motion(grey_frames))
raw_box = primitives.follow(blobs, smoothing=0)
smoothed_box = primitives.follow(blobs, smoothing=12)  # frames
show.play(
    {
        "the motion blob": show.draw_boxes(blobs, raw_box),
        "a box on each blob": show.draw_boxes(grey_frames, raw_box),
        "the box, smoothed": show.draw_boxes(grey_frames, smoothed_box),
    },
    "Centring a puppet that steps sideways, at half speed.",
    fps=12.5,
)

# %% [markdown]
# The raw box twitches, because the blob is whichever part moves *now*. Both recipes therefore smooth its path over
# about half a second.
#
# ### When the camera moves
#
# A hand-held camera changes every pixel, and the blob becomes the whole frame. `camera_motion` tracks a grid of points
# and finds the shift, turn and zoom that most of them agree on. (The method is RANSAC: fit to a few points drawn at
# random, and keep the fit that the most others support.) We undo that motion before we subtract.

# %%
x_offsets, y_offsets = np.random.default_rng(0).integers(0, 5, (2, len(grey_frames)))
jittered_frames = np.stack(
    [
        frame[y : y + 115, x : x + 115]
        for frame, x, y in zip(grey_frames, x_offsets, y_offsets, strict=True)
    ]
)
camera_transforms = primitives.camera_motion(jittered_frames)
identity_transforms = np.tile(np.eye(3), (len(camera_transforms), 1, 1))
raw_blobs = primitives.motion_blobs(jittered_frames, identity_transforms)
stabilised_blobs = primitives.motion_blobs(jittered_frames, camera_transforms)
show.pictures(
    {
        "a shaky camera": jittered_frames[10],
        "blob, shake ignored": raw_blobs[10],
        "blob, shake undone": stabilised_blobs[10],
    },
    "The same video, with each frame shifted at random by up to four pixels.",
)

# %% [markdown]
# ## 2. Measure flow, and drop the noise
#
# Now estimate flow inside the box. Most of it is the wall, where the true flow is zero and the estimate is noise. The
# paper uses Lucas-Kanade, and drops every vector below a fixed speed.
#
# One fixed speed cannot suit both a sprint and a nod. And an estimator smears a limb's motion onto the wall beside it,
# at full speed. So `tuned` uses DIS, and keeps a vector only if it is fast *for this moment of this video*, and if it
# has **evidence**: following it must make the two frames agree better than standing still does.

# %%
show.source(primitives.moving)

# %%
paper_recipe = primitives.RECIPES["paper"]
tuned_recipe = primitives.RECIPES["tuned"]
rows = {}
for recipe in (paper_recipe, tuned_recipe):
    actor_flow = primitives.measure(sidestep_video, recipe)
    pixel_flow = actor_flow.flow * recipe.pixels / primitives.FPS  # pixels per frame
    is_moving = primitives.moving(actor_flow, recipe)
    rows["the box"] = actor_flow.crops[:22]
    rows[recipe.flow] = pixel_flow
    rows[f"{recipe.name} keeps"] = pixel_flow * is_moving[..., None]
show.plot_frames(rows, "Flow in the box, before and after each recipe's threshold.")

# %% [markdown]
# This flow is measured against the scenery, so the whole body has the colour of its travel. The paper's box carries the
# flow along with it, which takes the travel out, and the `paper` recipe subtracts it next. `tuned` keeps it: how fast
# someone crosses the scene is much of the difference between walking and running.
#
# Try the two tests of `tuned`. With both at zero you keep the halo. Raise either too far, and the body goes.

# %%
sidestep_flow = primitives.measure(sidestep_video, tuned_recipe)


def render_thresholded_flow(relative_speed_threshold, min_photometric_gain):
    recipe = replace(
        tuned_recipe,
        relative_speed_threshold=relative_speed_threshold,
        min_photometric_gain=min_photometric_gain,
    )
    flow_field = sidestep_flow.flow[12] * recipe.pixels / primitives.FPS
    is_moving = primitives.moving(sidestep_flow, recipe)[12, ..., None]
    images = {
        "the box": sidestep_flow.crops[12],
        "all the flow": flow_field,
        "kept": flow_field * is_moving,
    }
    caption = f"{is_moving.mean():.0%} of this frame's vectors are kept."
    return show.render_images(images, caption)


speed_fractions = [tenths / 10 for tenths in range(11)]
gains = [0, 0.5, 1, 2, 3, 5, 8, 12]  # grey levels
show.show_sliders(
    render_thresholded_flow,
    show.Slider(
        "share of top speed", speed_fractions, tuned_recipe.relative_speed_threshold
    ),
    show.Slider("evidence (levels)", gains, tuned_recipe.min_photometric_gain),
)

# %% [markdown]
# ## 3. Components
#
# Each vector that is left is a point in four dimensions: its place $(x, y)$ and its velocity $(u, v)$. Points that lie
# close together in all four are near each other *and* move alike, so they probably belong to one part of the body.
#
# But how close is "close", when $x$ is a length and $u$ is a speed? We must choose a rate of exchange. The paper's form
# multiplies velocity by a constant. Ours first takes the cube root of the speed, so that the direction of a movement
# counts for more than its pace, which varies from person to person.

# %%
show.source(primitives.rescale)

# %% [markdown]
# Cut the video into stretches of three frames. This paper calls them *clips*, though they are far shorter than a GAN's,
# and so do chapters 9 to 11. Run *k-means* on each clip's points: it finds $K = 50$ centres, such that each is the mean
# of the points that are nearest to it. Then describe each cluster by a Gaussian: a weight $w$, a mean $\mu$ and a 4×4
# covariance $\Sigma$. These are the **components**. $K$ is far more than the number of limbs, on purpose. Small pieces
# can be joined later, but a piece that spans two limbs can never be parted.

# %%
show.source(primitives.fit_clip_components)

# %%
two_hand_video = wave_videos[4]
actor_flow = primitives.measure(two_hand_video, tuned_recipe, centre=False)
points = primitives.find_points(actor_flow, tuned_recipe)
clip_mixtures = primitives.find_components(points, tuned_recipe)
clip_index = 2
show.plot_clip_components(
    actor_flow, points.by_clip()[clip_index], clip_mixtures, clip_index, tuned_recipe
)

# %% [markdown]
# ## 4. Instances
#
# A raised arm lasts many clips. To follow it, link each component to those of the next clip that carry on from it.
# Plain distance is a poor judge of that: a fast arm makes wide components that take large steps, and a slow one makes
# narrow components that take small ones. The **Mahalanobis distance** measures the step in the component's own
# standard deviations:
#
# $$d^2(p;\, \mu, \Sigma) = (p - \mu)^\top \Sigma^{-1} (p - \mu).$$

# %%
show.source(primitives.compute_component_distances)

# %% [markdown]
# Draw an edge wherever this is below a threshold, `link_threshold`. The edges make a graph, and each connected piece of
# that graph is an **instance**: one occurrence of one movement.

# %%
edges = primitives.graph(clip_mixtures, tuned_recipe.link_threshold)
motion = primitives.find_instances(clip_mixtures, tuned_recipe.link_threshold)
print(
    f"{points.point_counts.sum():,} points, {len(motion.clip_indices)} components, "
    f"{motion.instance_count} instances"
)
show.plot_component_graph(
    motion, edges, "A two-handed wave. A grey line is a component's strongest edge."
)

# %% [markdown]
# The two arms stay apart because they are far from each other in $x$. More surprising is that a chain breaks each time
# an arm turns round, though the arm is in the same place. Its *velocity* has jumped to the other side of the origin,
# and in four dimensions that is a long way. Nothing else cuts the video in time.
#
# ## 5. Primitives
#
# An instance is a weighted set of Gaussians, a *mixture*, and so a probability distribution over $(x, y, u, v)$. Two
# instances are the same movement if their distributions are alike. The usual measure is the **Kullback-Leibler
# divergence**: draw points from $f$, and see how much less likely $g$ finds them than $f$ does.
#
# $$\mathrm{KL}(f \,\Vert\, g) = \mathbb{E}_{p \sim f} \left[ \log f(p) - \log g(p) \right]$$
#
# For two single Gaussians $a$ and $b$ in four dimensions, it is a Mahalanobis distance between the means, plus terms
# that compare the shapes:
#
# $$\mathrm{KL}(a \,\Vert\, b) = \tfrac12 \Big[ d^2(\mu_a;\, \mu_b, \Sigma_b) +
# \operatorname{tr}(\Sigma_b^{-1} \Sigma_a) - 4 + \log \tfrac{\det \Sigma_b}{\det \Sigma_a} \Big].$$
#
# For mixtures there is no formula. We could sample, but there are hundreds of thousands of pairs to compare. Hershey
# and Olsen's approximation lets each Gaussian of $f$ look for its nearest match in $g$, softly, and sets that against
# its nearest match at home:
#
# $$\mathrm{KL}(f \,\Vert\, g) \approx \sum_{a \in f} w_a \log
# \frac{\sum_{a' \in f} w_{a'}\, e^{-\mathrm{KL}(a \Vert a')}}{\sum_{b \in g} w_b\, e^{-\mathrm{KL}(a \Vert b)}}.$$
#
# Here are the divergences between our video's first few instances.

# %%
instances = [motion.get_instance(index) for index in range(motion.instance_count)][:8]
descriptions = [
    primitives.describe_primitive(instance, tuned_recipe) for instance in instances
]
kl_matrix = primitives.mixtures.compute_kl_matrix(instances)
pd.DataFrame(kl_matrix, descriptions).round().astype(int)

# %% [markdown]
# Each row is small in the columns that repeat its movement, and large elsewhere. The table is not symmetric: half of a
# stroke fits well inside the whole stroke, but not the other way round. For merging we add the two directions, and take
# a logarithm to tame the large values.
#
# Now gather the instances of many videos, and keep merging the two nearest groups until none are nearer than a second
# threshold, `merge_threshold`. Each group that is left is a **primitive**, so their number is found, not given. Much
# depends on what "nearest" means for two groups. *Single linkage* takes their nearest members, which is the same as
# thresholding a graph, as we did for instances. *Average linkage* takes the mean over all their members.

# %%
other_videos = [
    make_puppet_video(action, person)
    for action in ("jack", "bend", "pjump", "side")
    for person in (0, 1)
]
rng = np.random.default_rng(0)
pooled_instances = [
    primitives.vocabulary.summarise_instance(video_motion.get_instance(index), 1, rng)
    for video_motion in model.extract_instances(wave_videos + other_videos)
    for index in range(video_motion.instance_count)
]
linkage_matrices = {}
for linkage in ("single", "average"):
    matrix = primitives.vocabulary.compute_linkage_matrix(pooled_instances, linkage)
    linkage_matrices[f"{linkage} linkage"] = matrix
show.plot_dendrograms(
    linkage_matrices,
    tuned_recipe.merge_threshold,
    "Instances of six actions. A colour is a group below the cut.",
)

# %% [markdown]
# Single linkage *chains*: one instance that lies between two groups joins them, and the more videos there are, the
# likelier such a bridge is. Chaining was what we wanted along an arm's path. Here it is a fault, so both recipes use
# the average.
#
# `MotionPrimitives` runs all five steps. To draw a primitive, ask at each pixel which velocity it expects there.

# %%
model = primitives.MotionPrimitives(centre=False).fit(wave_videos)
show.plot_vocabulary(
    model, "All the primitives of eight puppets' one- and two-handed waves."
)

# %% [markdown]
# Each arm, up and down. There is no primitive for "both arms", and none is needed: a one-handed wave uses two of the
# four. This **sharing** is why one example of a new action can be enough. Its parts have been seen before.

# %%
histograms = model.transform(wave_videos)
pd.DataFrame(histograms, [video.name for video in wave_videos]).round(2)

# %% [markdown]
# Four is not a fact about waving, but about `merge_threshold`. A low one keeps each person's way of waving apart, and a
# high one merges different strokes.


# %%
def render_vocabulary(merge_threshold):
    recipe = replace(tuned_recipe, merge_threshold=merge_threshold)
    refitted_model = primitives.MotionPrimitives(recipe, centre=False).fit(wave_videos)
    primitive_count = refitted_model.n_primitives_
    caption = f"The commonest of {primitive_count} primitive(s) in the same waves."
    return show.plot_vocabulary(refitted_model, caption, max_count=6)


merge_slider = show.Slider(
    "merge_threshold",
    [0.3, 0.5, 0.8, 1.2, 1.6, 2.1, 2.6, 3.2, 4, 5, 6],
    initial=tuned_recipe.merge_threshold,
    prerender_count=5,
)
show.show_sliders(render_vocabulary, merge_slider)

# %% [markdown]
# ## 6. Reading a new video
#
# A new video goes through steps 1 to 4. Then each of its instances $f$ gets the label of the primitive $g$ with the
# least $\mathrm{KL}(f \,\Vert\, g)$. Only the denominator of the approximation depends on $g$, so that is all we need.

# %%
show.source(primitives.vocabulary.label)

# %%
(test_motion,) = model.extract_instances([test_video])
show.plot_instance_labels(
    primitives.measure(test_video, tuned_recipe, centre=False),
    test_motion,
    model,
    "The puppet from the top of the page: its six largest instances, and their labels.",
)

# %% [markdown]
# Primitives that are under way together make a set, and the video becomes a string of sets. Hundreds of thousands of
# pixels have come down to this:

# %%
print(*model.describe([test_video])[0])

# %% [markdown]
# ## Your data

# %%
dataset_model = primitives.model_for(subject).fit(videos)
show.plot_vocabulary(
    dataset_model,
    f"The commonest of {dataset_model.n_primitives_} primitives in {len(videos)} "
    f"videos of {all_videos.name}: tuned recipe, seed 0.",
)

# %%
example_video = videos[min(1, len(videos) - 1)]
caption = f"{example_video.name}, in the vocabulary above."
show.play_timeline(example_video, dataset_model, caption)

# %% [markdown]
# ## Where it fails
#
# **Instances hang on one threshold.** Too small a `link_threshold` shatters a stroke into crumbs. Too large a one joins
# the way up to the way down, or an arm to the body. The paper says that $K$ is not crucial. See which of the two
# matters.


# %%
def render_component_graph(k, link_threshold):
    mixtures = primitives.find_components(points, replace(tuned_recipe, components=k))
    edges = primitives.graph(mixtures, link_threshold)
    motion = primitives.find_instances(mixtures, link_threshold)
    caption = f"The two-handed wave, with K = {k}: {motion.instance_count} instance(s)."
    return show.plot_component_graph(motion, edges, caption)


k_slider = show.Slider(
    "K", [3, 5, 10, 20, 30, 50], initial=tuned_recipe.components, prerender_count=2
)
link_slider = show.Slider(
    "link_threshold",
    [1, 2, 4, 7, 14, 28, 56, 112, 224],
    initial=tuned_recipe.link_threshold,
    prerender_count=3,
)
show.show_sliders(render_component_graph, k_slider, link_slider)

# %%
link_thresholds = [2, 4, 7, 14, 28, 56, 112]
figure, axis = show.axes(width=5.5, height=2.6)
for video in (two_hand_video, other_videos[0], sidestep_video):
    actor_flow = primitives.measure(video, tuned_recipe)
    video_points = primitives.find_points(actor_flow, tuned_recipe)
    video_mixtures = primitives.find_components(video_points, tuned_recipe)
    instance_counts = [
        primitives.find_instances(video_mixtures, threshold).instance_count
        for threshold in link_thresholds
    ]
    axis.plot(link_thresholds, instance_counts, "o-", label=video.label)
axis.axvline(tuned_recipe.link_threshold, c="grey", ls=":", label="the tuned recipe's")
axis.set(xlabel="link_threshold (squared Mahalanobis distance)", xscale="log")
axis.set(ylabel="instances")
axis.legend(frameon=False)
show.figure(figure, "Instances in three videos of two seconds each.")

# %% [markdown]
# **A primitive is not a body part.** It is whatever moves together. When the whole body travels, as the stepper's
# does, its parts all chain into one long instance, and a single label says little about what the legs are doing. The
# [next chapter](10_representations.ipynb) gets that detail back.
#
# **The box follows the motion, not the person.** When only one arm moves, the blob is the arm, and centring puts the
# arm in the middle. That is why we turned centring off for the waves. With it on, one hand and two no longer share
# much:

# %%
centred_model = primitives.MotionPrimitives(centre=True).fit(wave_videos)
show.plot_vocabulary(centred_model, "The same eight waves, centred on their motion.")

# %% [markdown]
# ## The paper, and what we measured
#
# The paper says that primitives can be drawn and put into words, and that waving with one hand and with two share
# them. On real people, that holds. These were found in 18 videos of a subset of Weizmann, already cropped round each
# person.

# %% tags=["hide-input"]
weizmann_model = primitives.load(experiments.RESULTS_DIRECTORY / "waves_vocabulary.npz")
show.plot_vocabulary(
    weizmann_model, "Real video: all the primitives of nine people's waves, seed 0."
)

# %% tags=["hide-input"]
wave_histograms = experiments.load_record("primitives_crops")["results"]["waves"]
column_titles = {"wave1": "share with one hand", "wave2": "share with two"}
table = pd.DataFrame(wave_histograms, weizmann_model.get_feature_names_out())
table.rename(columns=column_titles).round(2)

# %% [markdown]
# We chose `link_threshold` and `merge_threshold` partly so that this would come out, so it shows that the method can do
# it, and not that it does so untended.
#
# Our source for the paper is its authors' project page. That gives the steps and $K$, but no threshold, no clip length,
# no formula for the edges and no rule for merging. All of those are our own choices, in the `paper` recipe too. The
# [reference](reference/primitives.md) lists them, and [chapter 11](11_recognition.ipynb) measures what each of our
# changes is worth.
#
# ## Exercises
#
# **1. Implement.** Estimate the KL between two mixtures from 5,000 samples. Then compare it with the approximation, on
# `instances`. Do the two agree on which pairs are alike?


# %%
def sampled_kl(f, g, rng):
    """Estimate KL(f ‖ g) from samples drawn with `rng`.

    Each of `f` and `g` is (weights, means, covariances), and its weights sum to 1.
    """
    raise NotImplementedError


coursework.check("sampled_kl", sampled_kl)

# %% [markdown]
# <details><summary>Hint</summary>
#
# To draw from a mixture, first draw which Gaussian. `scipy.stats.multivariate_normal` has `logpdf`, and
# `scipy.special.logsumexp` adds densities without underflow.
#
# </details>
#
# <details><summary>Solution</summary>
#
# They agree closely, and the approximation draws no samples. It is crudest where the mixtures overlap in part.
#
# ```python
# def sampled_kl(f, g, rng):
#     from scipy.special import logsumexp
#     from scipy.stats import multivariate_normal
#
#     def compute_log_density(mixture, samples):
#         log_terms = [
#             np.log(weight) + multivariate_normal(mean, covariance).logpdf(samples)
#             for weight, mean, covariance in zip(*mixture)
#         ]
#         return logsumexp(log_terms, axis=0)
#
#     weights, means, covariances = f
#     sample_counts = rng.multinomial(5000, weights)
#     samples = np.vstack(
#         [
#             rng.multivariate_normal(mean, covariance, count)
#             for mean, covariance, count in zip(means, covariances, sample_counts)
#         ]
#     )
#     log_f = compute_log_density(f, samples)
#     log_g = compute_log_density(g, samples)
#     return np.mean(log_f - log_g)
#
#
# mixtures = [
#     (weights.astype(float) / weights.sum(dtype=float), means, covariances)
#     for weights, means, covariances in instances
# ]
# for g, approximate_kl in zip(mixtures, kl_matrix[0]):
#     print(f"{sampled_kl(mixtures[0], g, rng):7.1f} {approximate_kl:7.1f}")
# ```
#
# </details>
#
# **2. Predict, then run.** Learn a vocabulary from the one-handed waves alone, and read a two-handed wave with it. What
# happens to the arm that it has never seen?

# %%
prediction = ""  # write your prediction here to enable this cell
if prediction:
    one_hand_model = primitives.MotionPrimitives(centre=False).fit(wave_videos[:4])
    caption = "Two hands, in the words of one."
    display(show.play_timeline(test_video, one_hand_model, caption))

# %% [markdown]
# <details><summary>Hint</summary>
#
# Read `label` again. Can it answer "none of these"?
#
# </details>
#
# <details><summary>Solution</summary>
#
# It is forced into the nearest word, however far off that is. So the two-handed wave reads much like a one-handed one,
# and nothing warns you. A vocabulary must be learned from video as varied as that which it will read.
#
# </details>
#
# **3. Open.** An arm swings in a full circle at a steady pace, three times. How many instances does it make? How would
# you change the method so that it could count the circles?
#
# <details><summary>Hint</summary>
#
# A chain breaks where $(x, y, u, v)$ jumps. Does it ever?
#
# </details>
#
# <details><summary>Solution</summary>
#
# One. Its place and its velocity both change smoothly, so the chain never breaks: the method cuts movement only where
# it stops or turns back. You could also cut a chain once its direction has turned through half a circle, or read it
# component by component, as the next chapter does.
#
# </details>
#
# ## Sources and further reading
#
# - Y. Yang, I. Saleemi and M. Shah, *Discovering Motion Primitives for Unsupervised Grouping and One-shot Learning of
#   Human Actions, Gestures, and Expressions*, IEEE TPAMI 35(7), 2013. The pictures here answer to its Figures 1 to 6.
# - J. Hershey and P. Olsen, *Approximating the Kullback Leibler Divergence Between Gaussian Mixture Models*, 2007.
# - M. Fischler and R. Bolles, *Random Sample Consensus*, 1981.
# - L. Gorelick, M. Blank, E. Shechtman, M. Irani and R. Basri, *Actions as Space-Time Shapes*, 2007: the Weizmann set.
#   The crops are those of S. Tulyakov et al., *MoCoGAN*, 2018.
