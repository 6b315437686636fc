"""`evh judge`: a re-score that asks the judge for the replies that are not stored."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from msgspec.structs import asdict, replace

from evh import findings
from evh.actions.options import CallOptions
from evh.actions.rescore import runs_to_rescore
from evh.actions.rescore_plan import RescorePlan, RescoreResult
from evh.actions.transaction import Transaction
from evh.analysis.goal_choice import choose_goal
from evh.analysis.leaderboard import leaderboard_of
from evh.analysis.lookup import round_named
from evh.analysis.reader import Reader
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import command
from evh.project.project import Project
from evh.records.runs import Run
from evh.running.budget import Budget
from evh.running.reply_fetcher import ReplyFetcher
from evh.store.entry import Entry

_AGAIN = "fix the key or the [judge] table, then run the same command; paid replies are kept"


@dataclass(kw_only=True)
class JudgeOptions(CallOptions):
    goal: str | None = None
    arms: Sequence[str] = ()
    round: str | None = None
    dataset: str | None = None
    base: str | None = None
    why: str | None = None
    dry_run: bool = False
    labelled_only: bool = False
    """Judge just the outputs that have a label. The replies are kept, and no score is stored."""


class JudgeResult(RescoreResult, kw_only=True):
    dry_run: bool
    labelled_only: bool
    calls: int
    """Those made; in a dry run, those needed. One reply serves all arms that answered alike."""
    by_arm: dict[str, int]
    """How many replies each arm lacks."""
    cost_usd: float | None


def judge(project: Project, options: JudgeOptions) -> JudgeResult:
    if options.dataset and (options.round or options.base):
        message = "--dataset-id, --round and --base each choose the runs"
        raise EvhError(findings.USAGE, message, "give one of them")
    transaction, arm = Transaction(project, options), next(iter(options.arms), None)
    goal = options.paced(choose_goal(project, options.goal, arm=arm, round_name=options.round))
    lock = nullcontext() if options.dry_run else transaction.lock_scoring(goal)
    with lock, options.scoring(project, goal) as scoring:
        chosen = round_named(project.store.ledger(goal.name), options.round)
        runs = runs_to_rescore(
            project,
            goal,
            chosen=chosen,
            arms=options.arms,
            dataset=options.dataset,
            base=options.base,
        )
        plan = RescorePlan(scoring, transaction.redact(options.why), chosen)
        if options.labelled_only:
            plan.only, plan.is_preview = _labelled_items(Reader(project, goal), runs), True
            runs = [run for run in runs if run.id in plan.only]
        result = _judge(plan, runs, Budget(options.budget), dry_run=options.dry_run)
    if result.written:
        notes = leaderboard_of(Reader(project, goal), chosen).view.notes
        result.notes += findings.having(findings.AFTER_JUDGING, notes)
    return result if options.dry_run else transaction.finish(result)


def _labelled_items(reader: Reader, runs: Sequence[Entry[Run]]) -> dict[str, set[str]]:
    """By run. Those with no label are left out."""
    if reader.damaged_labels:
        raise EvhError.of(reader.damaged_labels[0])
    labels, found = reader.given_labels, {}
    for run in runs:
        read = reader.pass_of(run)
        labelled = {item for name in labels.measures for item in labels.on(read.calls, name)}
        if items := labelled.intersection(read.inputs):
            found[run.id] = items
    if not found:
        message = f"no output of the chosen runs of {reader.goal.name} has a label"
        raise EvhError(findings.NO_LABELS, message, command("review", "--goal", reader.goal.name))
    return found


def _judge(
    plan: RescorePlan, runs: Sequence[Entry[Run]], budget: Budget, *, dry_run: bool
) -> JudgeResult:
    scoring, goal = plan.scoring, plan.scoring.goal
    sources = list(filter(None, map(plan.source_for, runs)))
    if sources and not any(source.grading.asks_models for source in sources):
        message = f"the scorer of {goal.name} uses no judge"
        raise EvhError(findings.NO_JUDGE, message, command("rescore", "--goal", goal.name))
    fetcher = ReplyFetcher(scoring.project, goal, budget, scoring.progress, scoring.executor.pools)
    if dry_run:
        done = plan.count_lacking(runs).report([])
    else:
        scoring.fetcher = fetcher
        scoring.reply_check.enabled = not scoring.keep_going
        plan.add(runs)
        if fetcher.stop and not scoring.keep_going:
            raise EvhError.of(fetcher.stop)
        if scoring.reply_check.note:
            raise EvhError.of(scoring.reply_check.note)
        done = replace(plan.report([]), moved=[]) if plan.only else plan.write()
    done.notes += dict.fromkeys(fetcher.notes)
    if fetcher.failure and not fetcher.stop and not done.written:
        done.notes.append(
            Finding(findings.JUDGE_FAILED, f"a call failed: {fetcher.failure.reason}", _AGAIN)
        )
    return JudgeResult(
        **asdict(done),
        dry_run=dry_run,
        labelled_only=bool(plan.only),
        calls=done.lacking if dry_run else fetcher.calls,
        by_arm={arm: len(keys) for arm, keys in plan.lacking.items()},
        cost_usd=budget.total,
    )
