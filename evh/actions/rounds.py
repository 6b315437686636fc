"""Opening, re-scoring and closing a round."""

from collections.abc import Sequence
from dataclasses import dataclass

from evh import findings
from evh.actions.measuring import round_fields
from evh.actions.rescore import Rescored, Rescoring
from evh.analysis import rounds
from evh.analysis.leaderboard import build_leaderboard, leaderboard_of
from evh.analysis.reader import CURRENT, Reader
from evh.analysis.rounds import Round
from evh.analysis.selection import Selection, baseline_of, select_goal, select_round, with_repeats
from evh.errors import EvhError
from evh.phrases import command
from evh.project.goals import Goal
from evh.project.project import Project
from evh.records.runs import Rescore, Run
from evh.records.steps import RoundClose, RoundOpen, RoundScoring, Shift, Verdict
from evh.scoring.pipeline import Scoring
from evh.store.entry import Entry, draft
from evh.store.layout import folder_of
from evh.store.ledger import Ledger


@dataclass
class Opening:
    follows: str | None = None
    keep: Sequence[str] = ()
    adopt: bool = False
    dataset: str | None = None
    changes: Sequence[str] = ()
    scoring_why: str | None = None


def open_round(scoring: Scoring, asked: Opening) -> Round:
    project, goal = scoring.project, scoring.goal
    reader = Reader(project, goal)
    ledger = reader.ledger.sound()
    earlier = rounds.rounds_of(ledger)
    _check_opening(ledger, earlier, asked)
    follows = rounds.find_round(ledger, asked.follows) if asked.follows else None
    dataset = asked.dataset or goal.dataset
    project.dataset(goal, dataset)
    selection = Selection(dataset, _carried(ledger, follows, dataset, asked), baseline_of(ledger))
    rescoring = Rescoring(scoring, why=asked.scoring_why)
    if asked.scoring_why is not None:
        rescoring.plan(_behind(reader, rescoring, with_repeats(ledger, selection.first_passes)))
    source = reader.scorers.for_goal()
    record = RoundOpen(
        goal=goal.name,
        round=f"r{1 + max((rounds.number_of(each.label) for each in earlier), default=0)}",
        why=asked.scoring_why,
        dataset=dataset,
        scorer=source.describe() if source else None,
        follows=follows.id if follows else None,
        carried={arm: run.id for arm, run in selection.runs.items()},
        changes=(*asked.changes, *filter(None, [asked.scoring_why])),
        shifts=_shifts(reader, selection, rescoring.drafts) if asked.scoring_why else (),
    )
    rescoring.write()
    opened = project.store.add(project.store.draft(record))
    return Round(record.round or "", opened, [], None)


def rescore_round(rescoring: Rescoring, chosen: Round) -> Rescored:
    """Write the planned re-scores, then the round's scoring entry."""
    project, goal = rescoring.scoring.project, rescoring.scoring.goal
    reader = Reader(project, goal)
    shifts = _shifts(reader, select_round(reader.ledger, chosen), rescoring.drafts)
    reply = rescoring.write()
    # Re-scores that an interrupted command left without their entry get this one.
    listed = {each for entry in chosen.scorings for each in entry.record.written}
    written = tuple(
        each.id
        for each in project.store.ledger(goal.name).of(Rescore)
        if each.record.round_id == chosen.id and each.id not in listed
    )
    if written or rescoring.scorer not in (None, chosen.scorer):
        record = RoundScoring(
            goal=goal.name,
            why=rescoring.why,
            **round_fields(chosen),
            supersedes=tuple(entry.id for entry in chosen.scorings[-1:]),
            generation=1 + max((each.record.generation for each in chosen.scorings), default=0),
            scorer=rescoring.scorer,
            written=written,
            shifts=shifts,
        )
        folder = f"{project.store.folder}/{folder_of(record)}"
        reply.entry = project.store.add(draft(record, folder)).path
    return reply


def close_round(project: Project, goal: Goal, name: str | None, conclusion: str) -> Round:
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


def _check_opening(ledger: Ledger, earlier: list[Round], asked: Opening) -> None:
    goal = ledger.goal
    if asked.adopt and asked.follows:
        raise EvhError(
            findings.USAGE, "--adopt makes a first round, so it cannot go with --from", "drop one"
        )
    if still_open := rounds.open_rounds(ledger):
        name = still_open[-1].name
        fix = command("round-close", "--goal", goal, "--round", name, "--conclusion", "TEXT")
        raise EvhError(findings.ROUND_OPEN, f"round {name} of {goal} is still open", fix)
    if asked.adopt and earlier:
        fix = command("round-open", "--goal", goal, "--from", earlier[-1].name)
        raise EvhError(findings.HAS_ROUNDS, f"--adopt makes a first round, and {goal} has one", fix)
    if asked.keep and list(asked.keep) != ["none"] and not (asked.follows or asked.adopt):
        raise EvhError(findings.USAGE, "--keep needs a round to keep arms from", "add --from ROUND")
    if len(asked.keep) > 1 and {"all", "none"} & set(asked.keep):
        raise EvhError(
            findings.USAGE, "--keep all and --keep none stand alone", "drop the other --keep"
        )
    if asked.scoring_why is not None and not asked.scoring_why.strip():
        raise EvhError(findings.USAGE, "--scoring is empty", "say why the scoring changes")


def _carried(
    ledger: Ledger, follows: Round | None, dataset: str, asked: Opening
) -> dict[str, Entry[Run]]:
    if list(asked.keep) == ["none"] or not (follows or asked.adopt):
        return {}
    offered = select_round(ledger, follows) if follows else select_goal(ledger, dataset)
    if asked.adopt and not offered.runs:
        message = f"goal {ledger.goal} has no run on {dataset} to adopt"
        raise EvhError(findings.NO_RUNS, message, command("run", "--goal", ledger.goal))
    if offered.runs and offered.dataset != dataset:
        message = f"the arms of {asked.follows} were run on {offered.dataset}, not on {dataset}"
        raise EvhError(
            findings.OTHER_DATASET, message, f"add --keep none, or --dataset {offered.dataset}"
        )
    if list(asked.keep) in ([], ["all"]):
        return offered.runs
    return {arm: offered.run_of(arm, ledger.goal) for arm in asked.keep}


def _behind(reader: Reader, rescoring: Rescoring, runs: list[Entry[Run]]) -> list[Entry[Run]]:
    """The runs that are on another scorer than the working tree's, or on older labels."""

    def is_behind(run: Entry[Run]) -> bool:
        read, source = reader.pass_of(run), rescoring.source_for(run)
        same_scorer = source is not None and source.id == read.scored.record.scorer_id
        return source is not None and not (same_scorer and reader.labels(read) == CURRENT)

    return list(filter(is_behind, runs))


def _shifts(
    reader: Reader, selection: Selection, drafts: list[Entry[Rescore]]
) -> tuple[Shift, ...]:
    measure = reader.goal.deciding.measure
    before = build_leaderboard(reader, selection).view
    after = build_leaderboard(reader.using(ledger=reader.ledger.including(drafts)), selection).view
    return tuple(
        Shift(
            arm=new.arm,
            measure=measure,
            before=old.measures[measure].value,
            after=new.measures[measure].value,
            scorer_before=old.scorer,
            scorer_after=new.scorer,
        )
        for new in after.arms
        if (old := before.arm(new.arm))
    )
