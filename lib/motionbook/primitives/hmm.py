"""Hidden Markov models whose observations are sets of primitives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from hmmlearn.base import BaseHMM

STATE_COUNT = 8
PSEUDOCOUNT = 0.05  # in clips; keeps every transition and emission probability positive
DRAWS_PER_OBSERVATION = 3.0  # an observation counts as this many multinomial draws


class SetHMM(BaseHMM):
    """An HMM with multinomial emissions, `emissionprob_`. An observation is a vector of primitive proportions."""

    def _compute_log_likelihood(self, proportions: np.ndarray) -> np.ndarray:
        return DRAWS_PER_OBSERVATION * proportions @ np.log(self.emissionprob_).T  # (clips, states)

    def _initialize_sufficient_statistics(self) -> dict[str, Any]:
        return super()._initialize_sufficient_statistics() | {"emission_counts": 0}

    def _accumulate_sufficient_statistics(
        self,
        stats: dict[str, Any],
        proportions: np.ndarray,
        lattice: np.ndarray,
        posteriors: np.ndarray,
        *forward_backward_lattices: np.ndarray,
    ) -> None:
        super()._accumulate_sufficient_statistics(stats, proportions, lattice, posteriors, *forward_backward_lattices)
        stats["emission_counts"] += posteriors.T @ proportions

    def _do_mstep(self, stats: dict[str, Any]) -> None:
        super()._do_mstep(stats)
        emission_counts = stats["emission_counts"]
        self.emissionprob_ = _normalise_rows(emission_counts + PSEUDOCOUNT * STATE_COUNT / emission_counts.shape[1])

    def _get_n_fit_scalars_per_param(self) -> dict[str, int]:
        return {"t": 0}  # disables hmmlearn's insufficient-data warning; the priors regularise the fit


def fit_hmm(strings: Sequence[np.ndarray]) -> SetHMM:
    """Fit one HMM to `strings` by the Baum-Welch algorithm.

    The initial state distribution stays uniform, because a video can start at any phase of an action.

    Args:
        strings: Strings with unit-norm rows, each of shape (symbols, D).

    Returns:
        A model with 8 states. Its observations are the squared rows of a string.
    """
    sequences = [string.astype(float) ** 2 for string in strings]
    observations = np.vstack(sequences)
    model = SetHMM(
        STATE_COUNT, transmat_prior=1 + PSEUDOCOUNT, n_iter=6, params="t", init_params="", implementation="scaling"
    )
    model.monitor_.report = lambda _: None  # the monitor warns when a prior lowers the likelihood
    initial_indices = [0]  # farthest-point initialisation of the emission distributions
    while len(initial_indices) < STATE_COUNT:
        similarities = np.sqrt(observations) @ np.sqrt(observations[initial_indices]).T
        initial_indices.append(int(similarities.max(axis=1).argmin()))
    model.emissionprob_ = _normalise_rows(observations[initial_indices] + 0.3 / observations.shape[1])
    model.startprob_ = np.full(STATE_COUNT, 1 / STATE_COUNT)
    model.transmat_ = _normalise_rows(np.eye(STATE_COUNT) + 1 / STATE_COUNT)
    return model.fit(observations, [len(sequence) for sequence in sequences])


def compute_log_likelihoods(strings: Sequence[np.ndarray], models: Sequence[SetHMM]) -> np.ndarray:
    """Compute the log-likelihood per symbol of each of `strings` under each of `models`, shape (strings, models).

    This is the forward algorithm of `SetHMM.score`, vectorised over the models.
    """
    emission_probabilities = np.vstack([model.emissionprob_ for model in models])
    log_emissions = DRAWS_PER_OBSERVATION * np.log(emission_probabilities).astype(np.float32)
    transition_matrices = np.stack([model.transmat_ for model in models])
    log_likelihoods = np.zeros((len(strings), len(models)))
    for string_log_likelihoods, string in zip(log_likelihoods, strings, strict=True):
        state_probabilities = np.stack([model.startprob_ for model in models])  # (models, states)
        likelihoods = np.exp((string**2 @ log_emissions.T).astype(float)).reshape(len(string), -1, STATE_COUNT)
        for symbol_likelihoods in likelihoods:
            joint_probabilities = state_probabilities * symbol_likelihoods
            normalisers = joint_probabilities.sum(axis=1)
            string_log_likelihoods += np.log(normalisers) / len(string)
            posteriors = joint_probabilities / normalisers[:, None]
            state_probabilities = np.einsum("ms,mst->mt", posteriors, transition_matrices)
    return log_likelihoods


def _normalise_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / matrix.sum(axis=1, keepdims=True)
