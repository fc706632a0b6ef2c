"""Videos as strings of sets of primitives: construction, alignment and segmentation.

For alignment, a string is an array with one unit-norm row per symbol. The last column represents rest (no motion). The
dot product of two rows is 1 for equal sets and 0 for disjoint sets.
"""

from collections.abc import Sequence
from itertools import chain, groupby

import numpy as np

WARP_PENALTY = 0.1  # for repeating or skipping one symbol of the example
JUMP_PENALTY = 1.0  # for continuing at any other position of the same example
ENTRY_PENALTY = 0.5  # for starting a new segment
REST_FRACTION = 0.1  # a clip with this fraction of the video's typical activation is 50 % rest
QUERY_BLOCK_SIZE = 64  # symbols per matrix product; bounds the memory of `match_strings`


def make_set_string(activations: np.ndarray) -> list[set[int]]:
    """Convert `activations` (clips, primitives) to the paper's string: each run's set of active primitives."""
    active_sets = [set(np.flatnonzero(clip_activations).tolist()) for clip_activations in activations]
    return [symbol for symbol, _ in groupby(active_sets) if symbol]


def make_hard_string(activations: np.ndarray) -> np.ndarray:
    """Encode `make_set_string(activations)` as unit-norm indicator rows, shape (symbols, primitives + 1)."""
    rest_column = activations.shape[1]
    symbols = make_set_string(activations) or [{rest_column}]
    rows = np.array([[column in symbol for column in range(rest_column + 1)] for symbol in symbols], np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def make_soft_string(activations: np.ndarray) -> np.ndarray:
    """Encode each clip as the square root of its normalised activations.

    Args:
        activations: Non-negative weights, shape (clips, G).

    Returns:
        Unit-norm rows, shape (clips, G + 1). The last column represents rest.
    """
    totals = activations.sum(axis=1)
    typical_total = totals @ totals / totals.sum() if totals.any() else 1
    rest = np.full((len(activations), 1), REST_FRACTION * typical_total, np.float32)
    rows = np.sqrt(np.hstack([activations, rest]))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def trim_rest(string: np.ndarray) -> np.ndarray:
    """Remove the leading and trailing rest symbols of `string`, keeping at least one symbol."""
    active_indices = np.flatnonzero(string[:, -1] < 0.8)
    return string[active_indices[0] : active_indices[-1] + 1] if len(active_indices) else string[:1]


def align_strings(query: np.ndarray, example: np.ndarray) -> tuple[float, np.ndarray]:
    """Align each symbol of `query` to one of `example`, by dynamic programming.

    Args:
        query: A string, shape (M, D).
        example: A string, shape (N, D).

    Returns:
        The maximum score per query symbol, and its path: M indices into `example`.
    """
    similarities = query @ example.T  # (M, N)
    indices = np.arange(len(example))
    offsets = indices[:, None] - indices  # [to, from]
    is_warp = (offsets == 0) | (offsets == 2)
    penalties = np.select([offsets == 1, is_warp], [0, WARP_PENALTY], JUMP_PENALTY)
    scores = similarities[0]  # the path may start at any index
    backpointers = []
    for row in similarities[1:]:
        backpointers.append((scores - penalties).argmax(axis=1))
        scores = row + (scores - penalties).max(axis=1)
    path = [scores.argmax()]
    for predecessors in reversed(backpointers):
        path.append(predecessors[path[-1]])
    return float(scores.max() / len(query)), np.array(path[::-1])


def match_strings(queries: Sequence[np.ndarray], examples: Sequence[np.ndarray]) -> np.ndarray:
    """Compute the score of `align_strings` for every pair, vectorised over the examples.

    Args:
        queries: M strings, each of shape (symbols, D).
        examples: N strings, each of shape (symbols, D).

    Returns:
        Alignment scores, shape (M, N).
    """
    symbols, offsets, lengths = _concatenate_with_padding(examples)
    padding_indices = np.append(offsets, offsets + 1)
    warp_penalty = np.float32(WARP_PENALTY)
    jump_penalty = np.float32(JUMP_PENALTY)
    pair_scores = np.empty((len(queries), len(examples)))
    for query_index, query in enumerate(queries):
        block_starts = range(0, len(query), QUERY_BLOCK_SIZE)
        rows = chain.from_iterable(query[start : start + QUERY_BLOCK_SIZE] @ symbols.T for start in block_starts)
        scores = next(rows)
        for row in rows:
            scores[padding_indices] = -np.inf
            incoming_scores = np.repeat(np.maximum.reduceat(scores, offsets) - jump_penalty, lengths + 2)
            np.maximum(incoming_scores[2:], np.maximum(scores[2:], scores[:-2]) - warp_penalty, out=incoming_scores[2:])
            np.maximum(incoming_scores[2:], scores[1:-1], out=incoming_scores[2:])
            scores = row + incoming_scores
        scores[padding_indices] = -np.inf
        pair_scores[query_index] = np.maximum.reduceat(scores, offsets) / len(query)
    return pair_scores


def segment_string(query: np.ndarray, examples: Sequence[np.ndarray]) -> list[tuple[int, int, int]]:
    """Decode `query` as a sequence of complete examples, optionally separated by rest.

    Args:
        query: A string, shape (M, D).
        examples: Strings, each of shape (symbols, D).

    Returns:
        (start, stop, example index) for each segment, in order. `start` and `stop` index `query`.
    """
    rest_string = np.eye(query.shape[1], dtype=np.float32)[-1:]
    symbols, offsets, lengths = _concatenate_with_padding([*examples, rest_string])
    first_indices = offsets + 2
    last_indices = offsets + lengths + 1
    entry_penalties = np.append(np.full(len(examples), ENTRY_PENALTY), 0)
    scores = np.full(len(symbols), -np.inf)
    start_times = np.zeros(len(symbols), int)  # of the current segment, on the best path to each symbol
    boundary_score = 0.0  # of the best path that ended a segment at the previous step
    segment_ending_at = []
    for t, symbol in enumerate(query):
        transition_scores = np.stack([scores - WARP_PENALTY, np.roll(scores, 1), np.roll(scores, 2) - WARP_PENALTY])
        scores = transition_scores.max(axis=0)
        start_times = start_times[np.arange(len(scores)) - transition_scores.argmax(axis=0)]
        is_entered = boundary_score - entry_penalties > scores[first_indices]
        scores[first_indices[is_entered]] = boundary_score - entry_penalties[is_entered]
        start_times[first_indices[is_entered]] = t
        scores += symbols @ symbol
        scores[offsets] = -np.inf
        scores[offsets + 1] = -np.inf
        example_index = int(scores[last_indices].argmax())
        boundary_score = scores[last_indices[example_index]]
        segment_ending_at.append((int(start_times[last_indices[example_index]]), t + 1, example_index))
    segments = [segment_ending_at[-1]]
    while segments[-1][0] > 0:
        segments.append(segment_ending_at[segments[-1][0] - 1])
    return [(start, stop, index) for start, stop, index in reversed(segments) if index < len(examples)]


def _concatenate_with_padding(strings: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Concatenate `strings`, each after two zero rows; return the rows, the padded offsets and the unpadded lengths."""
    lengths = np.array([len(string) for string in strings])
    symbols = np.vstack([np.pad(string, ((2, 0), (0, 0))) for string in strings])
    return symbols, (lengths + 2).cumsum() - lengths - 2, lengths
