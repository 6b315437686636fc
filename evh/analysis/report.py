"""What `evh report` draws of one goal: its leaderboard with slices, and that of each round."""

from collections.abc import Sequence
from typing import NamedTuple

from evh.analysis.leaderboard import Leaderboard, leaderboard_of
from evh.analysis.overview import RoundView, round_view
from evh.analysis.reader import Reader
from evh.analysis.rounds import rounds_of
from evh.analysis.slices import add_slices


class RoundReport(NamedTuple):
    round: RoundView
    leaderboard: Leaderboard


class GoalReport(NamedTuple):
    leaderboard: Leaderboard
    rounds: list[RoundReport]


def goal_report(reader: Reader, by: Sequence[str] | None) -> GoalReport:
    whole = leaderboard_of(reader)
    add_slices(whole, by)
    rounds = []
    for each in rounds_of(reader.ledger):
        leaderboard = leaderboard_of(reader, each)
        rounds.append(RoundReport(round_view(reader, each, leaderboard.view), leaderboard))
    return GoalReport(whole, rounds)
