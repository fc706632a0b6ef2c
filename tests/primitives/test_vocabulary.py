import numpy as np

from motionbook import primitives
from motionbook.primitives import vocabulary


def test_expected_flow_and_description_match_primitive_mean():
    recipe = primitives.RECIPES["tuned"]
    means = primitives.rescale(np.array([[-0.25, -0.25, 0, -0.5]]), recipe)
    primitive = primitives.Mixture(np.ones(1), means, 0.05**2 * np.eye(4)[None])
    flow = primitives.compute_expected_flow(primitive, recipe)
    np.testing.assert_allclose(flow[16, 16], [0, -0.5], atol=1e-4)
    assert np.abs(flow[32:]).max() < 1e-3
    assert primitives.describe_primitive(primitive, recipe) == "upper left, moving up"


def test_sample_instances_returns_at_most_max_instances():
    samples = vocabulary.sample_instances([np.ones(40)] * 500 + [np.empty(0)], np.random.default_rng(0))
    assert len({sample[:2] for sample in samples}) == vocabulary.MAX_INSTANCES


def test_compute_soft_activations_in_blocks_matches_single_block(patch_recordings, monkeypatch):
    model = primitives.MotionPrimitives(n_jobs=1).fit(patch_recordings[:3])
    (motion,) = model.extract_instances(patch_recordings[:1])
    motion = motion._replace(clip_count=motion.clip_count + 5)  # the last block has no components
    expected = vocabulary.compute_soft_activations(motion, model.primitives_)
    monkeypatch.setattr(vocabulary, "CLIPS_PER_BLOCK", 4)
    np.testing.assert_allclose(vocabulary.compute_soft_activations(motion, model.primitives_), expected, atol=1e-6)
