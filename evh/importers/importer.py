"""The interface of an importer: what it is given, and what it returns."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.importers.parsing import load_outline
from evh.importers.results import ID_SEPARATOR, Case, ImportedArm
from evh.phrases import hint
from evh.tables import MAX_ITEM_BYTES, parse_json, reach

LABEL_NAMES = frozenset(
    {"answer", "answers", "answerKey", "expected", "expected_answer", "expected_output", "gold"}
    | {"ground_truth", "label", "reference", "solution", "target"}
)
"""Fields that hold a label by convention, unless a prompt uses them."""


class Attempt(NamedTuple):
    """One try at a run, for a tool that writes a new log when it retries."""

    run: str
    is_complete: bool
    started: str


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
    lower_is_better: frozenset[str] = frozenset()
    aggregate: str | None = None
    answer_field: str | None = None
    attempt: Attempt | None = None


class ChosenFields(Struct, frozen=True):
    """The user's choice of id and input within a tool's record of a sample."""

    ids: Sequence[str] = ()
    input: str | None = None

    def apply(self, case: Case, record: dict[str, Any], place: str) -> Case:
        if self.input is not None:
            case.input = _pick(record, self.input, place)
        if self.ids:
            case.id = ID_SEPARATOR.join(_id_part(record, name, place) for name in self.ids)
        return case


def _id_part(record: dict[str, Any], name: str, place: str) -> str:
    value = _pick(record, name, place)
    if isinstance(value, dict | list) or not str(value).strip():
        message = f"{place}: {name} is not a text or a number, so it cannot be an id"
        raise EvhError(findings.BAD_CELL, message, "name another field with --id")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _pick(record: dict[str, Any], name: str, place: str) -> Any:
    value = reach(record, name)
    if value is None:
        raise EvhError(findings.NO_FIELD, f"{place} has no field {name!r}", hint(name, record))
    return value


class Candidate:
    """A file that may be a log. It is parsed at most once, however many importers look at it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            self.start = file.read(4096).removeprefix(b"\xef\xbb\xbf").lstrip()

    def is_json(self, *, shape: Callable[[Any], bool], opening: bytes | None) -> bool:
        """Whether the top two levels of its JSON object have the shape.

        A file that cannot be parsed is judged by the pattern `opening`, so that a damaged log is
        reported and not passed over.
        """
        if self._document is None:
            return opening is not None and re.match(opening, self.start) is not None
        return shape(self._document)

    @cached_property
    def _document(self) -> Any:
        if not self.start.startswith(b"{"):
            return None
        # The first line alone spares reading the whole of a large file of JSON Lines.
        with suppress(EvhError), self.path.open("rb") as file:
            return parse_json(file.readline(MAX_ITEM_BYTES).partition(b"\r")[0], str(self.path))
        with suppress(EvhError):
            return load_outline(self.path)
        return None


def has_keys(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


class Importer(Struct, frozen=True, kw_only=True):
    """The reader of one tool's logs. `registry.IMPORTERS` lists them."""

    title: str
    """The tool's name in messages."""
    recognises: Callable[[Candidate], bool]
    """Whether the tool wrote this file, judged by its content."""
    read: Callable[[Path, ChosenFields], list[Log]]
    """The arms in one log."""
    logs_of: Callable[[Candidate], list[Path]] | None = None
    """For a tool that spreads a run over several files: the logs that one file stands for."""
