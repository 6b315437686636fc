"""What `evh report` draws: each goal's leaderboard, slices, trends and rounds, and each suite."""

from collections.abc import Sequence
from typing import NamedTuple

from evh.analysis.leaderboard import Leaderboard, leaderboard_of
from evh.analysis.overview import RoundView, each_goal, round_view
from evh.analysis.reader import Reader
from evh.analysis.rounds import rounds_of
from evh.analysis.slices import add_slices
from evh.analysis.suites.leaderboard import SuiteLeaderboard, each_suite
from evh.analysis.trends import Trends, has_history, trends_of
from evh.analysis.view import View
from evh.findings import Finding
from evh.project.project import Project


class RoundReport(NamedTuple):
    round: RoundView
    leaderboard: Leaderboard


class GoalReport(NamedTuple):
    leaderboard: Leaderboard
    rounds: list[RoundReport]
    trends: Trends | None = None
    """None where no arm has two runs."""


class Reports(NamedTuple):
    goals: list[GoalReport]
    suites: list[SuiteLeaderboard]
    errors: list[Finding]

    @property
    def views(self) -> list[View]:
        """The suites first."""
        return [each.view for each in self.suites] + [each.leaderboard.view for each in self.goals]


def reports_of(project: Project, only: str | None, by: Sequence[str] | None) -> Reports:
    """A suite that is named comes with its parts."""
    if only and project.is_suite(only):
        parts = project.parts(project.suite(only))
        goals, errors = [_goal_report(Reader(project, goal), by) for goal in parts], list[Finding]()
    else:
        goals, errors = each_goal(project, only, lambda reader: [_goal_report(reader, by)])
        if only:
            return Reports(goals, [], errors)
    suites, more_errors = each_suite(project, only, [each.leaderboard for each in goals])
    return Reports(goals, suites, list(dict.fromkeys(errors + more_errors)))


def _goal_report(reader: Reader, by: Sequence[str] | None) -> GoalReport:
    whole = leaderboard_of(reader)
    add_slices(whole, by)
    rounds = []
    for each in rounds_of(reader.ledger):
        leaderboard = leaderboard_of(reader, each)
        rounds.append(RoundReport(round_view(reader, each, leaderboard.view), leaderboard))
    return GoalReport(whole, rounds, trends_of(whole) if has_history(whole) else None)
