"""Sampling, feature extraction and linear probing. Equal scores show that the two implementations agree."""

from functools import partial

import numpy as np
import torch
from harness import BASELINE, Benchmark, Workload
from reference_training import build_reference_model
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from motionbook import data, gan
from motionbook.experiments import probing
from motionbook.experiments.probing.linear_probe import C_VALUES
from motionbook.gan import devices, tensors

# The dimensions of the book's subset of UCF101.
PROBE_VIDEO_COUNT = 412
PROBE_CLASS_COUNT = 10
PROBE_GROUP_COUNT = 140


def list_benchmarks():
    """Return the benchmarks of sampling and feature extraction, and on a CPU, those of the probe."""
    benchmarks = []
    for clip_count in (16, 160):
        make_workload = partial(make_sampling_workload, clip_count)
        benchmarks.append(Benchmark("sampling", f"{clip_count} clips", make_workload, round_count=7))
    for video_count in (20, 200):
        make_workload = partial(make_feature_workload, video_count)
        benchmarks.append(Benchmark("SVM features", f"{video_count} videos", make_workload, round_count=7))
    if devices.choose_device().type == "cpu":  # the probe does not use a GPU
        for feature_count in (512, 16_384):
            make_workload = partial(make_probe_workload, feature_count)
            benchmarks.append(Benchmark("tuning an SVM", f"{feature_count:,} features", make_workload, round_count=3))
    return benchmarks


def make_sampling_workload(clip_count, implementation):
    """Return a workload that samples `clip_count` clips from the pretrained FTGAN. The baseline does not batch."""
    run = gan.load()
    reference_model = copy_to_reference_model(run)

    @torch.no_grad()
    def run_baseline():
        videos = []
        flow_clips = []
        for z_flow, z_texture in zip(*tensors.latents(clip_count, 0, run.device), strict=True):
            flow = reference_model.flow_generator(z_flow[None]).clip
            videos.append(tensors.to_video(reference_model.texture_generator(z_texture[None], flow).clip))
            flow_clips.append(tensors.to_array(flow) * run.config.flow_scale)
        return gan.Samples(np.concatenate(videos), np.concatenate(flow_clips))

    run_optimised = partial(run.sample, clip_count)
    return Workload(run_baseline if implementation == BASELINE else run_optimised, lambda samples: samples.video.std())


def make_feature_workload(video_count, implementation):
    """Return a workload that extracts both pretrained discriminators' features from `video_count` cached videos."""
    run = gan.load()
    reference_model = copy_to_reference_model(run)
    size = run.config.size
    recordings = run.config.prepare_videos(data.load("puppet_crowd")[:video_count])
    for recording in recordings:
        recording.load_cached_windows(size)

    def extract_clip_features(batch, clip_index):
        video = tensors.from_video(batch.video[[clip_index]], run.device)
        flow = run.normalise_flow(batch.flow[[clip_index]])
        discriminators = (reference_model.flow_discriminator, reference_model.texture_discriminator)
        return torch.cat(
            [
                probing.compute_hidden_layers(discriminator, video, flow)[-1].flatten()
                for discriminator in discriminators
            ]
        )

    @torch.no_grad()
    def run_baseline():
        video_features = []
        for recording in recordings:
            clip_features = [
                extract_clip_features(batch, clip_index)
                for batch in data.windows(recording, size, mirror=True)
                for clip_index in range(len(batch.flow))
            ]
            video_features.append(torch.stack(clip_features).mean(0).cpu().numpy())
        return np.stack(video_features)

    def run_optimised():
        stream_features = probing.extract_stream_features(probing.discriminators(run), run, recordings, mirror=True)
        return np.hstack(list(stream_features.values()))

    return Workload(run_baseline if implementation == BASELINE else run_optimised, np.std)


def make_probe_workload(feature_count, implementation):
    """Return a workload that cross-validates a linear SVM on random vectors of `feature_count` dimensions."""
    video_indices = np.arange(PROBE_VIDEO_COUNT)
    labels = video_indices % PROBE_CLASS_COUNT
    groups = video_indices % PROBE_GROUP_COUNT
    features = np.random.default_rng(0).standard_normal((PROBE_VIDEO_COUNT, feature_count), np.float32)
    features[video_indices, labels] += 6
    if implementation == BASELINE:
        search = GridSearchCV(SVC(kernel="linear"), {"C": C_VALUES}, cv=list(probing.make_group_folds(labels, groups)))
        return Workload(lambda: search.fit(StandardScaler().fit_transform(features) / feature_count**0.5, labels))
    return Workload(lambda: probing.Probe().fit(features, labels, groups))


def copy_to_reference_model(run):
    """Return an FTGAN with standard layers and the weights of `run`, in evaluation mode."""
    model = build_reference_model(run.config.size, "ftgan", run.config.recipe)
    model.load_state_dict(run.networks.state_dict())
    return model.to(run.device).eval()
