"""From the names that a caller gives to the rounds, records and leaderboards that they mean."""

from typing import TYPE_CHECKING

from evh import findings
from evh.analysis.goal_choice import choose_goal, choose_goal_or_suite
from evh.analysis.leaderboard import Leaderboard, leaderboard_of
from evh.analysis.reader import Reader
from evh.analysis.rounds import Round, find_round
from evh.analysis.selection import Selection, select, select_goal
from evh.errors import EvhError
from evh.project.goals import Goal
from evh.project.project import Project
from evh.records.base import Record
from evh.records.runs import Run
from evh.store.entry import Entry
from evh.store.ledger import Ledger

if TYPE_CHECKING:
    from evh.analysis.suites.leaderboard import SuiteLeaderboard


def round_named(ledger: Ledger, name: str | None) -> Round | None:
    return find_round(ledger, name) if name else None


def record_named(project: Project, given: str) -> Entry[Record] | None:
    """None where the word is no record's id, and so may be an arm's name."""
    try:
        return project.store.find(given, Record, "record")
    except EvhError as error:
        if error.finding.code != findings.UNKNOWN_ID:
            raise
        return None


def selection_named(
    project: Project, goal: str | None, round_name: str | None, arm: str | None
) -> tuple[Reader, Selection]:
    """The runs of a goal or a round that has no damage. `arm` helps to choose the goal."""
    reader = Reader(project, choose_goal(project, goal, arm=arm, round_name=round_name))
    ledger = reader.ledger.sound()
    return reader, select(ledger, reader.goal.dataset, round_named(ledger, round_name))


def leaderboard_named(
    project: Project, goal: str | None, round_name: str | None, arm: str | None
) -> "Leaderboard | SuiteLeaderboard":
    """`arm` helps to choose the goal."""
    chosen = choose_goal_or_suite(project, goal, arm=arm, round_name=round_name)
    if not isinstance(chosen, Goal):
        from evh.analysis.suites.leaderboard import suite_leaderboard

        return suite_leaderboard(project, chosen)
    reader = Reader(project, chosen)
    return leaderboard_of(reader, round_named(reader.ledger, round_name))


def results_of(then: Project, goal: str, usual_dataset: str) -> dict[str, Entry[Run]]:
    """Each unretired arm's result at a revision."""
    dataset = then.goal(goal).dataset if then.has_goal(goal) else usual_dataset
    return select_goal(then.store.ledger(goal).sound(), dataset).runs
