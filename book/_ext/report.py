"""The sections of the reproduction report, book/reference/report.md."""

import ftgan_claims
import primitives_claims
from motionbook.experiments.questions import Claim, evaluate_conjectures


def collect_sections() -> dict[str, list[Claim]]:
    """Evaluate every claim of both papers against the recorded results, by report section."""
    return {
        "generation": ftgan_claims.evaluate_generation_claims(),
        "recognition": ftgan_claims.evaluate_recognition_claims(),
        "conjectures": evaluate_conjectures(),
        "ftgan_datasets": ftgan_claims.list_dataset_claims(),
        "primitives": primitives_claims.evaluate_method_claims(),
        "primitives_datasets": primitives_claims.list_dataset_claims(),
    }
