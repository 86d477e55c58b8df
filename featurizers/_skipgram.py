"""Skip-gram with negative sampling (Mikolov et al., 2013), with word2vec's usual settings.

The objective depends on the walks only through how often two nodes co-occur. On small graphs it is
therefore climbed on that table with matrix products; on large ones, along the walks as word2vec does.
"""

import numpy as np

from psn.featurizers._walks import alias_tables, draw
from psn.jit import below, kernel, prefetch, random_stream, uniform, vector_kernel
from psn.limits import is_large

_SUBSAMPLING = 1e-3
_FIRST_RATE, _LAST_RATE = 0.025, 1e-4
_BATCH_STEPS, _BATCH_RATE = 50, 0.08


def embed(
    walks: np.ndarray, n: int, dimensions: int, window: int, negative: int, random: np.random.Generator
) -> np.ndarray:
    """Word and context vectors (2 × n × dimensions); 0 for a node that no walk visits."""
    visits = np.bincount(walks.ravel(), minlength=n)
    if not len(walks):
        return np.zeros((2, n, dimensions))
    rarity = _SUBSAMPLING * walks.size / np.maximum(visits, 1)
    stream = random_stream(int(random.integers(2**63)))
    lengths = _subsample(walks, np.sqrt(rarity) + rarity, stream)
    noise = visits**0.75 / (visits**0.75).sum()
    vectors = np.zeros((2, n, dimensions), np.float32)  # as a word, and as a context
    vectors[0] = random.uniform(-1, 1, (n, dimensions)) / dimensions
    if not is_large(n):
        pairs = _count_pairs(walks, lengths, n, window)
        _climb_table(vectors, pairs + pairs.T, (negative * noise).astype(np.float32))
    else:
        keep, alias = alias_tables(np.array([0, n], np.int32), noise)
        _climb_pairs(vectors[0], vectors[1], walks, lengths, window, negative, keep, alias, stream)
    return vectors * (visits > 0)[:, None]


@kernel
def _subsample(walks: np.ndarray, chance: np.ndarray, stream: np.ndarray) -> np.ndarray:
    """Thin frequent nodes out of the walks, in place, and return the new lengths."""
    lengths = np.zeros(len(walks), np.int64)
    for row, walk in enumerate(walks):
        kept = 0
        for node in walk:
            walk[kept] = node
            kept += uniform(stream) < chance[node]
        lengths[row] = kept
    return lengths


@kernel
def _count_pairs(walks: np.ndarray, lengths: np.ndarray, n: int, window: int) -> np.ndarray:
    """Expected counts, looking ahead only: word2vec draws each window's width from 1 … `window`."""
    pairs = np.zeros((n, n), np.float32)
    chance = ((window - np.arange(window)) / window).astype(np.float32)
    for row, walk in enumerate(walks):
        for at in range(lengths[row] - 1):
            counts, ahead = pairs[walk[at]], walk[at + 1 : min(at + 1 + window, lengths[row])]
            for gap in range(len(ahead)):
                counts[np.uint32(ahead[gap])] += chance[gap]
    return pairs


def _climb_table(vectors: np.ndarray, pairs: np.ndarray, noise: np.ndarray) -> None:
    """Adam on Σ pairs · log σ(x) + negatives · log σ(−x), where x = word · context."""
    half_trials = (pairs + np.outer(pairs.sum(axis=1), noise)) / 2
    surplus = pairs - half_trials
    slope, gradient = np.empty_like(pairs), np.empty_like(vectors)
    mean, square = np.zeros_like(vectors), np.zeros(vectors.shape[:2], np.float32)
    rows = [array.reshape(-1, vectors.shape[2]) for array in (vectors, gradient, mean)]
    for step in range(_BATCH_STEPS):
        np.matmul(vectors[0] / 2, vectors[1].T, out=slope)
        np.tanh(slope, out=slope)  # σ(x) = (1 + tanh(x / 2)) / 2
        slope *= half_trials
        np.subtract(surplus, slope, out=slope)
        np.matmul(slope, vectors[1], out=gradient[0])
        np.matmul(slope.T, vectors[0], out=gradient[1])
        _adam_step(rows[0], rows[1], rows[2], square.ravel(), _BATCH_RATE * (1 - step / _BATCH_STEPS), step + 1)


@vector_kernel
def _adam_step(
    vectors: np.ndarray, gradient: np.ndarray, mean: np.ndarray, square: np.ndarray, rate: float, step: int
) -> None:
    """With one step size per vector, so that no axis is favoured."""
    decay, width = np.float32(0.5), vectors.shape[1]
    for row in range(len(vectors)):
        total = np.float32(0)
        for axis in range(width):
            mean[row, axis] = decay * mean[row, axis] + (1 - decay) * gradient[row, axis]
            total += gradient[row, axis] ** 2
        square[row] = 0.9 * square[row] + 0.1 * total / width
        size = np.float32(rate / (1 - decay**step) / (np.sqrt(square[row] / (1 - 0.9**step)) + 1e-12))
        for axis in range(width):
            vectors[row, axis] += size * mean[row, axis]


@vector_kernel
def _climb_pairs(
    words: np.ndarray,
    contexts: np.ndarray,
    walks: np.ndarray,
    lengths: np.ndarray,
    window: int,
    negative: int,
    keep: np.ndarray,
    alias: np.ndarray,
    stream: np.ndarray,
) -> None:
    """Each visit's pairs make one update of its word, and share their negative samples, which weigh that much more."""
    width = words.shape[1]
    one = np.float32(1)
    change, rows = np.zeros(width, np.float32), np.empty(2 * window + negative, np.uint32)
    pushes, coming = (
        np.empty(len(rows), np.float32),
        np.array([draw(keep, alias, 0, len(keep), stream) for _ in range(negative)]),
    )
    for row, walk in enumerate(walks):
        rate = _FIRST_RATE + (_LAST_RATE - _FIRST_RATE) * row / len(walks)
        for at in range(lengths[row]):
            reach, pairs, word = 1 + below(stream, window), 0, np.uint32(walk[at])
            for near in range(max(at - reach, 0), min(at + reach + 1, lengths[row])):
                rows[pairs] = walk[near]
                pairs += near != at
            for sample in range(negative):
                rows[pairs + sample], coming[sample] = coming[sample], draw(keep, alias, 0, len(keep), stream)
            ahead = walk[min(at + 3, lengths[row] - 1)]
            for line in range(0, width, 16):  # the vectors outgrow the cache
                prefetch(words, ahead * width + line)
                prefetch(contexts, ahead * width + line)
                for sample in range(negative):
                    prefetch(contexts, coming[sample] * width + line)
            for sample in range(pairs + negative):
                score = np.float32(0)
                for axis in range(width):
                    score += words[word, axis] * contexts[rows[sample], axis]
                pushes[sample] = score
            for sample in range(pairs + negative):
                chance = one / (one + np.exp(-pushes[sample]))
                pushes[sample] = rate * (1 - chance if sample < pairs else -chance * pairs)
            for sample in range(pairs + negative):
                push, context = pushes[sample], rows[sample]
                for axis in range(width):
                    change[axis] += push * contexts[context, axis]
                    contexts[context, axis] += push * words[word, axis]
            for axis in range(width):
                words[word, axis] += change[axis]
                change[axis] = 0
