"""Datasets as lists of lazily decoded recordings, and the training clips sampled from them."""

from motionbook.data import puppets
from motionbook.data.catalogue import DATASET_NAMES, download, load
from motionbook.data.clips import Batch, Clips, cache_windows, windows, with_clips
from motionbook.data.dataset import Dataset
from motionbook.data.preprocessing import cost, readable
from motionbook.data.recording import Recording, Segment
from motionbook.data.splits import count_splits, select_examples, split, subset

__all__ = [
    "DATASET_NAMES",
    "Batch",
    "Clips",
    "Dataset",
    "Recording",
    "Segment",
    "cache_windows",
    "cost",
    "count_splits",
    "download",
    "load",
    "puppets",
    "readable",
    "select_examples",
    "split",
    "subset",
    "windows",
    "with_clips",
]
