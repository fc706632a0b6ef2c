"""The recorded accuracy of the flow estimators."""

import pytest
from record_flow_accuracy import compute_middlebury_errors

from motionbook import experiments


def test_flow_accuracy_record_matches_the_current_estimators(find_real_dataset):
    recorded_errors = experiments.load_record("flow_accuracy")["results"]["middlebury"]
    for method, errors in compute_middlebury_errors(find_real_dataset("middlebury")).items():
        for scene in errors.keys() & recorded_errors[method].keys():
            assert errors[scene] == pytest.approx(recorded_errors[method][scene], rel=0.05), (method, scene)
