"""Numbers as text, the same in views, pages and commit messages."""

from evh.phrases import counted
from evh.records.runs import Tally

NONE = "-"


def number(value: float | None, beside: float = 0) -> str:
    """`beside` is the size of its neighbours: among shares, 0.004 needs no further digits."""
    if value is None:
        return NONE
    size = abs(value)
    if size >= 1e9 or 0 < size < 1e-6:
        return f"{value:.2e}"
    if 0 < size < 0.01 and not (size >= 0.0005 and beside >= 0.01):
        return f"{value:.6f}" if size < 0.001 else f"{value:.4f}"
    return f"{value:,.{3 if size < 10 else 2 if size < 1000 else 0}f}"


def tally(found: Tally | None, beside: float = 0) -> str:
    if found is None:
        return NONE
    gaps = f" ({counted(found.unscored, 'gap')})" if found.unscored else ""
    return number(found.mean, beside) + gaps
