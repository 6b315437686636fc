"""Which goal a command means when `--goal` is left out."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from evh import findings
from evh.analysis.rounds import open_rounds, rounds_named
from evh.errors import EvhError
from evh.phrases import listed
from evh.project.goals import Goal
from evh.project.project import Project
from evh.records.runs import Run

if TYPE_CHECKING:
    from evh.project.suites import Suite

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
    return _only_one(project, _fitting(project, arm, round_name, dataset, needs))


def choose_goal_or_suite(
    project: Project,
    name: str | None,
    *,
    arm: str | None = None,
    round_name: str | None = None,
    dataset: str | None = None,
    needs: Need | None = "records",
) -> "Goal | Suite":
    """As `choose_goal`. Where several goals fit, the only suite that has them all is meant."""
    if round_name or dataset:  # Each belongs to one goal.
        return choose_goal(
            project, name, arm=arm, round_name=round_name, dataset=dataset, needs=needs
        )
    if name is not None:
        return project.suite(name) if project.is_suite(name) else project.goal(name)
    fitting = _fitting(project, arm, None, None, needs)
    suites = project.readable_suites() if len(fitting) > 1 else ()
    whole = [suite for suite in suites if set(fitting) <= set(suite.goal_names)]
    return whole[0] if len(whole) == 1 else _only_one(project, fitting, project.suite_names())


def goals_of(project: Project, chosen: "Goal | Suite") -> list[Goal]:
    return [chosen] if isinstance(chosen, Goal) else project.parts(chosen)


def _fitting(
    project: Project,
    arm: str | None,
    round_name: str | None,
    dataset: str | None,
    needs: Need | None,
) -> list[str]:
    names = project.goal_names()
    if not names:
        where = f"{project.store.folder}/goals"
        raise EvhError(
            findings.NO_GOAL, f"{where} has no goal file", "evh init, or evh import FILE --goal G"
        )
    if len(names) == 1:
        return names
    fitting = [each for each in names if _has(project, each, arm, round_name, dataset)]
    if not fitting:
        message = f"no goal has {listed(filter(None, (arm, round_name, dataset)))}"
        raise EvhError(findings.AMBIGUOUS_GOAL, message, f"add --goal {names[0]}")
    if needs and len(fitting) > 1:
        return [each for each in fitting if _meets(project, each, needs)] or fitting
    return fitting


def _only_one(project: Project, fitting: Sequence[str], suites: Sequence[str] = ()) -> Goal:
    if len(fitting) > 1:
        names = [*suites, *fitting]
        message = f"several goals fit: {listed(names)}"
        raise EvhError(findings.AMBIGUOUS_GOAL, message, f"add --goal {names[0]}")
    return project.goal(fitting[0])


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
