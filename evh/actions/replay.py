"""Running today's adapter on a run's stored inputs, to see how far its outputs have drifted."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from msgspec import UNSET, Struct

from evh import findings
from evh.actions import measuring
from evh.actions.options import CallOptions
from evh.actions.transaction import Transaction
from evh.analysis.lookup import selection_named
from evh.errors import EvhError
from evh.findings import Finding
from evh.identity.instruments import Instruments
from evh.phrases import command, counted
from evh.project.project import Project
from evh.providers.embeddings import embedding_model
from evh.records.codec import encode_rows, split_blobs
from evh.records.ids import as_text, canonical
from evh.records.rows import Gap, InputRow, OutputRow, ScoreRow, Value
from evh.records.runs import Run
from evh.running.arm_caller import ArmCaller
from evh.running.budget import Budget
from evh.running.origin_tracker import LiveArm
from evh.running.pass_journal import PassId, PassJournal
from evh.running.plan import select_arms
from evh.running.runner import Outcome, Runner
from evh.scoring.scores import Scores
from evh.store.entry import Entry
from evh.store.journal import Journals


@dataclass(kw_only=True)
class ReplayOptions(CallOptions):
    goal: str | None = None
    round: str | None = None
    max_drift: float | None = None
    keep_going: bool = True


class ScoreChange(Struct):
    before: Value | None
    after: Value | None


class ItemDrift(Struct, kw_only=True):
    id: str
    equal: bool | None
    """None where either output is missing."""
    cosine: float | None = None
    gap: Gap | None = None
    """Why there is no cosine."""
    drift: float | None = None
    """0 if equal, else 1 less the cosine; 1 where there is no cosine to say otherwise."""
    scores: dict[str, ScoreChange] = {}
    """The measures that changed, both sides under today's scorer."""


class ReplayResult(Struct, kw_only=True):
    goal: str
    arm: str
    run: str
    drift: float | None
    """The mean over the items that have both outputs."""
    max_drift: float | None
    items: list[ItemDrift]
    written: list[str]
    notes: list[Finding]
    commit: str | None = None


def replay(project: Project, arm: str, options: ReplayOptions) -> ReplayResult:
    transaction = Transaction(project, options)
    reader, selection = selection_named(project, options.goal, options.round, arm)
    goal, run = options.paced(reader.goal), selection.run_of(arm, reader.goal.name)
    with transaction.lock_arm(goal, arm), options.scoring(project, goal) as scoring:
        result = _replay(ArmCaller(scoring, Budget(options.budget)), run, options.max_drift)
    return transaction.finish(result)


def _replay(caller: ArmCaller, run: Entry[Run], max_drift: float | None) -> ReplayResult:
    scoring, arm = caller.scoring, run.record.arm
    project, goal = scoring.project, scoring.goal
    select_arms(goal, [arm])
    if run.has_expired:
        message = f"the run of {arm} has no output to compare with, as its text is erased"
        fix = command("run", "--goal", goal.name, "--arm", arm, "--again")
        raise EvhError(findings.TEXT_ERASED, message, fix)
    state, dataset = Instruments(project, goal).of(arm), project.dataset(goal, run.record.dataset)
    stored = {
        row.id: row
        for row in run.rows("outputs", OutputRow)
        if row.output is not UNSET and not row.error and row.id not in dataset.outside
    }
    if not stored:
        message = f"the run of {arm} has no output to compare with"
        fix = command("run", "--goal", goal.name, "--arm", arm)
        raise EvhError(findings.NO_OUTPUTS, message, fix)
    input_rows = [row for row in run.rows("inputs", InputRow) if row.id not in run.erased_items]
    inputs = {row.id: row.input for row in input_rows}
    wanted = {item: row.input_digest for item, row in stored.items()}
    live, key = LiveArm(project, goal, arm, state), ["replay", run.id, state.instrument.code]
    which = PassId(dataset.name, "replay", 1, replaces=None, afresh=True, key=key)
    journal = PassJournal(Journals(project.store), live, which)
    have = journal.answers(wanted, of_any_code=False)
    notes = [journal.resumed_note(len(have))] if have else []
    rows, instrument = caller.outputs(live, wanted, inputs.__getitem__, have, journal, run)

    outputs = measuring.output_blobs(rows)
    after, _ = measuring.first_scores(scoring, dataset, arm, outputs, len(rows))
    record, blobs = measuring.run_record(
        rows,
        split_blobs([encode_rows(input_rows)]),
        outputs,
        after,
        goal=goal.name,
        arm=arm,
        role="replay",
        dataset=dataset.name,
        config=state.config,
        instrument=instrument,
        replays=run.id,
    )
    entry = project.store.add(project.store.draft(record, blobs))
    journal.discard()
    scoring.replies.release()

    before, _ = measuring.first_scores(
        scoring, dataset, arm, list(run.blobs("outputs")), len(stored)
    )
    old, new = _measures(entry, before), _measures(entry, after)
    items = {
        row.id: _compared(stored[row.id], row, old.get(row.id, {}), new.get(row.id, {}))
        for row in rows
    }
    fresh = {row.id: row for row in rows}
    notes += _add_cosines(
        caller, items, lambda item: (as_text(stored[item].output), as_text(fresh[item].output))
    )
    if cause := after.evaluation_error:
        notes.append(
            Finding(
                findings.SCORER_FAILED,
                f"the scores could not all be compared: {cause.reason}",
                "fix the scorer",
            )
        )
    drifts = [item.drift for item in items.values() if item.drift is not None]
    return ReplayResult(
        goal=goal.name,
        arm=arm,
        run=run.id,
        drift=math.fsum(drifts) / len(drifts) if drifts else None,
        max_drift=max_drift,
        items=list(items.values()),
        written=[entry.path],
        notes=[*notes, *caller.notes, *scoring.executor.notes()],
    )


