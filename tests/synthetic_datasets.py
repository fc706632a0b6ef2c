"""Small synthetic datasets in the directory layouts of the real ones. Each writer fills and returns `home`."""

import shutil

import numpy as np
from PIL import Image
from scipy.io import savemat

from motionbook import video


def write_patch_video(path, class_index, seed=0):
    """Write a patch that moves right if `class_index` is odd, else down. A `path` with no suffix is a directory."""
    rng = np.random.default_rng(seed)
    background = np.kron(rng.integers(0, 120, (16, 16, 3)), np.ones((3, 3, 1)))
    patch = np.kron(rng.integers(0, 120, (5, 5, 3)), np.ones((3, 3, 1)))
    frames = np.repeat(background[None], 20, axis=0).astype(np.uint8)
    for t, frame in enumerate(frames):
        y, x = (16, 6 + t) if class_index % 2 else (6 + t, 16)
        frame[y : y + 15, x : x + 15] = patch + 130
    if path.suffix:
        temporary_path = path.with_name("temporary.mp4")  # `video.write` does not accept .avi or .mpg
        video.write(temporary_path, frames)
        temporary_path.rename(path)
    else:
        path.mkdir(parents=True, exist_ok=True)
        for t, frame in enumerate(frames):
            Image.fromarray(frame).save(path / f"{t + 1:06}.jpg", quality=95)


def write_text_file(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_stub_files(directory, *relative_paths):
    """Write files that cannot be decoded, each with its relative path as its contents."""
    for relative_path in relative_paths:
        write_text_file(directory / relative_path, relative_path)
    return directory


def write_ucf11(home):
    root = home / "data/ucf11/UCF11_updated_mpg"
    for class_index, (label, stem) in enumerate({"basketball": "shooting", "walking": "walk_dog"}.items()):
        write_text_file(root / label / f"Annotation/v_{stem}_01_01.xgtf")
        for group in (1, 2, 25):
            write_patch_video(root / label / f"v_{stem}_{group:02}/v_{stem}_{group:02}_01.mpg", class_index, group)
    return home


def write_ucf_sports(home):
    root = home / "data/ucf_sports/ucf_sports_actions/ucf action"
    golf_names = ["Golf-Swing-Back/001", "Golf-Swing-Back/002", "Golf-Swing-Side/001"]
    for seed, name in enumerate([*golf_names, "Lifting/001", "Lifting/002", "Swing-SideAngle/001"]):
        class_index = int(name in golf_names)
        write_text_file(root / name / "gt/1.tif.txt")
        if seed < 2:
            write_patch_video(root / name, class_index, seed)
            write_patch_video(root / name / "jpeg", 0)
        if seed != 1:
            write_patch_video(root / name / "a.avi", class_index, seed)
    return home


def write_penn_action(home):
    root = home / "data/penn_action/Penn_Action"
    (root / "labels").mkdir(parents=True)
    for video_id in range(1, 6):
        annotations = {
            "action": "bowl" if video_id % 2 else "strum_guitar",
            "train": 1 if video_id < 3 else -1,
            "nframes": np.uint8(20),
        }
        savemat(root / f"labels/{video_id:04}.mat", annotations)
        if video_id < 5:
            write_patch_video(root / f"frames/{video_id:04}", video_id, video_id)
    return home


def write_surreal(home):
    root = home / "data/surreal/SURREAL/data/cmu"
    partitions = {"03_01": "test", "ung_104_36": "test"} | dict.fromkeys(["01_01", "01_02", "02_01", "05_01"], "train")
    for seed, (sequence, partition) in enumerate(partitions.items()):
        write_patch_video(root / partition / "run0" / sequence / f"{sequence}_c0001.mp4", seed, seed)
    shutil.copytree(root / "test/run0/03_01", root / "val/run0/03_01")
    return home


def write_keck(home):
    root = home / "data/keck"
    lines = []
    for heading, directory_name, person_ids, frame_ranges in (
        ("Training set:", "training files", (1, 2), "1-9, 10-18"),
        ("Testing set:", "testingfiles", (1,), "3-17"),
    ):
        lines.append(heading)
        for person_id in person_ids:
            for gesture_id in (1, 14):
                path = root / f"Keck Dataset/{directory_name}/person{person_id}_gesture{gesture_id}_com.avi"
                write_patch_video(path, gesture_id, person_id + len(person_ids))
                lines.append(f"person {person_id}_gesture{gesture_id}_com\tframes {frame_ranges}")
    write_text_file(root / "sequences.txt", "\n".join(lines) + "\n")
    return home


def write_cohn_kanade(home):
    root = home / "data/cohn_kanade"
    for person_id in (5, 10, 11):
        for take, emotion_code in enumerate((3, 7, None), start=1):
            write_patch_video(root / f"cohn-kanade-images/S{person_id:03}/{take:03}", take, person_id)
            if emotion_code:
                label_path = f"Emotion/S{person_id:03}/{take:03}/S{person_id:03}_{take:03}_00000020_emotion.txt"
                write_text_file(root / label_path, f"   {emotion_code:.7e}\n")
    return home


def write_kth(home):
    for person_id in (2, 3, 11, 12):
        for class_index, action in enumerate(("boxing", "walking")):
            write_patch_video(home / f"data/kth/person{person_id:02}_{action}_d1_uncomp.avi", class_index, person_id)
    return home


def write_ucf101(home):
    for group in (1, 2, 8, 9, 15, 16, 22, 23):
        for class_index, action in enumerate(("PullUps", "PushUps")):
            write_patch_video(home / f"data/ucf101/{action}/v_{action}_g{group:02}_c01.avi", class_index, group)
    return home


def write_weizmann(home):
    for seed, person in enumerate(("daria", "eli", "ido")):
        for class_index, action in enumerate(("jump", "walk")):
            write_patch_video(home / f"data/weizmann/{person}_{action}.avi", class_index, seed)
    return home


DATASET_WRITERS = {
    "cohn_kanade": write_cohn_kanade,
    "keck": write_keck,
    "kth": write_kth,
    "penn_action": write_penn_action,
    "surreal": write_surreal,
    "ucf101": write_ucf101,
    "ucf11": write_ucf11,
    "ucf_sports": write_ucf_sports,
    "weizmann": write_weizmann,
}
