"""How well verdicts agree with labels."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple


class Agreement(NamedTuple):
    """Each is None where it is undefined."""

    agreement: float | None
    kappa: float | None
    true_positive_rate: float | None
    true_negative_rate: float | None


def agreement(pairs: Sequence[tuple[str, str]], positive: str) -> Agreement:
    """Cohen's kappa and the rates, from pairs of a verdict and a label."""
    n, agreed = len(pairs), sum(verdict == label for verdict, label in pairs)
    verdicts, labels = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    by_chance = sum(count * labels[name] for name, count in verdicts.items())
    hits = pairs.count((positive, positive))
    rejections = sum(positive not in pair for pair in pairs)
    return Agreement(
        _ratio(agreed, n),
        _ratio(agreed * n - by_chance, n * n - by_chance),
        _ratio(hits, labels[positive]),
        _ratio(rejections, n - labels[positive]),
    )


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
