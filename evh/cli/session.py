"""What the commands share: the project that they stand in, and how a result is printed."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypeVar

from evh.cli import output
from evh.findings import Finding
from evh.project.project import Project
from evh.records.ids import short
from evh.render.doc import Doc


class Result(Protocol):
    notes: list[Finding]
    commit: str | None


R = TypeVar("R", bound=Result)


def project(at: str | None = None, *, keeps_index: bool = True) -> Project:
    return Project.open(Path.cwd(), revision=at, keeps_index=keeps_index)


def show(result: R, draw: Callable[[R], Doc], as_json: bool) -> None:
    """Print an action's result, with its notes and the commit that it made."""

    def draw_all(result: R) -> Doc:
        doc = draw(result)
        return doc.line(f"Committed as {short(result.commit)}.") if result.commit else doc

    output.answer(result, draw_all, as_json, result.notes)
