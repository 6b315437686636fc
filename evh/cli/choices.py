"""evh promote, evh retire, evh resolve, evh place"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evh import findings
from evh.actions import aside, choices
from evh.actions.purge import purge as purge_run
from evh.analysis.goal_choice import choose_goal
from evh.cli import session
from evh.cli.options import AsJson, Commit, GoalName, RoundName, Why
from evh.errors import EvhError


def promote(
    arm: Annotated[
        str, Option(metavar="ARM", help="The arm whose measured run becomes the baseline.")
    ],
    goal_name: GoalName = None,
    round_name: RoundName = None,
    why: Why = None,
    commit: Commit = False,
    as_json: AsJson = False,
) -> None:
    """Pin an arm's run as the goal's baseline. Running the arm again does not move it."""
    project = session.project_to_write(commit)
    goal = choose_goal(project, goal_name, arm=arm, round_name=round_name)
    with project.store.locked():
        choices.promote(project, goal, arm, round_name, session.reason(project, goal, why))
    already = f"That run of {arm} is the baseline already."
    session.finish_plainly(project, [], already, commit=commit, as_json=as_json)


def retire(
    arm: Annotated[str | None, Option(metavar="ARM", help="The arm to take out.")] = None,
    undo: Annotated[bool, Option("--undo", help="Bring the arm back.")] = False,
    run: Annotated[str | None, Option(metavar="ID", help="The run to purge.")] = None,
    purge: Annotated[
        bool, Option("--purge", help="Remove a run that holds a secret, with its re-scores.")
    ] = False,
    goal_name: GoalName = None,
    why: Why = None,
    commit: Commit = False,
    as_json: AsJson = False,
) -> None:
    """Take an arm out of decisions and gates. Its records stay, and closed rounds keep it."""
    project = session.project_to_write(commit)
    notes = []
    if run and purge and not (arm or undo):
        notes = purge_run(project, run, session.reason(project, None, why))
        already = f"Run {run} is purged."
    elif arm is not None and not (run or purge):
        goal = choose_goal(project, goal_name, arm=arm)
        with project.store.locked():
            choices.retire(project, goal, arm, session.reason(project, goal, why), undo=undo)
        already = f"{arm} is not retired." if undo else f"{arm} is retired already."
    else:
        fix = "evh retire --arm ARM --why TEXT, or: evh retire --run ID --purge"
        raise EvhError(findings.USAGE, "retire takes an arm, or a run to purge", fix)
    session.finish_plainly(project, notes, already, commit=commit, as_json=as_json)


def resolve(
    keep: Annotated[str, Option(metavar="ID", help="The record that stays current.")],
    why: Why = None,
    commit: Commit = False,
    as_json: AsJson = False,
) -> None:
    """Settle records that diverged in a merge, without running anything."""
    project = session.project_to_write(commit)
    with project.store.locked():
        choices.resolve(project, keep, session.reason(project, None, why))
    already = f"{keep} is the one current record already."
    session.finish_plainly(project, [], already, commit=commit, as_json=as_json)


def place(
    directory: Annotated[
        Path,
        Argument(metavar="DIR", exists=True, file_okay=False, help="The folder that --out wrote."),
    ],
    commit: Commit = False,
    as_json: AsJson = False,
) -> None:
    """Write records that --out set aside anew as results, where views read them."""
    project = session.project_to_write(commit)
    with project.store.locked():
        notes = aside.place(project, directory)
    already = "These records are in place already."
    session.finish_plainly(project, notes, already, commit=commit, as_json=as_json)
