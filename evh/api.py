"""A project from Python, in a notebook or a test. Each call is a command's action or view."""

import gc
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from evh import findings
from evh.analysis.export import item_rows, summary_rows
from evh.analysis.leaderboard import Leaderboard
from evh.analysis.lookup import leaderboard_named
from evh.analysis.overview import Goals
from evh.analysis.view import View
from evh.errors import EvhError
from evh.findings import Finding
from evh.project import project as projects
from evh.render.notebook import show_as
from evh.render.views import draw_goals
from evh.usercode.launch import close_launchers

if TYPE_CHECKING:
    from evh.actions.importing.files import ImportResult
    from evh.actions.preview import Preview
    from evh.actions.rescore_plan import RescoreResult
    from evh.actions.run import RunResult
    from evh.analysis.suites.leaderboard import SuiteLeaderboard
    from evh.gate.result import Gate

__all__ = ["Project", "open_project"]

P = ParamSpec("P")
T = TypeVar("T")
_WARNED_OF = (findings.PROVISIONAL, findings.INCOMPLETE, findings.WARNS)

show_as(View, lambda view: draw_goals(Goals([view], [])))


def _tidily(call: Callable[P, T]) -> Callable[P, T]:
    """A command leaves its processes and open files to its exit. The caller here lives on."""

    @wraps(call)
    def then_tidy(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return call(*args, **kwargs)
        finally:
            close_launchers()
            gc.collect()  # A project's parts refer to one another, and some hold a file.

    return then_tidy


@_tidily
def open_project(path: str | PathLike[str] = ".", *, at: str | None = None) -> "Project":
    """The project in this folder or the nearest above it, in the work tree or at a Git revision."""
    folder = Path(path).expanduser()
    if not folder.exists():
        raise EvhError(findings.NO_PROJECT, f"{folder} does not exist", "check the path")
    found = projects.Project.open(folder, revision=at)
    return Project(found.root, found.revision)


class Project:
    """Each call reads the files afresh, so one object serves a whole notebook.

    `goal` may name a suite, and may be left out where only one goal or suite fits.
    """

    def __init__(self, root: Path, revision: str | None) -> None:
        self._root = root
        self._revision = revision

    def __repr__(self) -> str:
        at = f", at={self._revision!r}" if self._revision else ""
        return f"evh.open_project({str(self._root)!r}{at})"

    @_tidily
    def goals(self) -> list[str]:
        """The goals' names. Suites are left out, as their rows are their parts'."""
        return self._open().goal_names()

    @_tidily
    def view(self, goal: str | None = None, *, round: str | None = None) -> View:
        """The arms, best first, and the decision: what `evh goals --json` gives."""
        return self._leaderboard(goal, round, []).view

    @_tidily
    def rows(
        self,
        goal: str | None = None,
        *,
        round: str | None = None,
        arm: str | Sequence[str] = (),
        each_pass: bool = False,
    ) -> list[dict[str, Any]]:
        """A row for each arm and item: what `evh export` gives. A gap is None."""
        arms = _names(arm)
        leaderboard = self._leaderboard(goal, round, arms)
        _warn(leaderboard.view.notes)
        return list(item_rows(leaderboard, arms, each_pass=each_pass).rows)

    @_tidily
    def summary(
        self, goal: str | None = None, *, round: str | None = None, arm: str | Sequence[str] = ()
    ) -> list[dict[str, Any]]:
        """A row for each arm and measure: what `evh export --summary` gives."""
        arms = _names(arm)
        leaderboard = self._leaderboard(goal, round, arms)
        _warn(leaderboard.view.notes)
        return list(summary_rows(leaderboard, arms).rows)

    @_tidily
    def preview(
        self,
        goal: str | None = None,
        *,
        round: str | None = None,
        scorer: str | PathLike[str] | None = None,
        keep_going: bool = False,
    ) -> "Preview":
        """What a re-score would change: what `evh score-preview --json` gives.

        `scorer` is tried in place of the goal's: a path from the root, or `builtin:NAME`.
        """
        from evh.actions.preview import Preview, PreviewOptions, preview
        from evh.render.scoring import draw_preview

        show_as(Preview, draw_preview)
        options = PreviewOptions(goal=goal, round=round, scorer=scorer, keep_going=keep_going)
        return preview(self._work_tree("preview", keeps_index=False), options).preview

    @_tidily
    def run(
        self,
        goal: str | None = None,
        *,
        arm: str | Sequence[str] = (),
        round: str | None = None,
        stale: bool = False,
        again: bool = False,
        repeats: int = 1,
        race: bool = False,
        smoke: int | None = None,
        replace: bool = False,
        dry_run: bool = False,
        budget: float | None = None,
        concurrency: int | None = None,
        commit: bool = False,
    ) -> "RunResult":
        """Measure the arms that need it: what `evh run --json` gives.

        Where the command exits with 2, this raises. The outputs are kept all the same.
        """
        from evh.actions.run import RunOptions, RunResult, run_arms
        from evh.render.running import draw_run_result

        show_as(RunResult, draw_run_result)
        _at_least(1, repeats=repeats, smoke=smoke, concurrency=concurrency)
        _at_least(0, budget=budget)
        options = RunOptions(
            goal=goal,
            arms=_names(arm),
            round=round,
            stale=stale,
            again=again,
            repeats=repeats,
            race=race,
            smoke=smoke,
            replace=replace,
            dry_run=dry_run,
            budget=budget,
            concurrency=concurrency,
            commit=commit,
        )
        result = run_arms(self._work_tree("run", keeps_index=not dry_run), options)
        if result.errors:
            raise EvhError.of(result.errors[0])
        _warn(result.notes)
        return result

    @_tidily
    def rescore(
        self,
        goal: str | None = None,
        *,
        arm: str | Sequence[str] = (),
        round: str | None = None,
        base: str | None = None,
        why: str | None = None,
        keep_going: bool = False,
        commit: bool = False,
    ) -> "RescoreResult":
        """Score stored outputs with today's scorer: what `evh rescore --json` gives."""
        from evh.actions.rescore import RescoreOptions, rescore
        from evh.actions.rescore_plan import RescoreResult
        from evh.render.scoring import draw_rescored

        show_as(RescoreResult, draw_rescored)
        options = RescoreOptions(
            goal=goal,
            arms=_names(arm),
            round=round,
            base=base,
            why=why,
            keep_going=keep_going,
            commit=commit,
        )
        result = rescore(self._work_tree("rescore"), options)
        _warn(result.notes)
        return result

    @_tidily
    def record(
        self,
        goal: str,
        arm: str,
        rows: Iterable[Mapping[str, Any]],
        *,
        scorer: str | PathLike[str] | None = None,
        round: str | None = None,
        replace: bool = False,
        keep_going: bool = False,
        commit: bool = False,
    ) -> "ImportResult":
        """Store results that this program made itself: what `evh import --json` gives.

        A row has an item's `id` or `input`, and its `output`, `messages`, `scores` or `error`.
        The goal and its dataset are made if they are absent.
        """
        from evh.actions.importing.files import ImportResult, import_rows
        from evh.actions.importing.goal import scorer_named
        from evh.actions.importing.plan import ImportOptions
        from evh.render.imports import draw_imported

        show_as(ImportResult, draw_imported)
        project = self._work_tree("record")
        options = ImportOptions(
            scorer=scorer_named(project, scorer, self._root) if scorer else None,
            round=round,
            replace=replace,
            keep_going=keep_going,
            commit=commit,
        )
        result = import_rows(project, goal, arm, rows, options)
        _warn(result.notes)
        return result

    @_tidily
    def gate(
        self, goal: str | None = None, *, base: str | None = None, arm: str | None = None
    ) -> "Gate":
        """Check for regressions: what `evh gate --json` gives. It is true only for a pass."""
        from evh.gate.gate import gate
        from evh.gate.result import Gate
        from evh.render.gate import draw_gate

        show_as(Gate, draw_gate)
        return gate(self._open(), goal, arm, base)

    def _work_tree(self, call: str, *, keeps_index: bool = True) -> projects.Project:
        if self._revision:
            message = f"`{call}` runs the work tree's code, and this project is a commit"
            raise EvhError(findings.USAGE, message, "open the project without `at`")
        return self._open(keeps_index=keeps_index)

    def _open(self, *, keeps_index: bool = True) -> projects.Project:
        return projects.Project.open(self._root, revision=self._revision, keeps_index=keeps_index)

    def _leaderboard(
        self, goal: str | None, round: str | None, arms: list[str]
    ) -> "Leaderboard | SuiteLeaderboard":
        leaderboard = leaderboard_named(self._open(), goal, round, arms[0] if arms else None)
        # A command would exit with 1. A caller must not take the remaining arms for all of them.
        if lacking := findings.having(findings.INCOMPLETE, leaderboard.view.notes):
            raise EvhError.of(lacking[0])
        return leaderboard


def _names(arm: str | Sequence[str]) -> list[str]:
    return [arm] if isinstance(arm, str) else list(arm)


def _at_least(least: int, **given: float | None) -> None:
    for name, value in given.items():
        if value is not None and not value >= least:
            raise EvhError(findings.USAGE, f"`{name}` is {value}", f"give {least} or more")


def _warn(notes: Iterable[Finding]) -> None:
    """A script prints no notes, and these say that its numbers are not what they seem."""
    for note in dict.fromkeys(notes):
        if any(findings.having(effect, [note]) for effect in _WARNED_OF):
            warnings.warn(f"[{note.code}] {note.message} (fix: {note.fix})", stacklevel=4)
