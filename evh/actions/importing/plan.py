"""What importing one task would write. All is checked before anything is written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Struct

from evh import findings
from evh.actions import measuring
from evh.actions.importing.content import Content, content_of, keeps_text
from evh.actions.importing.goal import goal_text, unlike_the_tool
from evh.actions.importing.items import ItemJoin
from evh.actions.options import ScoringOptions
from evh.actions.rescore_plan import RescorePlan
from evh.analysis.rounds import round_to_write_in
from evh.analysis.selection import current_runs, is_retired, repeats_of, scores_of, select_round
from evh.analysis.view import View
from evh.errors import EvhError
from evh.findings import Finding
from evh.identity.instruments import PYTHON
from evh.identity.scorers import Scorers
from evh.importers.columns import Columns
from evh.importers.results import ImportedArm, ImportedTask, Results
from evh.phrases import command, counted
from evh.project.where import narrowed
from evh.records import subjects
from evh.records.rows import OutputRow
from evh.records.runs import Instrument, Run, Scored
from evh.scoring.pipeline import Scoring
from evh.scoring.scores import Scores
from evh.store.entry import Entry
from evh.tables import composed, spelled_as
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
    rescored: list[str]
    """Arms that the goal's scorer scored again."""
    view: View | None = None
    """The goal as it now stands. None where the import added nothing."""


@dataclass(kw_only=True)
class ImportOptions(ScoringOptions):
    columns: Columns = field(default_factory=Columns)
    goal: str | None = None
    dataset: str | None = None
    scorer: str | None = None
    """As a goal file names it."""
    better: str | None = None
    round: str | None = None
    arm_prefix: str = ""
    replace: bool = False


