"""The evidence that pages draw."""

from collections.abc import Sequence
from typing import NamedTuple

from evh.analysis.leaderboard import Evidence, evidence_for
from evh.analysis.overview import RoundView, round_view
from evh.analysis.reader import Reader
from evh.analysis.rounds import rounds_of
from evh.analysis.slices import add_slices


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
