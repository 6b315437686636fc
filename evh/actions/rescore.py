"""`evh rescore`: which measured runs are scored again, and against which labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from evh import findings
from evh.actions.options import ScoringOptions
from evh.actions.rescore_plan import RescorePlan, RescoreResult
from evh.actions.transaction import Transaction
from evh.analysis.goal_choice import choose_goal, choose_goal_or_suite
from evh.analysis.lookup import results_of, round_named
from evh.analysis.rounds import Round
from evh.analysis.selection import is_retired, select, with_repeats
from evh.errors import EvhError
from evh.phrases import command, hint
from evh.project.datasets import Dataset, read_dataset
from evh.project.goals import Goal
from evh.project.project import Project
from evh.project.where import narrowed
from evh.records.rows import OutputHead
from evh.records.runs import Run
from evh.store import layout
from evh.store.entry import Entry
from evh.store.ledger import Ledger


@dataclass(kw_only=True)
class RescoreOptions(ScoringOptions):
    goal: str | None = None
    arms: Sequence[str] = ()
    ids: Sequence[str] = ()
    round: str | None = None
    dataset: str | None = None
    base: str | None = None
    """Also the runs that were the results at this revision."""
    reference: Path | None = None
    out: Path | None = None
    why: str | None = None


def rescore(project: Project, options: RescoreOptions) -> RescoreResult:
    _check(project, options)
    transaction, name = Transaction(project, options), options.goal
    if options.ids and not name:
        name = project.store.find(options.ids[0], Run, "measured run").record.goal
    arm = next(iter(options.arms), None)
    choose = choose_goal if options.ids or options.reference else choose_goal_or_suite
    goal = choose(project, name, arm=arm, round_name=options.round, dataset=options.dataset)
    if not isinstance(goal, Goal):
        from evh.actions.suites import rescore_suite

        return transaction.finish(rescore_suite(project, goal, options, transaction))
    with transaction.lock_scoring(goal), options.scoring(project, goal) as scoring:
        chosen = round_named(project.store.ledger(goal.name), options.round)
        runs = runs_to_rescore(
            project,
            goal,
            chosen=chosen,
            arms=options.arms,
            ids=options.ids,
            dataset=options.dataset,
            base=options.base,
        )
        plan = RescorePlan(
            scoring,
            why=transaction.redact(options.why),
            round=None if options.out else chosen,
            dataset=_read_reference(project, goal, options.reference)
            if options.reference
            else None,
            out=options.out,
        )
        result = plan.add(runs).write()
    return transaction.finish(result)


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
        runs = _by_id(project, goal, ids)
    elif dataset is not None:
        runs = _on_dataset(project, goal, dataset)
    else:
        selection = select(ledger, goal.dataset, chosen)
        earlier = _results_at(project, goal, base) if base is not None else []
        runs = with_repeats(ledger, selection.first_passes + earlier)
    known = {run.record.arm for run in runs}
    for arm in arms:
        if arm not in known:
            raise _no_run_of(arm, known, ledger)
    return [run for run in runs if not arms or run.record.arm in arms]


def _results_at(project: Project, goal: Goal, base: str) -> list[Entry[Run]]:
    """The runs that were the arms' results where this branch left the base, as stored now."""
    then = project.at_merge_base(base)
    runs = results_of(then, goal.name, goal.dataset).values()
    ledger = project.store.ledger(goal.name)
    return [now for run in runs if (now := ledger.get(run.id, Run))]


def _check(project: Project, options: RescoreOptions) -> None:
    if sum(map(bool, (options.ids, options.round, options.dataset, options.base))) > 1:
        message = "run ids, --round, --dataset-id and --base each choose the runs"
        raise EvhError(findings.USAGE, message, "give one of them")
    if options.reference and not options.out:
        fix = f"add --out {project.store.folder}/runs-other-labels"
        raise EvhError(
            findings.USAGE, "scores against other expected values must be set aside", fix
        )


def _read_reference(project: Project, goal: Goal, file: Path) -> Dataset:
    """Other labels for the same items. They are named after their file."""
    path = project.relative(file)
    if not project.tree.is_file(path):
        raise EvhError(findings.MISSING_FILE, f"{file} does not exist", "check the path")
    labels = read_dataset(file.name, path, project.tree, goal.fields, project.dataset_roots)
    return narrowed(labels, goal)


def _no_run_of(arm: str, known: set[str], ledger: Ledger) -> EvhError:
    if is_retired(ledger, arm):
        fix = command("retire", "--goal", ledger.goal, "--arm", arm, "--undo")
        return EvhError(
            findings.UNKNOWN_ARM, f"goal {ledger.goal} has retired the arm {arm!r}", fix
        )
    message = f"none of the chosen runs of {ledger.goal} is of an arm {arm!r}"
    return EvhError(findings.UNKNOWN_ARM, message, hint(arm, sorted(known)))


def _by_id(project: Project, goal: Goal, ids: Sequence[str]) -> list[Entry[Run]]:
    runs = [project.store.find(each, Run, "measured run") for each in ids]
    if others := {run.record.goal for run in runs} - {goal.name}:
        message = f"these runs are of several goals: {goal.name} and {min(others)}"
        raise EvhError(findings.USAGE, message, "re-score one goal at a time")
    return list(dict.fromkeys(runs))


def _on_dataset(project: Project, goal: Goal, dataset: str) -> list[Entry[Run]]:
    every = project.store.ledger(goal.name).of(Run)
    runs = [
        run
        for run in every
        if run.record.dataset == dataset and not run.source.startswith(layout.UNKEPT_PREFIXES)
    ]
    if not runs:
        message = f"goal {goal.name} has no run on a dataset {dataset!r}"
        raise EvhError(
            findings.UNKNOWN_DATASET,
            message,
            hint(dataset, sorted({r.record.dataset for r in every})),
        )
    aside = [run.path for run in runs if not layout.may_be_read(run.path, project.store.folder)]
    ignored = project.git.ignored(aside) if aside else {}
    runs = [run for run in runs if run.path not in ignored]
    # An old run may have none of today's items, which must not keep the others from their scores.
    items = project.dataset(goal, dataset)
    return [
        r for r in runs if any(h.id in items for h in r.head_rows("outputs", OutputHead))
    ] or runs
