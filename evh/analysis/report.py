"""What `evh report` draws of one goal: its leaderboard, slices and trends, and its rounds."""

from collections.abc import Sequence
from typing import NamedTuple

from evh.analysis.leaderboard import Leaderboard, leaderboard_of
from evh.analysis.overview import RoundView, round_view
from evh.analysis.reader import Reader
from evh.analysis.rounds import rounds_of
from evh.analysis.slices import add_slices
from evh.analysis.trends import Trends, has_history, trends_of


class RoundReport(NamedTuple):
    round: RoundView
    leaderboard: Leaderboard


class GoalReport(NamedTuple):
    leaderboard: Leaderboard
    rounds: list[RoundReport]
    trends: Trends | None = None
    """None where no arm has two runs."""


def goal_report(reader: Reader, by: Sequence[str] | None) -> GoalReport:
    whole = leaderboard_of(reader)
    add_slices(whole, by)
    rounds = []
    for each in rounds_of(reader.ledger):
        leaderboard = leaderboard_of(reader, each)
        rounds.append(RoundReport(round_view(reader, each, leaderboard.view), leaderboard))
    return GoalReport(whole, rounds, trends_of(whole) if has_history(whole) else None)
