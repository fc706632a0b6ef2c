import numpy as np
import pytest

from motionbook import experiments, gan

SIZE = gan.Size(16, 16, 4)


def compute_channel_means(videos):
    return videos.mean(axis=(1, 2, 3))


def test_evaluator_scores_with_a_custom_extractor(puppet_recordings):
    evaluator = experiments.Evaluator([], puppet_recordings, SIZE, count=8, extractor=compute_channel_means)
    unchanged_scores = evaluator.compute_feature_metrics(evaluator.real.video.copy())
    dark_scores = evaluator.score(evaluator.real.video // 2)
    assert unchanged_scores["frechet_distance"].value == pytest.approx(0, abs=1e-6)
    assert unchanged_scores["precision"].value == 1
    assert dark_scores["precision"].value == 0
    assert dark_scores["kid"].low > unchanged_scores["kid"].high
    assert "Fréchet distance" in experiments.score_table({"dark": dark_scores})


@pytest.mark.parametrize(
    ("features", "message"), [(np.zeros(4), r"shape \(4, D\), not \(4,\)"), (np.full((4, 2), np.nan), "finite")]
)
def test_evaluator_rejects_invalid_features(puppet_recordings, features, message):
    evaluator = experiments.Evaluator([], puppet_recordings, SIZE, count=4, extractor=lambda videos: features)
    with pytest.raises(ValueError, match=message):
        evaluator.compute_feature_metrics(evaluator.real.video)


def test_dinov2_extractor_encodes_one_frame_of_each_clip(tmp_path):
    from transformers import Dinov2Config, Dinov2Model

    config = Dinov2Config(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, image_size=28)
    Dinov2Model(config).save_pretrained(tmp_path)
    extractor = experiments.Dinov2Extractor(tmp_path, "cpu")
    videos = np.random.default_rng(0).integers(256, size=(3, 2, 16, 16, 3), dtype=np.uint8)
    features = extractor(videos)
    assert features.shape == (3, 8)
    videos[:, 1] = 0  # only clip 1 is represented by frame 1
    assert (extractor(videos) != features).any(axis=1).tolist() == [False, True, False]


def test_dinov2_extractor_rejects_an_unknown_model_without_downloading():
    with pytest.raises(FileNotFoundError, match="expected 'dinov2'"):
        experiments.Dinov2Extractor("inception")
