"""Seeded random counts, many draws at a time. Importing this imports NumPy.

The randomness is the Mersenne Twister's raw words, used as Python's `random` and `getrandbits` use
them. NumPy has frozen that stream, so no version and no processor can change a draw.
"""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate, groupby
from math import exp, lgamma, log, sqrt

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int32]
"""How often each unit counts: a row for each unit, and a column for each draw."""
_Words = NDArray[np.uint32]

SEED = 0
_WORDS_AT_A_TIME = 3_000_000
_TABLE_BITS = 12
_UNSURE = -1


def resamples(counts: Sequence[int], draws: int, steps: int) -> Iterator[Counts]:
    """The Poisson bootstrap: a thousand equal items take one random number, not a thousand.

    Where a draw takes many `steps` to use, fewer come at a time.
    """
    for words in _words(draws, 2 * len(counts), steps):
        pairs, start = words.reshape(len(words), -1, 2), 0
        drawn = np.empty((len(counts), len(words)), np.int32)
        for count, run in groupby(counts):
            end = start + len(list(run))
            if count == 1 and np.may_share_memory(words, _first_words()):
                outcomes = _first_outcomes()[: drawn.size].reshape(len(words), -1)
                drawn[start:end] = outcomes[:, start:end].T
            else:
                drawn[start:end] = _poisson(count).of(pairs[:, start:end]).T
            start = end
        yield drawn


def heads(counts: Sequence[int], draws: int, steps: int) -> Iterator[Counts]:
    """How many of so many fair coins come up heads."""
    coins = [(unit, min(32, left)) for unit, n in enumerate(counts) for left in range(n, 0, -32)]
    unused_bits = np.array([32 - bits for _, bits in coins], np.uint32)
    for words in _words(draws, len(coins), steps):
        drawn = np.zeros((len(counts), len(words)), np.int32)
        for (unit, _), tossed in zip(coins, np.bitwise_count(words >> unused_bits).T, strict=True):
            drawn[unit] += tossed
        yield drawn


class _Poisson:
    def __init__(self, mean: int) -> None:
        reach = int(7 * sqrt(mean)) + 5
        outcomes = range(max(0, mean - reach), mean + reach)
        chances = (exp(k * log(mean) - mean - lgamma(k + 1)) for k in outcomes)
        self._least, self._up_to = outcomes[0], np.array(list(accumulate(chances)))
        # Nearly always a random number's first bits settle the outcome, which spares the search.
        edges = self._search(np.linspace(0, 1, 2**_TABLE_BITS + 1))
        self._table = np.where(edges[:-1] == edges[1:], edges[1:], _UNSURE).astype(np.int32)

    def of(self, pairs: _Words) -> Counts:
        """An outcome for each pair of words."""
        drawn: Counts = self._table.take(pairs[..., 0] >> (32 - _TABLE_BITS))
        unsure = np.divmod(np.flatnonzero(drawn == _UNSURE), drawn.shape[1])
        high, low = pairs[unsure].T
        drawn[unsure] = self._search(((high >> 5) * 2.0**26 + (low >> 6)) / 2.0**53)
        return drawn

    def _search(self, shares: NDArray[np.float64]) -> NDArray[np.intp]:
        places = self._up_to[:-1].searchsorted(shares * self._up_to[-1], side="right")
        return np.asarray(places + self._least, dtype=np.intp)


_poisson = lru_cache(maxsize=256)(_Poisson)


def _words(draws: int, each: int, steps: int) -> Iterator[_Words]:
    """A row of `each` words for every draw."""
    at_a_time = _WORDS_AT_A_TIME // max(each, steps)
    if draws <= at_a_time:
        yield _first_words()[: draws * each].reshape(draws, each)
        return
    chance, at_a_time = np.random.RandomState([SEED]), max(1, at_a_time)
    for start in range(0, draws, at_a_time):
        yield _next_words(chance, min(at_a_time, draws - start) * each).reshape(-1, each)


@cache
def _first_words() -> _Words:
    """Every interval and test begins with the same words."""
    return _next_words(np.random.RandomState([SEED]), _WORDS_AT_A_TIME)


@cache
def _first_outcomes() -> NDArray[np.int8]:
    """What they give for a unit that occurs once, as most do."""
    return _poisson(1).of(_first_words().reshape(1, -1, 2)).ravel().astype(np.int8)


def _next_words(chance: np.random.RandomState, count: int) -> _Words:
    return chance.randint(2**32, size=count, dtype=np.uint32)
