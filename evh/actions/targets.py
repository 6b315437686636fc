"""Which measured runs a re-score takes."""

from collections.abc import Sequence

from evh.errors import EvhError, hint
from evh.evidence.rounds import Round
from evh.evidence.selection import select, select_goal, with_repeats
from evh.project.goals import Goal
from evh.project.project import Project
from evh.records.runs import Run
from evh.store import layout
from evh.store.entry import Entry


def runs_to_rescore(
    project: Project,
    goal: Goal,
    *,
    chosen: Round | None = None,
    arms: Sequence[str] = (),
    ids: Sequence[str] = (),
    dataset: str | None = None,
    base: str | None = None,
) -> list[Entry[Run]]:
    ledger = project.store.ledger(goal.name).sound()
    if ids:
        runs = [project.store.find(each, Run, "measured run") for each in ids]
        if others := {run.record.goal for run in runs} - {goal.name}:
            message = f"these runs are of several goals: {goal.name} and {others.pop()}"
            raise EvhError("usage", message, "re-score one goal at a time")
        return list(dict.fromkeys(runs))
    if dataset is not None:
        runs = _on_dataset(project, goal, dataset)
    else:
        first_passes = select(ledger, goal.dataset, chosen).first_passes
        runs = with_repeats(
            ledger, first_passes + (results_at(project, goal, base) if base else [])
        )
    known = {run.record.arm for run in runs}
    for arm in arms:
        if arm not in known:
            raise EvhError(
                "unknown-arm", f"goal {goal.name} has no run of {arm!r}", hint(arm, known)
            )
    return [run for run in runs if not arms or run.record.arm in arms]


def results_at(project: Project, goal: Goal, base: str) -> list[Entry[Run]]:
    """The runs that were the arms' results where this branch left the base, as stored now."""
    then = project.at(project.git.merge_base(base, project.revision or "HEAD"))
    dataset = then.goal(goal.name).dataset if goal.name in then.goal_names() else goal.dataset
    runs = select_goal(then.store.ledger(goal.name).sound(), dataset).runs.values()
    ledger = project.store.ledger(goal.name)
    return [now for run in runs if (now := ledger.get(run.id, Run))]


def _on_dataset(project: Project, goal: Goal, dataset: str) -> list[Entry[Run]]:
    every = project.store.ledger(goal.name).of(Run)
    runs = [
        run
        for run in every
        if run.record.dataset == dataset and not run.source.startswith(layout.UNKEPT_PREFIXES)
    ]
    if not runs:
        message = f"goal {goal.name} has no run on a dataset {dataset!r}"
        raise EvhError("unknown-dataset", message, hint(dataset, {r.record.dataset for r in every}))
    aside = [run.path for run in runs if not layout.may_be_read(run.path, project.store.folder)]
    ignored = project.git.ignored(aside) if aside else {}
    return [run for run in runs if run.path not in ignored]
