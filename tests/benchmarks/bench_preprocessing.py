"""Preprocessing of video files to cached flow at the training resolution. The score is the endpoint error."""

from functools import partial

import numpy as np
from harness import BASELINE, Benchmark, Workload
from synthetic_videos import make_file_recordings, make_performances

from motionbook import data, flow, settings, video
from motionbook.flow.transforms import resize_images

# (preset, video count, height in pixels, round count). UCF101 is 240 pixels high, and Penn Action 480.
CASES = [
    ("laptop", 6, 240, 3),
    ("laptop", 60, 240, 1),
    ("full", 2, 240, 3),
    ("full", 2, 480, 3),
]


def list_benchmarks():
    """Return one cold-cache benchmark for each of `CASES`."""
    return [
        Benchmark(
            "videos to flow",
            f"{preset_name}, {video_count} videos {resolution} px high",
            partial(make_preprocessing_workload, preset_name, video_count, resolution),
            round_count,
            warm_up=False,
        )
        for preset_name, video_count, resolution, round_count in CASES
    ]


def make_preprocessing_workload(preset_name, video_count, resolution, implementation):
    """Return a workload that stores the frames and flow of `video_count` videos at the size of `preset_name`."""
    size = settings.preset(preset_name).size
    recordings = make_file_recordings(video_count, resolution)
    grid_shape = (size.resized_pixels, size.resized_pixels)

    # Both return lazy iterators, so that reading the flow back is not timed.
    def run_baseline():
        flow_paths = [recording.home / f"{recording.name}.npy" for recording in recordings]
        for recording, flow_path in zip(recordings, flow_paths, strict=True):
            frames = video.read_with_timestamps(recording.source.path, fps=size.fps).frames
            np.save(flow_path, flow.resize(flow.estimate(frames), *grid_shape))
            np.save(flow_path.with_suffix(".frames.npy"), resize_images(frames, *grid_shape))
        return map(np.load, flow_paths)

    def run_optimised():
        clips = data.Clips(recordings, size)
        return (clips.get_cached_windows(video_index)[1][0] for video_index in range(video_count))

    def compute_endpoint_error(estimated_flows):
        errors = []
        for estimated_flow, performance in zip(
            estimated_flows, make_performances(video_count, resolution), strict=True
        ):
            true_flow = flow.resize(performance.render(size.fps).flow, *grid_shape)
            errors.append(flow.endpoint_error(estimated_flow, true_flow))
        return np.mean(errors)

    return Workload(run_baseline if implementation == BASELINE else run_optimised, compute_endpoint_error)
