"""What commands share: opening the project, setting up scoring, and finishing a write."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from evh.cli import output
from evh.errors import EvhError
from evh.findings import Finding
from evh.project.goals import Goal
from evh.project.project import Project
from evh.render.doc import Doc

if TYPE_CHECKING:
    from evh.scoring.pipeline import Scoring


class Writes(Protocol):
    notes: list[Finding]
    commit: str | None


class Written(Struct, kw_only=True):
    """The reply of a command that has no more to tell than which records it wrote."""

    written: list[str]
    notes: list[Finding] = []
    commit: str | None = None


W = TypeVar("W", bound=Writes)


def project_to_read(at: str | None = None, *, keeps_index: bool = True) -> Project:
    return Project.open(Path.cwd(), revision=at, keeps_index=keeps_index)


def project_to_write(commit: bool) -> Project:
    project = Project.open(Path.cwd())
    if commit:
        project.git.require("--commit")
    return project


def reason(project: Project, goal: Goal | None, text: str | None) -> str | None:
    """Text from the command line ends up in a record, so it is redacted like any other."""
    return text and project.redactor(goal).text(text)


def paced(
    goal: Goal,
    concurrency: int | None,
    rate: float | None,
    timeout: float | None,
    retries: int | None,
) -> Goal:
    """The goal with the flags in place of what its `[run]` table says."""
    flags = {"concurrency": concurrency, "rate": rate, "timeout": timeout, "retries": retries}
    given = {key: value for key, value in flags.items() if value is not None}
    return replace(goal, run=replace(goal.run, **given))


@contextmanager
def scoring_for(
    project: Project,
    goal: Goal,
    jobs: int | None = None,
    scheduler: str | None = None,
    *,
    keep_going: bool = False,
) -> Iterator["Scoring"]:
    from evh.cli.progress import progress_bar
    from evh.scoring.executors import executor_for

    with closing(executor_for(project.root, jobs, scheduler)) as executor, progress_bar() as bar:
        from evh.scoring.pipeline import Scoring

        yield Scoring(project, goal, executor, keep_going, bar)


def finish(
    project: Project,
    reply: W,
    draw: Callable[[W], Doc],
    *,
    commit: bool,
    as_json: bool,
    subject: str = "",
) -> None:
    """Commit if asked, and print. `subject` is for a command that writes no record."""
    if commit:
        reply.commit = commit_written(project, subject)

    def draw_all(reply: W) -> Doc:
        doc = draw(reply)
        return doc.line(f"Committed as {reply.commit[:12]}.") if reply.commit else doc

    output.answer(reply, draw_all, as_json, reply.notes)


def finish_plainly(
    project: Project, notes: list[Finding], otherwise: str, *, commit: bool, as_json: bool
) -> None:
    """Say what was recorded, or `otherwise` where nothing needed to be."""
    from evh.changes.headlines import headline

    added = project.store.added
    said = headline([entry.record for entry in added]) if added else otherwise
    reply = Written(written=[entry.path for entry in added], notes=notes)
    finish(project, reply, lambda _: Doc().line(said), commit=commit, as_json=as_json, subject=said)


def commit_written(project: Project, subject: str) -> str | None:
    from evh.actions.commit import commit
    from evh.render.commits import commit_message

    records = [entry.record for entry in project.store.added]
    measures = {}
    for name in {record.goal for record in records}:
        with suppress(EvhError):
            measures[name] = project.goal(name).deciding.measure
    return commit(project, commit_message(records, measures) if records else subject)
