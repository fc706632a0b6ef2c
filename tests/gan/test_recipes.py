import numpy as np
import pytest

from motionbook import gan


def test_apply_lazy_r1_preserves_mean_weight():
    recipe = gan.RECIPES["tuned"]
    r1_weights = [recipe.apply_lazy_r1(step).flow.r1_weight for step in range(2 * recipe.r1_every)]
    assert np.mean(r1_weights) == recipe.flow.r1_weight
    assert np.count_nonzero(r1_weights) == 2


def test_adversarial_config_rejects_r1_with_batch_norm():
    with pytest.raises(ValueError, match="batch_norm=False"):
        gan.AdversarialConfig(r1_weight=1)


@pytest.mark.parametrize("field_name", ["temporal_difference_weight", "kl_weight"])
def test_adversarial_config_rejects_encoder_losses_without_reconstruction(field_name):
    with pytest.raises(ValueError, match=f"{field_name}=1 requires reconstruction_weight"):
        gan.AdversarialConfig(**{field_name: 1})


@pytest.mark.parametrize("field_name", ["batch_size", "halve_every", "joint_halve_every", "r1_every"])
def test_recipe_error_names_invalid_field(field_name):
    with pytest.raises(ValueError, match=f"^{field_name} must be at least .*, not 0"):
        gan.Recipe(**{field_name: 0})
