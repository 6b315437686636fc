"""Checking the imported samples against the totals that the tool itself reported."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from evh import findings
from evh.findings import Finding
from evh.importers.parsing import finite


def mean(values: Iterable[float]) -> float | None:
    every = list(values)
    return sum(every) / len(every) if every else None


def compare_total(path: Path, what: str, found: float | None, reported: Any) -> list[Finding]:
    """A note, if a figure that the tool reported is not the one that its samples give."""
    stated = finite(reported)
    if found is None or stated is None or math.isclose(found, stated, abs_tol=1e-6):
        return []
    return [
        Finding(
            findings.TOTALS_DIFFER,
            f"{path}: {what} is {found:.7g} in the samples, but {stated:.7g} is reported",
            "evh uses the samples; if some are missing, import the whole log",
        )
    ]
