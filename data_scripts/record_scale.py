"""Record the peak memory of preprocessing one long video and many short ones, each job in a separate process."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
import typer

from motionbook import data, primitives, settings, video


class Workload(NamedTuple):
    """The videos of one row of the record, and the preset of its clips."""

    subdirectory: str
    video_count: int
    preset_name: str


WORKLOADS = {
    "10 minutes of 1080p": Workload("long", 1, "laptop"),
    "600 videos": Workload("many", 600, "ci"),
    "6,000 videos": Workload("many", 6000, "ci"),
}


def write_long_video(path: Path) -> None:
    """Write 10 minutes of 1080p at 30 fps to `path`, by remuxing a 2-second puppet video 300 times."""
    frames = [cv2.resize(frame, (1920, 1080)) for frame in data.puppets.handheld("jack", 0, frame_count=60)]
    segment_path = path.with_name(".segment.mp4")
    video.write(segment_path, np.stack(frames), fps=30)
    with av.open(str(path), "w") as output_container:
        for repeat_index in range(300):
            with av.open(str(segment_path)) as input_container:
                input_stream = input_container.streams.video[0]
                if repeat_index == 0:
                    output_stream = output_container.add_stream_from_template(input_stream)
                for packet in input_container.demux(input_stream):
                    if packet.pts is not None and packet.dts is not None and input_stream.duration:
                        packet.pts += repeat_index * input_stream.duration
                        packet.dts += repeat_index * input_stream.duration
                        packet.stream = output_stream
                        output_container.mux(packet)


def write_short_videos(output_directory: Path, video_count: int) -> None:
    """Write `video_count` videos of 17 frames of 32×32, each with a different moving patch, to `output_directory`."""
    for video_index in range(video_count):
        frames = np.full((17, 32, 32, 3), 60, np.uint8)
        patch = np.random.default_rng(video_index).integers(120, 255, (4, 4, 3)).repeat(3, axis=0).repeat(3, axis=1)
        for t, frame in enumerate(frames):
            frame[10:22, t : t + 12] = patch
        video.write(output_directory / f"{video_index}.gif", frames)


def measure_resources(output_directory: Path, workload: Workload, task: str) -> dict[str, float]:
    """Return the peak resident memory in GB and the CPU seconds of `task`, "clips" or "primitives", on `workload`."""
    video_directory = output_directory / workload.subdirectory
    videos = data.load(video_directory, home=video_directory / ".home", method="dis")[: workload.video_count]
    start_time = time.process_time()
    if task == "primitives":
        primitives.MotionPrimitives(n_jobs=1).fit(videos).transform(videos)
    else:
        clips = data.Clips(videos, settings.preset(workload.preset_name).size, jobs=1)
        for seed in range(200):
            clips.batch(16, seed)
    return {"GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, "seconds": time.process_time() - start_time}


def main(output_directory: Path) -> None:
    """Write the videos and their cache to OUTPUT_DIRECTORY, which must not exist, and save the record. Linux only."""
    output_directory.mkdir()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        pool.submit(write_long_video, output_directory / "long/video.mp4").result()
        pool.submit(write_short_videos, output_directory / "many", 6000).result()
        results = {
            row_label: {
                task: pool.submit(measure_resources, output_directory, workload, task).result()
                for task in ("clips", "primitives")
            }
            for row_label, workload in WORKLOADS.items()
        }
    from record_writer import save_record  # imports torch, which would inflate the memory of every worker

    preset_names = {row_label: workload.preset_name for row_label, workload in WORKLOADS.items()}
    save_record(
        "scale",
        command="python data_scripts/record_scale.py FOLDER",
        settings={"flow": "dis", "presets": preset_names},
        data="made by the script",
        seeds=[0],
        seconds=sum(measurement["seconds"] for row in results.values() for measurement in row.values()),
        results=results,
    )


if __name__ == "__main__":
    typer.run(main)
