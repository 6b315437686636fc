"""Storing outputs and scores made elsewhere. All is checked before anything is written."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec import UNSET, Struct

from evh.actions import measuring
from evh.actions.import_goal import goal_text
from evh.actions.import_items import ItemJoin
from evh.actions.rescore import Rescoring
from evh.errors import EvhError, Finding
from evh.evidence.rounds import round_to_write_in
from evh.evidence.selection import repeats_of, scores_of
from evh.importers.results import ImportedArm, ImportedTask, Result
from evh.project.instruments import PYTHON
from evh.project.scorers import Scorers
from evh.records import subjects
from evh.records.ids import hash_value
from evh.records.rows import Call, Gap, OutputRow, ScoreRow
from evh.records.runs import Instrument, Run, Scorer
from evh.scoring.measures import plain_number
from evh.scoring.path import Scoring
from evh.scoring.scores import Scores
from evh.store.entry import Entry, hashes_of
from evh.version import VERSION


class ImportedGoal(Struct, kw_only=True):
    goal: str
    dataset: str
    items: int
    created: list[str]
    """The goal and dataset files that were made or added to."""
    decides: str
    better: str
    arms: list[str]
    unchanged: list[str]
    """Arms that the store already had, with this very content."""


class Imported(Struct, kw_only=True):
    goals: list[ImportedGoal]
    written: list[str]
    notes: list[Finding]
    commit: str | None = None


@dataclass
class ImportOptions:
    better: str | None = None
    round: str | None = None
    arm_prefix: str = ""
    replace: bool = False


class Import:
    """One task's way into one goal. Making it plans everything; `write` stores it."""

    def __init__(self, scoring: Scoring, task: ImportedTask, options: ImportOptions) -> None:
        self.scoring, self._options = scoring, options
        project, goal = scoring.project, scoring.goal
        self._ledger = project.store.ledger(goal.name).sound()
        self._round = round_to_write_in(self._ledger, options.round)
        self._redactor = project.redactor(goal)
        self._scorers = Scorers(project.tree, goal)
        self._inputs: tuple[list[str], list[bytes]] = ([], [])

        join = ItemJoin(project, goal, self._round.dataset if self._round else goal.dataset)
        arms = [(arm, [join.identify(arm, each) for each in arm.passes]) for arm in task.arms]
        self._dataset, self._dataset_file, self.notes = join.dataset()
        if not join.shares_items({item for _, passes in arms for item in passes[0]}):
            message = f"{task.arms[0].file} shares no item with {self._dataset.path}"
            raise EvhError(
                "no-shared-items",
                message,
                "choose the same --id and --input as before, or another --goal",
            )
        self.notes += task.notes
        self._unchanged: list[str] = []
        self._drafts = [each for arm, passes in arms for each in self._plan(arm, passes)]
        self._rescoring = self._plan_rescores()
        self._ready = task.measures

    def write(self) -> ImportedGoal:
        project, goal = self.scoring.project, self.scoring.goal
        store, created = project.store, []
        if self._dataset_file is not None:
            store.write(self._dataset.path, self._dataset_file)
            created.append(self._dataset.path)
        if not project.tree.is_file(goal.path):
            store.write(goal.path, goal_text(goal, self._measures(), self._options.better))
            created.append(goal.path)
        for each in self._drafts:
            store.add(each)
        if self._rescoring:
            self._rescoring.write()
        project.forget()
        deciding = project.goal(goal.name).deciding
        return ImportedGoal(
            goal=goal.name,
            dataset=self._dataset.name,
            items=len(self._dataset),
            created=created,
            decides=deciding.measure,
            better="higher" if deciding.sign > 0 else "lower",
            arms=list(dict.fromkeys(each.record.arm for each in self._drafts)),
            unchanged=self._unchanged,
        )

    def _plan(self, arm: ImportedArm, passes: list[dict[str, Result]]) -> Iterator[Entry[Run]]:
        store, name = (
            self.scoring.project.store,
            self._redactor.text(self._options.arm_prefix + arm.name),
        )
        subject = subjects.first_pass(name, self._dataset.name)
        current = self._ledger.current(subject, Run)
        stored = (
            {r.record.pass_number: r for r in [current, *repeats_of(self._ledger, current)]}
            if current
            else {}
        )
        tables = [self._rows(results) for results in passes]
        ready = [
            self._ready_scores(arm, rows, results)
            for rows, results in zip(tables, passes, strict=True)
        ]
        same = all(
            _same_content(stored[number].record, rows, scores)
            for number, (rows, scores) in enumerate(zip(tables, ready, strict=True), 1)
            if number in stored
        )
        if not same and not self._options.replace:
            message = (
                f"{name} is in goal {self._ledger.goal} already, with other content than "
                f"{arm.file} has"
            )
            raise EvhError(
                "arm-exists", message, "add --replace, or another name with --arm-prefix"
            )
        if not same or (self._options.replace and self._ledger.diverged(subject)):
            stored = {}
        if len(stored) >= len(passes):
            self._unchanged.append(name)
        for number, (rows, scores) in enumerate(zip(tables, ready, strict=True), 1):
            if number not in stored:
                outputs = measuring.output_blobs(rows)
                record, blobs = measuring.run_record(
                    rows,
                    self._input_blobs(rows),
                    outputs,
                    scores or self._own_scores(name, outputs, len(rows)),
                    goal=self._ledger.goal,
                    **measuring.round_fields(self._round),
                    arm=name,
                    role="result",
                    dataset=self._dataset.name,
                    config=self._redactor.value(arm.config),
                    instrument=Instrument(
                        kind="import",
                        adapter=arm.file,
                        settings={"tool": arm.tool},
                        evh=VERSION,
                        python=PYTHON,
                    ),
                    repeats=stored[1].id if number > 1 else None,
                    pass_number=number,
                )
                stored[number] = store.draft(record, blobs)
                yield stored[number]

    def _rows(self, results: dict[str, Result]) -> list[OutputRow]:
        return [
            measuring.output_row(
                self._redactor,
                item,
                self._dataset.input_digest(item) or "",
                result.output if result.has_output else UNSET,
                Gap("adapter_error", result.error) if result.error else None,
                _call(result),
            )
            for item in sorted(results, key=self._dataset.positions.__getitem__)
            for result in [results[item]]
        ]

    def _input_blobs(self, rows: list[OutputRow]) -> list[bytes]:
        if (ids := [row.id for row in rows]) != self._inputs[0]:  # Most arms have the same items.
            self._inputs = (ids, measuring.input_blobs(self._dataset, self._redactor, rows))
        return self._inputs[1]

    def _ready_scores(
        self, arm: ImportedArm, rows: list[OutputRow], results: dict[str, Result]
    ) -> Scores | None:
        if arm.scorer is None:
            return None
        scorer = Scorer(id=hash_value([arm.tool, arm.scorer]), source=f"imported:{arm.tool}")
        collector = self.scoring.collector().take(
            [[_score_row(row, results[row.id]) for row in rows]]
        )
        positions = (self._dataset.positions[row.id] for row in rows)
        return collector.scores(scorer, self._dataset.reference(positions))

    def _own_scores(self, arm: str, outputs: list[bytes], count: int) -> Scores:
        if source := self._scorers.for_goal():
            return self.scoring.score(source, self._dataset, arm, outputs, count)
        return self.scoring.unevaluated(self._dataset, outputs, measuring.NO_SCORER)

    def _plan_rescores(self) -> Rescoring | None:
        """Ready scores stay the measured ones. A goal's own scorer gives a re-score of them."""
        source = self._scorers.for_goal()
        if source is None:
            return None
        rescoring = Rescoring(self.scoring, why="scored on import", dataset=self._dataset)
        rescoring.ledger = self._ledger.including(self._drafts)
        runs = [
            run
            for run in rescoring.ledger.of(Run)
            if run in self._drafts or self._is_unfinished(run)
        ]
        return rescoring.plan(
            r for r in runs if r.record.scorer_id != source.id and r.record.has_outputs
        )

    def _is_unfinished(self, run: Entry[Run]) -> bool:
        """Whether an interrupted import stored the run, but not yet its re-score."""
        imported = run.record.scorer is not None and run.record.scorer.source.startswith(
            "imported:"
        )
        return (
            imported and run.record.arm in self._unchanged and scores_of(self._ledger, run) is run
        )

    def _measures(self) -> list[str]:
        rescored = self._rescoring.drafts if self._rescoring else []
        found = [name for each in rescored or self._drafts for name in each.record.summary.measures]
        return found if rescored or not self._ready else self._ready


def _same_content(stored: Run, rows: list[OutputRow], ready: Scores | None) -> bool:
    same_scores = ready is None or hashes_of(ready.blobs).scores == stored.blobs.scores
    return same_scores and measuring.fingerprint(rows) == stored.fingerprint


def _call(result: Result) -> Call | None:
    parts = (result.input_tokens, result.output_tokens)
    tokens = result.tokens if parts[0] is None or parts[1] is None else parts[0] + parts[1]
    call = Call(result.seconds, tokens, *parts, result.cost_usd)
    return None if call == Call() else call


def _score_row(output: OutputRow, result: Result) -> ScoreRow:
    row = ScoreRow(output.id, "error" if output.error else "completed")
    row.measures = {name: plain_number(float(value)) for name, value in result.measures.items()}
    if output.error and not row.measures:
        row.gap = output.error
    elif result.gaps:
        row.gaps = {name: Gap("unscored", reason) for name, reason in result.gaps.items()}
    elif not row.measures:
        row.status, row.gap = "unevaluated", Gap("unscored", "the file has no score for this item")
    return row
