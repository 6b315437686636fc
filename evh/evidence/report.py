"""The evidence that pages draw."""

from collections.abc import Sequence
from typing import NamedTuple

from evh.evidence.diff import Diff
from evh.evidence.evidence import Evidence, evidence_for
from evh.evidence.overview import RoundView, round_view
from evh.evidence.reader import Reader
from evh.evidence.rounds import rounds_of
from evh.evidence.slices import add_slices
from evh.project.project import Project


class RoundReport(NamedTuple):
    round: RoundView
    evidence: Evidence


class GoalReport(NamedTuple):
    evidence: Evidence
    rounds: list[RoundReport]


def goal_report(reader: Reader, by: Sequence[str] | None) -> GoalReport:
    whole = evidence_for(reader)
    add_slices(whole, by)
    rounds = []
    for each in rounds_of(reader.ledger):
        evidence = evidence_for(reader, each)
        rounds.append(RoundReport(round_view(reader, each, evidence.view), evidence))
    return GoalReport(whole, rounds)


def sides_of(project: Project, diff: Diff) -> dict[str, tuple[Evidence | None, Evidence | None]]:
    """For each goal that a diff finds changed, the items behind its two views."""

    def read(side: Project, name: str) -> Evidence:
        return evidence_for(Reader(side, side.goal(name)))

    then = project.at(diff.base)
    return {
        goal.goal: (
            read(then, goal.goal) if goal.before else None,
            read(project, goal.goal) if goal.after else None,
        )
        for goal in diff.goals
        if goal.status != "unchanged"
    }
