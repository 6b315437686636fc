"""evh promote, evh retire, evh resolve, evh place"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evh import findings
from evh.actions import choices
from evh.actions.choices import ChoiceOptions, ChoiceResult
from evh.actions.place import place as place_records
from evh.actions.purge import purge as purge_run
from evh.actions.transaction import Options
from evh.cli import session
from evh.cli.options import AsJson, Commit, GoalName, RoundName, Why
from evh.errors import EvhError
from evh.render.doc import Doc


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
    options = ChoiceOptions(goal=goal_name, round=round_name, why=why, commit=commit)
    session.show(choices.promote(session.project(), arm, options), _draw, as_json)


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
    project, options = session.project(), ChoiceOptions(goal=goal_name, why=why, commit=commit)
    if run and purge and not (arm or undo):
        result = purge_run(project, run, options)
    elif arm is not None and not (run or purge):
        result = choices.retire(project, arm, options, undo=undo)
    else:
        fix = "evh retire --arm ARM --why TEXT, or: evh retire --run ID --purge"
        raise EvhError(findings.USAGE, "retire takes an arm, or a run to purge", fix)
    session.show(result, _draw, as_json)


def resolve(
    keep: Annotated[str, Option(metavar="ID", help="The record that stays current.")],
    why: Why = None,
    commit: Commit = False,
    as_json: AsJson = False,
) -> None:
    """Settle records that diverged in a merge, without running anything."""
    options = ChoiceOptions(why=why, commit=commit)
    session.show(choices.resolve(session.project(), keep, options), _draw, as_json)


def place(
    directory: Annotated[
        Path,
        Argument(metavar="DIR", exists=True, file_okay=False, help="The folder that --out wrote."),
    ],
    commit: Commit = False,
    as_json: AsJson = False,
) -> None:
    """Write records that --out set aside anew as results, where views read them."""
    session.show(
        place_records(session.project(), directory, Options(commit=commit)), _draw, as_json
    )


def _draw(result: ChoiceResult) -> Doc:
    return Doc().line(result.summary)
