"""What the readers of the several tools' logs share."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.importers.results import Case, ImportedArm
from evh.phrases import hint
from evh.tables import MAX_LOG_BYTES, check_unpacked, parse_json, reach

T = TypeVar("T")

LABEL_NAMES = frozenset(
    {"answer", "answers", "answerKey", "expected", "expected_answer", "expected_output", "gold"}
    | {"ground_truth", "label", "reference", "solution", "target"}
)
"""Fields that hold a label by convention, unless a prompt uses them."""


class Log(Struct, kw_only=True):
    """One arm as a file has it, before it meets the other arms of its task."""

    task: str
    arm: ImportedArm
    measures: list[str]
    path: Path
    run: str
    """The tool's own mark of the run, which a copy of the log shares."""
    variant: str
    """The solver, backend or prompt: what best tells this arm from another of its name."""
    settings: dict[str, Any] = {}
    """What else may tell them apart."""
    labels: frozenset[str] = frozenset()
    """Fields of the inputs that are labels."""
    notes: list[Finding] = []


class Fields(Struct, frozen=True):
    """The user's choice of id and input within a tool's record of a sample."""

    id: str | None = None
    input: str | None = None

    def apply(self, case: Case, record: dict[str, Any], place: str) -> Case:
        if self.input is not None:
            case.input = _pick(record, self.input, place)
        if self.id is not None:
            value = _pick(record, self.id, place)
            if isinstance(value, dict | list) or not str(value).strip():
                raise EvhError(
                    findings.BAD_CELL,
                    f"{place}: {self.id} is not a text or a number, so it cannot be an id",
                    "name another field with --id",
                )
            whole = isinstance(value, float) and value.is_integer()
            case.id = str(int(value) if whole else value).strip()
        return case


def _pick(record: dict[str, Any], name: str, place: str) -> Any:
    value = reach(record, name)
    if value is None:
        raise EvhError(findings.NO_FIELD, f"{place} has no field {name!r}", hint(name, record))
    return value


def load_json(path: Path) -> Any:
    check_unpacked(path.stat().st_size, MAX_LOG_BYTES, str(path))
    return parse_json(path.read_bytes(), str(path))


def shaped(value: Any, shape: type[T], place: str) -> T:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise bad_log(place, str(error)) from None


def bad_log(place: str, cause: str) -> EvhError:
    return EvhError(
        findings.BAD_LOG,
        f"{place} cannot be read as a log: {cause}",
        "copy or export it again from the tool that wrote it, or move it out of the folder",
    )


def no_samples(path: Path, fix: str) -> EvhError:
    return EvhError(findings.NO_SAMPLES, f"{path} holds no samples, only totals at most", fix)


def finite(value: Any) -> float | None:
    """A number, a bool or the text of a number, as a float; otherwise None."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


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
