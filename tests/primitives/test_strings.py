import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motionbook.primitives import hmm, strings


def encode_text(text):
    """Encode `text` as one-hot symbols: "a" to "d" are primitives, and a space is rest."""
    return np.eye(5, dtype=np.float32)[["abcd ".index(character) for character in text]]


def make_random_strings(seed, lengths):
    rng = np.random.default_rng(seed)
    return [strings.make_soft_string(rng.random((length, 4), np.float32) ** 4) for length in lengths]


def test_set_string_collapses_runs_and_omits_empty_sets():
    activations = np.array([[1, 0], [2, 0], [1, 1], [0, 0], [1, 1]])
    assert strings.make_set_string(activations) == [{0}, {0, 1}, {0, 1}]
    assert strings.make_set_string(activations * 0) == []


@given(st.integers(0, 10_000), st.lists(st.integers(1, 70), min_size=1, max_size=3))
def test_match_strings_equals_pairwise_alignment(seed, lengths):
    soft_strings = make_random_strings(seed, lengths)
    expected = [[strings.align_strings(query, example)[0] for example in soft_strings] for query in soft_strings]
    np.testing.assert_allclose(strings.match_strings(soft_strings, soft_strings), expected, atol=1e-4)
    np.testing.assert_allclose(np.diagonal(expected), 1, atol=1e-4)


def test_alignment_tolerates_phase_speed_and_repetition_but_not_reversal():
    example = encode_text("aabbccddaabbccdd")
    shifted_query = encode_text("ccddaabb")
    slow_query = encode_text("aaabbbcccddd")
    repeated_query = encode_text("aabbccdd" * 4)
    reversed_query = encode_text("ddccbbaa")
    scores = strings.match_strings([shifted_query, slow_query, repeated_query, reversed_query], [example])[:, 0]
    assert scores[0] == 1
    assert scores[1:3].min() > 0.95
    assert scores[3] < 0.75
    assert strings.align_strings(shifted_query, example)[1].tolist() == list(range(4, 12))


def test_segment_string_recovers_example_boundaries():
    examples = [encode_text("aabb"), encode_text("ccdd"), encode_text("bbaa")]
    segments = strings.segment_string(encode_text("  aabb ccccdd  aabbaabb bbaa"), examples)
    assert segments == [(2, 6, 0), (7, 13, 1), (15, 19, 0), (19, 23, 0), (24, 28, 2)]
    assert strings.segment_string(encode_text("    "), examples) == []


def test_hmm_batched_log_likelihoods_match_hmmlearn():
    soft_strings = make_random_strings(0, (1, 9, 30))
    models = [hmm.fit_hmm([string]) for string in soft_strings]
    expected = [[model.score(string.astype(float) ** 2) / len(string) for model in models] for string in soft_strings]
    np.testing.assert_allclose(hmm.compute_log_likelihoods(soft_strings, models), expected, rtol=1e-4)


def test_hmm_learns_symbol_order_and_gives_unseen_symbols_finite_likelihood(caplog):
    model = hmm.fit_hmm([encode_text("aabbcc" * 4)])
    queries = [encode_text(text * 2) for text in ("bbccaa", "ccbbaa", "dddddd")]
    forward_score, reversed_score, unseen_score = hmm.compute_log_likelihoods(queries, [model])
    assert forward_score > reversed_score + 0.3
    assert reversed_score > unseen_score > -np.inf
    assert model.emissionprob_.sum(axis=1) == pytest.approx(1)
    assert not caplog.records
