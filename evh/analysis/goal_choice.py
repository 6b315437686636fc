"""Which goal a command means when `--goal` is left out."""

from typing import Literal

from evh import findings
from evh.analysis.rounds import open_rounds, rounds_named
from evh.errors import EvhError
from evh.phrases import listed
from evh.project.goals import Goal
from evh.project.project import Project
from evh.records.runs import Run

Need = Literal["records", "arms", "open-round"]


def choose_goal(
    project: Project,
    name: str | None,
    *,
    arm: str | None = None,
    round_name: str | None = None,
    dataset: str | None = None,
    needs: Need | None = "records",
) -> Goal:
    """The named goal, or the only one that has the named arm, round and dataset.

    Goals that lack what the command `needs` are passed over, unless all do.
    """
    if name is not None:
        return project.goal(name)
    names = project.goal_names()
    if not names:
        where = f"{project.store.folder}/goals"
        raise EvhError(
            findings.NO_GOAL, f"{where} has no goal file", "evh init, or evh import FILE --goal G"
        )
    if len(names) > 1:
        fitting = [each for each in names if _has(project, each, arm, round_name, dataset)]
        if needs and len(fitting) > 1:
            fitting = [each for each in fitting if _meets(project, each, needs)] or fitting
        if len(fitting) != 1:
            asked = listed(filter(None, (arm, round_name, dataset)))
            message = (
                f"no goal has {asked}" if not fitting else f"several goals fit: {listed(fitting)}"
            )
            raise EvhError(findings.AMBIGUOUS_GOAL, message, f"add --goal {(fitting or names)[0]}")
        names = fitting
    return project.goal(names[0])


def _meets(project: Project, name: str, need: Need) -> bool:
    match need:
        case "records":
            return bool(project.store.record_paths(name))
        case "arms":
            return bool(project.goal(name).arms)
        case "open-round":
            return bool(open_rounds(project.store.ledger(name)))


def _has(
    project: Project, name: str, arm: str | None, round_name: str | None, dataset: str | None
) -> bool:
    if not (arm or round_name or dataset):
        return True
    try:
        goal = project.goal(name)
    except EvhError:
        return False
    ledger = project.store.ledger(name)
    runs = [run.record for run in ledger.of(Run)]
    return (
        (arm is None or arm in goal.arms or any(run.arm == arm for run in runs))
        and (round_name is None or bool(rounds_named(ledger, round_name)))
        and (dataset in (None, goal.dataset) or any(run.dataset == dataset for run in runs))
    )
