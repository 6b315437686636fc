"""Numbers as text, the same in views, pages and commit messages."""

import math
from collections.abc import Iterable, Sequence

from evh.analysis.view import MeasureWarning
from evh.analysis.warnings.measures import gaps_warning
from evh.records.runs import Tally

NONE = "-"


class Figure(str):
    """A number with its warnings. It reads as both, and a layout may set the two apart."""

    number: str
    warnings: Sequence[str]

    def __new__(cls, number: str, warnings: Sequence[str]) -> "Figure":
        figure = super().__new__(cls, f"{number} ({', '.join(warnings)})" if warnings else number)
        figure.number, figure.warnings = number, warnings
        return figure


def number(value: float | None, beside: float = 0) -> str:
    """Three decimals, or three significant digits where those would hide a small value.

    `beside` is the size of what it is held against: between shares, 0.004 needs no further digits.
    """
    if value is None:
        return NONE
    size = abs(value)
    if size >= 1e9 or 0 < size < 1e-6:
        return f"{value:.2e}"
    if 0 < size < (0.0005 if beside >= 0.1 else 0.1 if beside else 0.01):
        fewest = 6 if size < 0.001 else 4 if size < 0.01 else 3
        finer = f"{value:.{2 - math.floor(math.log10(size))}f}".rstrip("0")
        return max(f"{value:.{fewest}f}", finer, key=len)
    return f"{value:,.{3 if size < 10 else 2 if size < 1000 else 0}f}"


def figure(
    value: float | None, warnings: Iterable[MeasureWarning], *, size: float | None = None
) -> Figure:
    """A value with its warnings. `size` is the `beside` of `number`; by default, its own."""
    if value is None:
        return Figure(NONE, [])
    shown = number(value, abs(value) if size is None else size)
    return Figure(shown, [each.label for each in warnings])


def tally(found: Tally | None, warnings: Sequence[MeasureWarning] = ()) -> Figure:
    """One pass's mean. Without `warnings` from its record, it still carries its gaps."""
    if found is None:
        return Figure(NONE, [])
    hits = (found.mean or 0) * found.n
    is_share = hits > 0.5 and math.isclose(hits, round(hits))
    gaps = [gaps_warning(found.unscored)] if found.unscored else []
    return figure(found.mean, warnings or gaps, size=1 if is_share else None)
