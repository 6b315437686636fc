"""Reading a project from Python, in a notebook or a test. Nothing here writes a record."""

import warnings
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evh import findings
from evh.analysis.export import item_rows, summary_rows
from evh.analysis.leaderboard import Leaderboard
from evh.analysis.lookup import leaderboard_named
from evh.analysis.view import View
from evh.errors import EvhError
from evh.project import project as projects

if TYPE_CHECKING:
    from evh.actions.preview import Preview

__all__ = ["Project", "open_project"]


def open_project(path: str | PathLike[str] = ".", *, at: str | None = None) -> "Project":
    """The project in this folder or the nearest above it, in the work tree or at a Git revision."""
    folder = Path(path).expanduser()
    if not folder.exists():
        raise EvhError(findings.NO_PROJECT, f"{folder} does not exist", "check the path")
    found = projects.Project.open(folder, revision=at)
    return Project(found.root, found.revision)


class Project:
    """Each call reads the files afresh, so one object serves a whole notebook.

    `goal` may be left out where only one goal fits.
    """

    def __init__(self, root: Path, revision: str | None) -> None:
        self._root = root
        self._revision = revision

    def __repr__(self) -> str:
        at = f", at={self._revision!r}" if self._revision else ""
        return f"evh.open_project({str(self._root)!r}{at})"

    def goals(self) -> list[str]:
        """The goals' names."""
        return self._open().goal_names()

    def view(self, goal: str | None = None, *, round: str | None = None) -> View:
        """The arms, best first, and the decision: what `evh goals --json` gives."""
        return self._leaderboard(goal, round, []).view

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
        leaderboard = _warned(self._leaderboard(goal, round, arms))
        return list(item_rows(leaderboard, arms, each_pass=each_pass).rows)

    def summary(
        self, goal: str | None = None, *, round: str | None = None, arm: str | Sequence[str] = ()
    ) -> list[dict[str, Any]]:
        """A row for each arm and measure: what `evh export --summary` gives."""
        arms = _names(arm)
        return list(summary_rows(_warned(self._leaderboard(goal, round, arms)), arms).rows)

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
        from evh.actions.preview import PreviewOptions, preview

        if self._revision:
            message = "a preview runs the work tree's scorer, and this project is a commit"
            raise EvhError(findings.USAGE, message, "open the project without `at`")
        options = PreviewOptions(goal=goal, round=round, scorer=scorer, keep_going=keep_going)
        return preview(self._open(keeps_index=False), options).preview

    def _open(self, *, keeps_index: bool = True) -> projects.Project:
        return projects.Project.open(self._root, revision=self._revision, keeps_index=keeps_index)

    def _leaderboard(self, goal: str | None, round: str | None, arms: list[str]) -> Leaderboard:
        leaderboard = leaderboard_named(self._open(), goal, round, arms[0] if arms else None)
        # A command would exit with 1. A caller must not take the remaining arms for all of them.
        if lacking := findings.having(findings.INCOMPLETE, leaderboard.view.notes):
            raise EvhError.of(lacking[0])
        return leaderboard


def _names(arm: str | Sequence[str]) -> list[str]:
    return [arm] if isinstance(arm, str) else list(arm)


def _warned(leaderboard: Leaderboard) -> Leaderboard:
    """Rows have no place for the notes that say their numbers cannot be compared."""
    for note in findings.having(findings.PROVISIONAL, leaderboard.view.notes):
        warnings.warn(f"[{note.code}] {note.message} (fix: {note.fix})", stacklevel=3)
    return leaderboard
