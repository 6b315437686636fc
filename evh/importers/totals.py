"""Checking the imported samples against the totals that the tool itself reported."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from evh import findings
from evh.findings import Finding
from evh.importers.parsing import finite
from evh.importers.results import TRUNCATED, Result
from evh.phrases import counted

_MISSING = "samples are missing from the log"


def mean(values: Iterable[float]) -> float | None:
    every = list(values)
    return sum(every) / len(every) if every else None


def differs(found: float | None, reported: Any) -> bool:
    stated = finite(reported)
    if found is None or stated is None:
        return False
    return not math.isclose(found, stated, rel_tol=1e-6, abs_tol=1e-6)


def check_count(
    path: Path, found: int, reported: Any, what: str = "the count", cause: str | None = None
) -> list[Finding]:
    """A note, if the log holds more or fewer of something than the tool says."""
    if not differs(found, reported):
        return []
    cause = cause or (_MISSING if found < float(reported) else "logs were joined or edited")
    message = f"{path.name}: {what} is {found} in the samples, but {reported} is reported: {cause}"
    return [Finding(findings.TOTALS_DIFFER, message, "import the whole log, with --replace")]


def check_figure(
    path: Path, measure: str, found: float | None, reported: Any, causes: Sequence[str]
) -> list[Finding]:
    """A note, if a figure that the tool reported is not the one that its samples give."""
    if not differs(found, reported):
        return []
    why = "; ".join(causes) or "the log was edited, or the tool's figure is not a plain mean"
    message = (
        f"{path.name}: as imported, {measure} is {found:.7g} in the samples, but "
        f"{float(reported):.7g} is reported. Likely cause: {why}"
    )
    fix = "evh uses the samples; do not compare its figure with the tool's"
    return [Finding(findings.TOTALS_DIFFER, message, fix)]


def missing_samples(found: int, reported: Any) -> list[str]:
    """As a cause for `check_figure`."""
    return [_MISSING] if found < (finite(reported) or 0) else []


def cut_off(path: Path, results: Iterable[Result]) -> list[Finding]:
    count = sum(bool(each.error) and each.error_code == TRUNCATED for each in results)
    message = (
        f"{path.name}: the token limit cut off {counted(count, 'output')}. The tool's scores "
        "count them as answers; in a re-score they are `truncated` gaps"
    )
    return (
        [Finding(findings.CUT_OFF, message, "raise the token limit, and run it again")]
        if count
        else []
    )
