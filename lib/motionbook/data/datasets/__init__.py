"""Dataset loaders. Each real dataset has a module that exports a `DatasetSpec` for its original directory layout."""

from motionbook.data.datasets import (
    chalearn,
    cohn_kanade,
    keck,
    kth,
    penn_action,
    surreal,
    ucf11,
    ucf101,
    ucf_sports,
    weizmann,
)
from motionbook.data.datasets.common import DatasetSpec

REAL_DATASETS: dict[str, DatasetSpec] = {
    "weizmann": weizmann.SPEC,
    "kth": kth.SPEC,
    "ucf101": ucf101.SPEC,
    "ucf11": ucf11.SPEC,
    "ucf_sports": ucf_sports.SPEC,
    "penn_action": penn_action.SPEC,
    "surreal": surreal.SPEC,
    "keck": keck.SPEC,
    "chalearn": chalearn.SPEC,
    "cohn_kanade": cohn_kanade.SPEC,
}
