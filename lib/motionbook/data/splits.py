"""Groups and train/test splits: a dataset's official ones, or else group-disjoint ones. No copy crosses a split."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from natsort import natsorted

from motionbook.data.copies import find_copies
from motionbook.data.recording import Recording

MAX_LEAVE_ONE_OUT_GROUPS = 10
FOLD_COUNT = 5  # for datasets with more groups than that
MIN_TEST_VIDEOS = 2  # the MMD compares clips of different videos


def count_splits(videos: Sequence[Recording]) -> int:
    """Count the train/test splits of `videos`.

    Args:
        videos: The recordings of one dataset.

    Returns:
        The number of official splits. Without official splits, the number of groups if it is at most 10, and else 5.
        If split 1 would test on one video, there are fewer splits, of at least two groups each, where possible.
    """
    official_split_count = _count_official_splits(videos)
    if official_split_count:
        return official_split_count
    group_sizes = Counter(recording.group for recording in videos)
    if len(group_sizes) > MAX_LEAVE_ONE_OUT_GROUPS:
        return FOLD_COUNT
    fold_count = len(group_sizes) // MIN_TEST_VIDEOS
    if fold_count > 1 and group_sizes[natsorted(group_sizes)[0]] < MIN_TEST_VIDEOS:
        return fold_count
    return len(group_sizes)


def split(videos: Sequence[Recording], number: int = 1) -> tuple[list[Recording], list[Recording]]:
    """Partition `videos` into a training set and a test set.

    Without official splits, each group is in the test set of exactly one split, unless it is the only group.
    A test file that is a copy of a training file is in neither set, nor is the rest of its held-out group.

    Args:
        videos: The recordings of one dataset.
        number: The split, from 1 to `count_splits(videos)`. Split 0 has an empty test set.

    Returns:
        The training recordings and the test recordings, each in the order of `videos`.
    """
    split_count = count_splits(videos)
    if not 0 <= number <= split_count:
        raise ValueError(
            f"Split number {number} is out of range: the videos have splits 1 to {split_count}, "
            "and split 0 trains on all of them."
        )
    if number and _count_official_splits(videos):
        test_mask = [recording.partitions[number - 1] == "test" for recording in videos]
    else:
        groups = natsorted({recording.group for recording in videos})
        test_groups = set(groups[number - 1 :: split_count]) if number and split_count > 1 else set()
        test_mask = [recording.group in test_groups for recording in videos]
    train_videos = [recording for recording, is_test in zip(videos, test_mask, strict=True) if not is_test]
    test_videos = [recording for recording, is_test in zip(videos, test_mask, strict=True) if is_test]
    return train_videos, _exclude_copies(train_videos, test_videos) if test_videos else []


def select_examples(videos: Sequence[Recording]) -> list[Recording]:
    """Select the videos that a recogniser of new videos learns from.

    Args:
        videos: The recordings of one dataset.

    Returns:
        All of `videos`, whatever their partition. In a dataset of gesture sequences, only the training examples.
    """
    has_sequences = any(len(recording.sequence) > 1 for recording in videos)
    return split(videos)[0] if has_sequences and _count_official_splits(videos) else list(videos)


def merge_groups_of_copies(videos: Sequence[Recording], copy_sets: Sequence[Sequence[Recording]]) -> list[Recording]:
    """Return `videos` with one group for all groups that one of `copy_sets` connects. Official splits keep theirs."""
    if not copy_sets or _count_official_splits(videos):
        return list(videos)
    from scipy.cluster.hierarchy import DisjointSet  # slow to import

    groups = DisjointSet(recording.group for recording in videos)
    for original, *copies in copy_sets:
        for copy in copies:
            groups.merge(original.group, copy.group)
    return [replace(recording, group=groups[recording.group]) for recording in videos]


def subset(videos: Sequence[Recording], most: int) -> list[Recording]:
    """Select a class-balanced subset of `videos`, evenly spaced within each class.

    Args:
        videos: The recordings to select from.
        most: The maximum number of recordings. Classes are dropped until each remaining class can have three.

    Returns:
        The selected recordings, in the order of `videos`.
    """
    if len(videos) <= most:
        return list(videos)
    labels = list(dict.fromkeys(recording.label for recording in videos))[: max(1, most // 3)]
    selected_indices: list[int] = []
    for label in labels:
        class_indices = [index for index, recording in enumerate(videos) if recording.label == label]
        sample_count = min(len(class_indices), most // len(labels))
        selected_indices += [class_indices[index * len(class_indices) // sample_count] for index in range(sample_count)]
    return [videos[index] for index in sorted(selected_indices)]


def _exclude_copies(train_videos: list[Recording], test_videos: list[Recording]) -> list[Recording]:
    """Return `test_videos` without the copies of `train_videos`, and without the held-out groups that have one."""
    train_ids = set(map(id, train_videos))
    copy_ids = {
        id(recording)
        for copies in find_copies(train_videos + test_videos)
        if not train_ids.isdisjoint(map(id, copies))
        for recording in copies
    }
    leaking_groups = {recording.group for recording in test_videos if id(recording) in copy_ids}
    leaking_groups -= {recording.group for recording in train_videos}  # ChaLearn and Keck share people by design
    return [
        recording
        for recording in test_videos
        if id(recording) not in copy_ids and recording.group not in leaking_groups
    ]


def _count_official_splits(videos: Sequence[Recording]) -> int:
    """Return the number of official splits, or 0 unless all `videos` have the same number."""
    split_counts = {len(recording.partitions) for recording in videos}
    return split_counts.pop() if len(split_counts) == 1 else 0
