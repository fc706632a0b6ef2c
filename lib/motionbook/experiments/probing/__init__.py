"""Linear probes on discriminator features: Table 2 of the FTGAN paper, and its controls."""

from motionbook.experiments.probing.features import (
    compute_hidden_layers,
    describe,
    discriminators,
    extract_stream_features,
    flatten_last_layer,
    max_pool_layers,
)
from motionbook.experiments.probing.linear_probe import (
    InsufficientLabelsError,
    LabelledSplit,
    Probe,
    evaluate_probes,
    make_group_folds,
    make_labelled_split,
)
from motionbook.experiments.probing.table2_results import Table2, Table2Summary, table2, tabulate_accuracy
from motionbook.experiments.probing.training import compute_contrastive_loss, train_contrastive

__all__ = [
    "InsufficientLabelsError",
    "LabelledSplit",
    "Probe",
    "Table2",
    "Table2Summary",
    "compute_contrastive_loss",
    "compute_hidden_layers",
    "describe",
    "discriminators",
    "evaluate_probes",
    "extract_stream_features",
    "flatten_last_layer",
    "make_group_folds",
    "make_labelled_split",
    "max_pool_layers",
    "table2",
    "tabulate_accuracy",
    "train_contrastive",
]
