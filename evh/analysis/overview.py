"""The views of several goals, or of their rounds. One bad goal does not hide the others."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal, TypeVar

from msgspec import Struct

from evh import findings
from evh.analysis.leaderboard import leaderboard_of
from evh.analysis.reader import Reader
from evh.analysis.rounds import Round, rounds_named, rounds_of, several_open
from evh.analysis.shifts import ShiftView, shift_views
from evh.analysis.view import View
from evh.errors import EvhError
from evh.findings import Finding
from evh.project.project import Project
from evh.records.steps import RoundClose, Verdict

T = TypeVar("T")


class ScoringEntry(Struct, kw_only=True):
    """One re-score of a round."""

    at: datetime
    scorer: str | None
    why: str | None
    written: list[str]
    shifts: list[ShiftView]


class Concluded(Struct, kw_only=True):
    """What a round was closed with."""

    at: datetime
    conclusion: str
    scorers: tuple[str, ...]
    decision: Verdict


class RoundView(Struct, kw_only=True):
    """A round's history, and its arms as they are read now."""

    goal: str
    round: str
    id: str
    at: datetime
    status: Literal["open", "closed"]
    scorer: str | None
    """The scorer of its latest re-score, else the one that it opened with."""
    opened_with: str | None
    carried: list[str]
    changes: tuple[str, ...]
    shifts: list[ShiftView]
    """The carried arms before and after the scoring change that it opened with."""
    scoring: list[ScoringEntry]
    rescored: int
    """How many of its arms are read from a re-score."""
    evidence: View
    concluded: Concluded | None


class Goals(Struct):
    goals: list[View]
    errors: list[Finding]
    """Goals that could not be read."""


class Rounds(Struct):
    rounds: list[RoundView]
    errors: list[Finding]


def goals(project: Project, only: str | None = None) -> Goals:
    """Suites come after the goals. One that is named comes alone."""
    if not (project.is_suite(only) if only else project.suite_names()):
        return Goals(*each_goal(project, only, lambda reader: [leaderboard_of(reader).view]))
    from evh.analysis.suites.leaderboard import each_suite

    parts, errors = ([], []) if only else each_goal(project, None, lambda r: [leaderboard_of(r)])
    whole, more_errors = each_suite(project, only, parts)
    views = [each.view for each in parts] + [each.view for each in whole]
    return Goals(views, list(dict.fromkeys(errors + more_errors)))


def rounds(project: Project, only: str | None = None, name: str | None = None) -> Rounds:
    def views(reader: Reader) -> list[RoundView]:
        chosen = rounds_named(reader.ledger, name) if name else rounds_of(reader.ledger)
        return [round_view(reader, each) for each in chosen]

    found = Rounds(*each_goal(project, only, views))
    if name and not found.rounds:
        raise EvhError(findings.UNKNOWN_ROUND, f"there is no round {name!r}", "evh rounds")
    return found


def round_view(reader: Reader, chosen: Round, view: View | None = None) -> RoundView:
    view = view or leaderboard_of(reader, chosen).view
    if chosen.close is None:
        view.notes += several_open(reader.ledger)
    opened, close, by_id = chosen.open.record, chosen.close, reader.ledger.by_id
    return RoundView(
        goal=opened.goal,
        round=chosen.name,
        id=chosen.id,
        at=opened.at,
        status="closed" if close else "open",
        scorer=chosen.scorer,
        opened_with=chosen.opened_with,
        carried=sorted(opened.carried),
        changes=opened.changes,
        shifts=shift_views(reader, chosen, opened.at, opened.shifts),
        scoring=[
            ScoringEntry(
                at=entry.at,
                scorer=entry.scorer,
                why=entry.why,
                written=[by_id[each].path for each in entry.written if each in by_id],
                shifts=shift_views(reader, chosen, entry.at, entry.shifts),
            )
            for entry in (scoring.record for scoring in chosen.scorings)
        ],
        rescored=sum(arm.read_from == "rescored" for arm in view.arms),
        evidence=view,
        concluded=_concluded(close.record) if close else None,
    )


def _concluded(close: RoundClose) -> Concluded:
    return Concluded(
        at=close.at, conclusion=close.conclusion, scorers=close.scorers, decision=close.decision
    )


def each_goal(
    project: Project, only: str | None, read: Callable[[Reader], list[T]]
) -> tuple[list[T], list[Finding]]:
    names = [only] if only else project.goal_names()
    found: list[T] = []
    errors = []
    for name in names:
        try:
            found += read(Reader(project, project.goal(name)))
        except EvhError as error:
            if len(names) == 1:
                raise
            errors.append(error.finding)
    return found, errors