def _measures(entry: Entry[Run], scores: Scores) -> dict[str, dict[str, Value]]:
    return {
        row.id: row.measures
        for blob in scores.blobs["scores"]
        for row in entry.decode(blob, ScoreRow)
    }


def _compared(
    stored: OutputRow, fresh: OutputRow, old: dict[str, Value], new: dict[str, Value]
) -> ItemDrift:
    if fresh.error:
        return ItemDrift(id=fresh.id, equal=None, gap=fresh.error)
    equal = canonical(stored.output) == canonical(fresh.output)
    changed = (name for name in {**old, **new} if old.get(name) != new.get(name))
    return ItemDrift(
        id=fresh.id,
        equal=equal,
        cosine=1.0 if equal else None,
        drift=0.0 if equal else 1.0,
        scores={name: ScoreChange(old.get(name), new.get(name)) for name in changed},
    )


def _add_cosines(
    caller: ArmCaller, items: dict[str, ItemDrift], texts_of: Callable[[str], tuple[str, str]]
) -> list[Finding]:
    project, goal = caller.scoring.project, caller.scoring.goal
    unequal, redact = (
        [item for item in items.values() if item.equal is False],
        project.redactor(goal).text,
    )

    def keep(outcome: Outcome) -> None:
        item = items[outcome.key]
        if outcome.failure:
            item.gap = Gap(outcome.failure.code, redact(outcome.failure.reason))
        elif outcome.output:
            item.cosine, item.drift = (
                outcome.output.value,
                round(min(1, max(0, 1 - outcome.output.value)), 6),
            )

    fix, why = "check [embeddings] in the goal file", ""
    try:
        if unequal:
            budget = caller.budget if goal.embeddings.is_remote else Budget()
            with embedding_model(goal.embeddings, caller.pace.timeout) as cosine:
                runner = Runner(
                    lambda item: cosine(*texts_of(item)),
                    keep,
                    caller.pace,
                    goal.prices,
                    budget,
                    caller.scoring.progress,
                )
                finished = runner.run("embedding", (item.id for item in unequal))
            if runner.fatal:
                why = redact(runner.fatal.reason)
            elif not finished:
                fix, why = budget.why_stopped().fix, budget.why_stopped().message
    except EvhError as error:
        fix, why = error.finding.fix, error.finding.message
    lacking = [item for item in unequal if item.cosine is None]
    for item in lacking:
        item.gap = item.gap or Gap("no_embeddings", why)
    if not lacking:
        return []
    message = (
        f"no cosine for {counted(len(lacking), 'changed output')}, which count as wholly drifted: "
        f"{lacking[0].gap}"
    )
    return [Finding(findings.NO_COSINE, message, fix)]