class ImportPlan:
    """The records and files that importing one task adds to one goal. `write` stores them."""

    def __init__(self, scoring: Scoring, task: ImportedTask, options: ImportOptions) -> None:
        self.scoring, self._task, self._options = scoring, task, options
        project, goal = scoring.project, scoring.goal
        self._ledger = project.store.ledger(goal.name).sound()
        self._round = round_to_write_in(self._ledger, options.round)
        self._redactor = project.redactor(goal)
        self._source = Scorers(project.tree, goal, project.store).for_goal()
        self._inputs: tuple[list[str], list[bytes]] = ([], [])
        self._ready = [self._redactor.text(name) for name in task.measures]
        self._unchanged: list[str] = []
        self._kept: list[Entry[Run]] = []

        join = ItemJoin(project, goal, self._round.dataset if self._round else goal.dataset)
        arms = [(arm, join.passes_of(arm)) for arm in task.arms]
        self._has_outputs = any(r.has_output for arm in task.arms for r in arm.passes[0])
        whole, self._dataset_file = join.dataset()
        self._dataset = narrowed(whole, goal)
        self.notes = [*join.notes(self._has_outputs), *task.notes]
        if self._dataset.outside:
            arms = [(arm, self._within_where(arm, passes)) for arm, passes in arms]
        self._current = current_runs(self._ledger, self._dataset.name)
        self._claimed = {self._named(arm.name) for arm in task.arms}
        self._drafts = [each for arm, passes in arms for each in self._plan(arm, passes)]
        self._rescores = self._plan_rescores()

    @property
    def dataset_written(self) -> str | None:
        return None if self._dataset_file is None else self._dataset.path

    def write(self) -> ImportedGoal:
        project, goal = self.scoring.project, self.scoring.goal
        store, created = project.store, []
        if self._dataset_file is not None:
            store.write(self._dataset.path, self._dataset_file)
            created.append(self._dataset.path)
        if not project.tree.is_file(goal.path):
            text = goal_text(
                goal, self._task, self._measures(), self._options.better, self._has_outputs
            )
            store.write(goal.path, text)
            created.append(goal.path)
        for each in self._drafts:
            store.add(each)
        rescored = self._rescores.write().moved if self._rescores else []
        project.forget()
        self.notes += unlike_the_tool(project.goal(goal.name), self._task)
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
            rescored=list(dict.fromkeys(each.arm for each in rescored)),
        )

    def _within_where(self, arm: ImportedArm, passes: list[Results]) -> list[Results]:
        goal, outside, given = self.scoring.goal, self._dataset.outside, len(passes[0])
        for results in passes:
            for item in [item for item in results if item in outside]:
                del results[item]
        wants = f"goal {goal.name} is only on items with {goal.where_text}"
        if not passes[0]:
            message = f"{wants}, and {arm.file} has none of those for {arm.name}"
            fix = f"choose another --goal, or widen `where` in {goal.path}"
            raise EvhError(findings.NO_SHARED_ITEMS, message, fix)
        if left_out := given - len(passes[0]):
            message = f"left out {counted(left_out, 'item')} of {arm.file}: {wants}"
            note = Finding(findings.ITEMS_LEFT_OUT, message, "none is needed")
            self.notes += [] if note in self.notes else [note]
        return list(filter(None, passes))

    def _plan(self, arm: ImportedArm, results: list[Results]) -> Iterator[Entry[Run]]:
        passes = [content_of(self.scoring, self._redactor, self._dataset, arm, r) for r in results]
        name = self._name_for(arm, passes[0])
        if not keeps_text(self.scoring, arm) and _has_tool_calls(arm):
            message = f"{arm.file} has an agent's transcripts, which format 1 has no place for"
            fix = "set format = 2 in evh.toml, and import it again with --replace"
            self.notes.append(Finding(findings.TRANSCRIPTS_LEFT_OUT, message, fix))
        stored = self._passes_to_keep(name, arm, passes)
        self._kept += stored.values()
        if all(number in stored for number in range(1, len(passes) + 1)):
            self._unchanged.append(name)
            self.notes += arm.notes  # No view is shown, and an earlier evh stored none.
        for number, (rows, ready) in enumerate(passes, 1):
            if number not in stored:
                outputs = measuring.output_blobs(rows)
                record, blobs = measuring.run_record(
                    rows,
                    self._input_blobs(rows),
                    outputs,
                    ready or self._own_scores(name, outputs, len(rows)),
                    goal=self._ledger.goal,
                    **measuring.round_fields(self._round),
                    arm=name,
                    role="result",
                    dataset=self._dataset.name,
                    config=self._redactor.value(arm.config),
                    instrument=Instrument(
                        kind="import",
                        adapter=self._redactor.text(arm.file),
                        settings=self._settings(arm, number),
                        evh=VERSION,
                        python=PYTHON,
                    ),
                    repeats=stored[1].id if number > 1 else None,
                    pass_number=number,
                )
                stored[number] = self.scoring.project.store.draft(record, blobs)
                yield stored[number]

    def _settings(self, arm: ImportedArm, pass_number: int) -> dict[str, Any]:
        notes = self._redactor.value(msgspec.to_builtins(arm.notes)) if pass_number == 1 else []
        return {"tool": arm.tool} | ({"notes": notes} if notes else {})

    def _named(self, arm: str) -> str:
        """In the Unicode form that the store has it in, if it does."""
        name = self._redactor.text(self._options.arm_prefix + arm)
        return name if name in self._current else spelled_as(composed(name), self._current)

    def _name_for(self, arm: ImportedArm, first: Content) -> str:
        """A log's name depends on the logs beside it. Once stored, it keeps the one that it got."""
        name = self._named(arm.name)
        if arm.plain_name is None or (name in self._current and first.is_like(self._current[name])):
            return name
        plain, file = self._named(arm.plain_name), self._redactor.text(arm.file)
        for other, run in self._current.items():
            alike = f"{other} ".startswith(f"{plain} ") and run.record.instrument.adapter == file
            if alike and other not in self._claimed and first.is_like(run):
                self._claimed.add(other)
                return other
        return name

    def _passes_to_keep(
        self, name: str, arm: ImportedArm, passes: list[Content]
    ) -> dict[int, Entry[Run]]:
        """The arm's stored passes by their numbers, or none where it is to be stored anew."""
        current, goal = self._current.get(name), self._ledger.goal
        if current is None:
            return {}
        stored = {r.record.pass_number: r for r in [current, *repeats_of(self._ledger, current)]}
        same = all(each.is_in(stored[n]) for n, each in enumerate(passes, 1) if n in stored)
        outside = self._round and name not in select_round(self._ledger, self._round).runs
        if self._options.replace:
            diverged = self._ledger.diverged(subjects.first_pass(name, self._dataset.name))
            is_due = diverged or outside or any(run.has_expired for run in stored.values())
            return stored if same and not is_due else {}
        alike = (each.is_like(stored[n]) for n, each in enumerate(passes, 1) if n in stored)
        if not same and all(alike):
            message = f"{name} was stored by an earlier evh, which did not mark its cut-off replies"
            fix = "add --replace to mark them"
            if any(row.messages for row in passes[0].rows):
                message = f"{name} is stored without the transcripts that {arm.file} has"
                fix = "add --replace to store them"
            self.notes.append(Finding(findings.ARM_EXISTS, message, fix))
        elif not same:
            message = f"{name} is in goal {goal} already, with other content than {arm.file} has"
            made_by = current.record.instrument
            if arm.notes and made_by.adapter == arm.file and "notes" not in made_by.settings:
                message += "; if it is the same file, an earlier evh read less of it"
            fix = "add --replace, or give it another name with --arm or --arm-prefix"
            raise EvhError(findings.ARM_EXISTS, message, fix)
        if is_retired(self._ledger, name):
            fix = command("retire", "--goal", goal, "--arm", name, "--undo")
            self.notes.append(Finding(findings.ARM_RETIRED, f"{name} stays retired in {goal}", fix))
        elif self._round and outside:
            message = f"{name} is in goal {goal}, but not in round {self._round.name}"
            self.notes.append(Finding(findings.NOT_IN_ROUND, message, "add --replace to enter it"))
        return stored

    def _input_blobs(self, rows: Sequence[OutputRow]) -> list[bytes]:
        if (ids := [row.id for row in rows]) != self._inputs[0]:  # Most arms have the same items.
            self._inputs = (ids, measuring.input_blobs(self._dataset, self._redactor, rows))
        return self._inputs[1]

    def _own_scores(self, arm: str, outputs: Sequence[bytes], count: int) -> Scores:
        if self._source:
            return self.scoring.score(self._source, self._dataset, arm, outputs, count)
        return self.scoring.unevaluated(self._dataset, outputs, measuring.NO_SCORER)

    def _plan_rescores(self) -> RescorePlan | None:
        """Ready scores stay the measured ones. A goal's own scorer gives a re-score of them.

        So it does for runs that were imported before there was a scorer, or by an import that
        was interrupted before its re-scores.
        """
        if self._source is None:
            return None
        plan = RescorePlan(self.scoring, why="scored on import", dataset=self._dataset)
        plan.ledger = self._ledger.including(self._drafts)
        unscored = [run for run in self._kept if scores_of(self._ledger, run) is run]
        plan.add(run for run in [*unscored, *self._drafts] if _lacks_own_scores(run.record))
        self.notes += plan.notes()
        return plan

    def _measures(self) -> list[str]:
        if self._rescores and self._has_outputs:
            scored = [*self._drafts, *self._rescores.drafts]
            records = (each.record for each in scored if not _lacks_own_scores(each.record))
            return list({name: None for each in records for name in each.summary.measures})
        return self._ready


def _has_tool_calls(arm: ImportedArm) -> bool:
    return any("tool_calls" in m for result in arm.passes[0] for m in result.messages or ())


def _lacks_own_scores(record: Scored) -> bool:
    return record.scorer is None or record.scorer.source.startswith("imported:")
