"""Opening and closing a round."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import Struct

from evh import findings
from evh.actions.measuring import round_fields
from evh.actions.options import ScoringOptions
from evh.actions.rescore_plan import RescorePlan
from evh.actions.transaction import Options, Transaction
from evh.analysis import rounds
from evh.analysis.goal_choice import choose_goal
from evh.analysis.leaderboard import leaderboard_of
from evh.analysis.overview import RoundView, round_view
from evh.analysis.reader import CURRENT, Reader
from evh.analysis.rounds import Round
from evh.analysis.selection import Selection, baseline_of, select_goal, select_round, with_repeats
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import command
from evh.project.goals import Goal
from evh.project.project import Project
from evh.records.runs import Run
from evh.records.steps import RoundClose, RoundOpen, Verdict
from evh.scoring.pipeline import Scoring
from evh.store.entry import Entry
from evh.store.ledger import Ledger


@dataclass(kw_only=True)
class OpenOptions(ScoringOptions):
    goal: str | None = None
    follows: str | None = None
    keep: Sequence[str] = ()
    adopt: bool = False
    dataset: str | None = None
    changes: Sequence[str] = ()
    scoring_why: str | None = None
    """With this reason, carried arms on another scorer or older labels are re-scored first."""


@dataclass(kw_only=True)
class CloseOptions(Options):
    goal: str | None = None
    round: str | None = None


class RoundResult(Struct, kw_only=True):
    round: str
    view: RoundView
    written: list[str]
    notes: list[Finding]
    commit: str | None = None


def open_round(project: Project, options: OpenOptions) -> RoundResult:
    transaction = Transaction(project, options)
    goal = choose_goal(
        project,
        options.goal,
        round_name=options.follows,
        dataset=options.dataset,
        needs="records" if options.adopt else None,
    )
    options = replace(
        options,
        changes=[transaction.redact(change) or "" for change in options.changes],
        scoring_why=transaction.redact(options.scoring_why),
    )
    with transaction.lock_store(), options.scoring(project, goal) as scoring:
        opened = _open(scoring, options)
    return transaction.finish(_result(project, goal, opened, transaction.written))


def close_round(project: Project, conclusion: str, options: CloseOptions) -> RoundResult:
    transaction = Transaction(project, options)
    goal = choose_goal(project, options.goal, round_name=options.round, needs="open-round")
    with transaction.lock_store():
        closed = _close(project, goal, options.round, transaction.redact(conclusion) or "")
    return transaction.finish(_result(project, goal, closed, transaction.written))


def _result(project: Project, goal: Goal, chosen: Round, written: list[str]) -> RoundResult:
    view = round_view(Reader(project, goal), chosen)
    return RoundResult(round=chosen.name, view=view, written=written, notes=view.evidence.notes)


def _open(scoring: Scoring, options: OpenOptions) -> Round:
    project, goal = scoring.project, scoring.goal
    reader = Reader(project, goal)
    ledger = reader.ledger.sound()
    earlier = rounds.rounds_of(ledger)
    _check_opening(ledger, earlier, options)
    follows = rounds.find_round(ledger, options.follows) if options.follows else None
    dataset = options.dataset or goal.dataset
    project.dataset(goal, dataset)
    selection = Selection(dataset, _carried(ledger, follows, dataset, options), baseline_of(ledger))
    plan = RescorePlan(scoring, why=options.scoring_why)
    if options.scoring_why is not None:
        plan.add(_behind(reader, plan, with_repeats(ledger, selection.first_passes)))
    source = reader.scorers.for_goal()
    record = RoundOpen(
        goal=goal.name,
        round=f"r{1 + max((rounds.number_of(each.label) for each in earlier), default=0)}",
        why=options.scoring_why,
        dataset=dataset,
        scorer=source.describe() if source else None,
        follows=follows.id if follows else None,
        carried={arm: run.id for arm, run in selection.runs.items()},
        changes=(*options.changes, *filter(None, [options.scoring_why])),
        shifts=plan.shifts(reader, selection) if options.scoring_why else (),
    )
    plan.write()
    opened = project.store.add(project.store.draft(record))
    return Round(record.round or "", opened, [], None)


def _close(project: Project, goal: Goal, name: str | None, conclusion: str) -> Round:
    reader = Reader(project, goal)
    chosen = rounds.round_to_write_in(reader.ledger.sound(), name)
    if chosen is None:
        fix = command("round-open", "--goal", goal.name)
        raise EvhError(findings.NO_OPEN_ROUND, f"goal {goal.name} has no open round", fix)
    if not conclusion.strip():
        raise EvhError(findings.USAGE, "the conclusion is empty", "say what the round showed")
    leaderboard = leaderboard_of(reader, chosen)
    view, decision = leaderboard.view, leaderboard.view.decision
    if lacking := findings.having(findings.INCOMPLETE, view.notes):
        raise EvhError.of(lacking[0])
    passes = [each for arm_scores in leaderboard.matrix.arms for each in arm_scores.passes]
    record = RoundClose(
        goal=goal.name,
        **round_fields(chosen),
        conclusion=conclusion,
        decision=Verdict(
            measure=view.decides,
            leader=decision.leader,
            contenders=tuple(decision.contenders),
            recommendation=decision.recommendation,
            provisional=decision.provisional,
        ),
        scorers=tuple(sorted({arm.scorer for arm in view.arms if arm.scorer})),
        read=tuple(sorted({entry.id for each in passes for entry in (each.run, each.scored)})),
        retired=tuple(view.retired),
    )
    chosen.close = project.store.add(project.store.draft(record))
    return chosen


def _check_opening(ledger: Ledger, earlier: list[Round], options: OpenOptions) -> None:
    goal = ledger.goal
    if options.adopt and options.follows:
        raise EvhError(
            findings.USAGE, "--adopt makes a first round, so it cannot go with --from", "drop one"
        )
    if still_open := rounds.open_rounds(ledger):
        name = still_open[-1].name
        fix = command("round-close", "--goal", goal, "--round", name, "--conclusion", "TEXT")
        raise EvhError(findings.ROUND_OPEN, f"round {name} of {goal} is still open", fix)
    if options.adopt and earlier:
        fix = command("round-open", "--goal", goal, "--from", earlier[-1].name)
        raise EvhError(findings.HAS_ROUNDS, f"--adopt makes a first round, and {goal} has one", fix)
    if options.keep and list(options.keep) != ["none"] and not (options.follows or options.adopt):
        raise EvhError(findings.USAGE, "--keep needs a round to keep arms from", "add --from ROUND")
    if len(options.keep) > 1 and {"all", "none"} & set(options.keep):
        raise EvhError(
            findings.USAGE, "--keep all and --keep none stand alone", "drop the other --keep"
        )
    if options.scoring_why is not None and not options.scoring_why.strip():
        raise EvhError(findings.USAGE, "--scoring is empty", "say why the scoring changes")


def _carried(
    ledger: Ledger, follows: Round | None, dataset: str, options: OpenOptions
) -> dict[str, Entry[Run]]:
    if list(options.keep) == ["none"] or not (follows or options.adopt):
        return {}
    offered = select_round(ledger, follows) if follows else select_goal(ledger, dataset)
    if options.adopt and not offered.runs:
        message = f"goal {ledger.goal} has no run on {dataset} to adopt"
        raise EvhError(findings.NO_RUNS, message, command("run", "--goal", ledger.goal))
    if offered.runs and offered.dataset != dataset:
        message = f"the arms of {options.follows} were run on {offered.dataset}, not on {dataset}"
        raise EvhError(
            findings.OTHER_DATASET, message, f"add --keep none, or --dataset {offered.dataset}"
        )
    if list(options.keep) in ([], ["all"]):
        return offered.runs
    return {arm: offered.run_of(arm, ledger.goal) for arm in options.keep}


def _behind(reader: Reader, plan: RescorePlan, runs: list[Entry[Run]]) -> list[Entry[Run]]:
    """The runs that are on another scorer than the working tree's, or on older labels."""

    def is_behind(run: Entry[Run]) -> bool:
        read, source = reader.pass_of(run), plan.source_for(run)
        same_scorer = source is not None and source.id == read.scored.record.scorer_id
        return source is not None and not (same_scorer and reader.labels(read) == CURRENT)

    return list(filter(is_behind, runs))
