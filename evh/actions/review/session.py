"""One person's visit to the review app: what comes next, and each label on disk as it is given.

A label goes to a journal at once. Labels move from there into a record in batches.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from evh import findings
from evh.actions.label import LabelOptions, add_labels, labeller
from evh.actions.transaction import Options, Transaction
from evh.analysis.goal_choice import choose_goal
from evh.analysis.items.details import ItemView
from evh.analysis.reader import Reader
from evh.analysis.review.outputs import Output, Outputs
from evh.analysis.review.queues import (
    QUEUES,
    CurrentLabels,
    Preference,
    Queues,
    Task,
    preferences,
)
from evh.analysis.review.wrong_expected import (
    WrongExpected,
    blank_remark,
    is_in_force,
    wrong_expected,
)
from evh.errors import EvhError
from evh.findings import Finding
from evh.progress import SILENT
from evh.project.goals import Goal
from evh.project.project import Project
from evh.records.labels import Label, LabelKey, Labels
from evh.store.journal import Journals
from evh.store.labels import current_labels, label_journal

_BATCH = 100
_READ_AHEAD = 50
"""A run's text is read whole, so it is read for many tasks at once."""
_SIDES = {"first": 1.0, "second": 0.0, "tie": 0.5}
_CHANGING = ("labels", "second")
"""The queues that labelling adds to."""


@dataclass(kw_only=True)
class ReviewOptions(Options):
    goal: str | None = None
    measure: str | None = None
    arms: Sequence[str] = ()
    sample: int = 100
    """How many items to draw at a time."""
    who: str | None = None


class ReviewResult(Struct, kw_only=True):
    goal: str
    labels: int
    """Those that were given in this visit, or read from the sheet."""
    random: int
    """Of those, the labels of outputs that were drawn at random."""
    stored: int
    """What the new records hold: labels that are new, corrected or withdrawn."""
    written: list[str]
    preferences: list[Preference] = []
    wrong_expected: list[WrongExpected] = []
    notes: list[Finding] = []
    commit: str | None = None


def summarise(project: Project, goal: Goal, labels: Sequence[Label]) -> ReviewResult:
    """With every record of labels that this command has written."""
    added = [(e.path, e.record) for e in project.store.added if isinstance(e.record, Labels)]
    return ReviewResult(
        goal=goal.name,
        labels=len(labels),
        random=sum(label.random for label in labels),
        stored=sum(sum(record.counts.values()) for _, record in added),
        written=[path for path, _ in added],
    )


def open_outputs(project: Project, options: ReviewOptions) -> Outputs:
    """Labels that a killed app left in its journal are stored first, so none is asked for twice."""
    goal = choose_goal(project, options.goal, arm=next(iter(options.arms), None))
    store_journal(project, goal)
    return Outputs(Reader(project, goal), options.arms)


class Visit(Struct, frozen=True):
    """A task that was passed without a new label. It concerns this work tree alone."""

    who: str
    queue: str
    task: str
    state: str
    """`skipped`, `confirmed`, or empty once that is undone."""


class Place(NamedTuple):
    """Where in the app someone is."""

    measure: str
    queue: str
    task: Task | None = None
    """None at the end of the queue."""


class Progress(NamedTuple):
    done: int
    skipped: int
    total: int


@dataclass
class _Step:
    """What one key did, as the rows that take it back."""

    place: Place
    labels: list[Label] = field(default_factory=list)
    visits: list[Visit] = field(default_factory=list)


class ReviewSession:
    def __init__(self, project: Project, options: ReviewOptions) -> None:
        self._project = project
        self._options = options
        self._transaction = Transaction(project, options)
        self.who = options.who or labeller(project)
        self.outputs = open_outputs(project, options)
        self.goal = self.outputs.reader.goal
        self.first_measure = self.outputs.question(options.measure).measure
        stored = current_labels(self.outputs.reader.ledger, with_notes=True)
        self.labels = CurrentLabels(stored, self.who)
        self._redactor = project.redactor(*project.readable_goals())
        self._visit_log = Journals(project.store).of_goal("_visits-", self.goal.name, Visit)
        mine = (visit for visit in self._visit_log.rows() if visit.who == self.who)
        self._visits = {(visit.queue, visit.task): visit.state for visit in mine}
        self._tasks: dict[tuple[str, str], list[Task]] = {}
        self._progress: dict[str, dict[str, Progress]] = {}
        self._views: dict[Output, ItemView] = {}
        self._history: list[_Step] = []
        self._given: dict[LabelKey, Label] = {}
        self._waiting = 0
        """The rows that this session has in the journal, and in no record yet."""

    # Reading

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    def open(self, measure: str, queue: str) -> Place:
        """The first task that is left. A queue keeps its tasks until it is opened again."""
        if queue in ("sample", *_CHANGING):
            self._tasks.pop((measure, queue), None)
        self._progress.clear()
        return self._following(Place(measure, queue), -1)

    def find(self, measure: str, queue: str, task_id: str) -> Place:
        for task in self.tasks(Place(measure, queue)):
            if task.id == task_id:
                return Place(measure, queue, task)
        message = "that output has left the queue"
        raise EvhError(findings.UNKNOWN_ITEM, message, "load the page again")

    def before(self, place: Place) -> Place:
        tasks = self.tasks(place)
        position = tasks.index(place.task) if place.task else len(tasks)
        return place._replace(task=tasks[position - 1]) if position else place

    def tasks(self, place: Place) -> list[Task]:
        if (key := (place.measure, place.queue)) not in self._tasks:
            self._tasks[key] = QUEUES[place.queue].tasks(self._queues(place.measure))
        return self._tasks[key]

    def progress(self, place: Place) -> dict[str, Progress]:
        """Of each queue. Those that rest on scores alone are counted only when one is opened:
        a count that fell with a blind label would give away the score of the item's next output.
        """
        found = self._progress.setdefault(place.measure, {})
        for queue in QUEUES:
            if queue in _CHANGING and queue != place.queue:
                self._tasks.pop((place.measure, queue), None)
            elif queue in found and queue != place.queue:
                continue
            tasks = self.tasks(Place(place.measure, queue))
            left = [task for task in tasks if not self.is_done(queue, task)]
            skipped = sum(self._is_skipped(queue, task) for task in left)
            found[queue] = Progress(len(tasks) - len(left), skipped, len(tasks))
        return found

    def own_label(self, place: Place, task: Task) -> Label | None:
        """With a pair's outputs in the order shown. In the sample, a picked label stays hidden."""
        label = self.labels.mine(task.key)
        if label is None or (place.queue == "sample" and not label.random):
            return None
        return label if label.output_digest == task.blank.output_digest else label.turned()

    def own_remark(self, task: Task) -> Label | None:
        """That the item's expected value is wrong."""
        remark = self.labels.mine(task.remark_key)
        return remark if remark and is_in_force(self.outputs.reader, remark) else None

    def wrong_expected(self) -> list[WrongExpected]:
        self._project.forget()  # People edit the dataset while the app is open.
        return wrong_expected(Reader(self._project, self.goal), self.labels)

    def views(self, place: Place, task: Task) -> list[ItemView]:
        if not all(output in self._views for output in task.outputs):
            tasks = self.tasks(place)
            start = tasks.index(task)
            ahead = tasks[max(start - 1, 0) : start + _READ_AHEAD]
            self._views = self.outputs.views(output for each in ahead for output in each.outputs)
        return [self._views[output] for output in task.outputs]

    # Writing

    def label(self, place: Place, task: Task, typed: str, note: str) -> Place:
        """Returns the next place, once the label is on disk."""
        question, is_pair = self.outputs.question(place.measure), len(task.outputs) > 1
        if (value := _SIDES.get(typed) if is_pair else question.read(typed)) is None:
            message = f"{typed[:40]!r} is no label of `{place.measure}`"
            raise EvhError(findings.BAD_VALUE, message, f"give {question.answers}")
        earlier, step = self.labels.mine(task.key), _Step(place)
        if earlier and not self.own_label(place, task):  # Its note was not on the page to keep.
            note = note or earlier.note or ""
        is_random = task.blank.random or bool(earlier and earlier.random)
        self._put(replace(task.blank, value=value, random=is_random), note, step)
        if place.queue == "labels":
            self._visit(place, task, "confirmed", step)
        self._history.append(step)
        return self._following(place, self.tasks(place).index(task))

    def skip(self, place: Place, task: Task) -> Place:
        """From a task that is done, this only moves on by one."""
        tasks = self.tasks(place)
        position = tasks.index(task)
        if self.is_done(place.queue, task):
            is_last = task is tasks[-1]
            return (
                self._following(place, -1) if is_last else place._replace(task=tasks[position + 1])
            )
        step = _Step(place)
        self._visit(place, task, "skipped", step)
        self._history.append(step)
        return self._following(place, position)

    def return_to_skipped(self, place: Place) -> Place:
        for task in self.tasks(place):
            if self._is_skipped(place.queue, task):
                self._log(Visit(self.who, place.queue, task.id, ""))
        return self._following(place, -1)

    def remark(self, place: Place, task: Task, note: str, *, is_wrong: bool) -> None:
        """Say that the item's expected value is wrong, or take that back. The place stays."""
        if (blank := blank_remark(self.outputs.reader, task.blank.id)) is None:
            message = f"item {task.blank.id!r} has no expected value"
            raise EvhError(findings.BAD_VALUE, message, "give its output a label with a note")
        step = _Step(place)
        self._put(replace(blank, value=is_wrong or None), note, step)
        self._history.append(step)

    def undo(self) -> Place | None:
        """Returns the place of what was undone. None where this visit has done nothing more."""
        if not self._history:
            return None
        step = self._history[-1]
        for label in step.labels:
            self._write(label)
        for visit in step.visits:
            self._log(visit)
        place = self._history.pop().place
        if place.task and place.task not in self.tasks(place):
            self.tasks(place).insert(0, place.task)
        return place

    def store(self) -> None:
        """Move the journal's labels into a record."""
        store_journal(self._project, self.goal)
        self._waiting = 0

    def finish(self) -> ReviewResult:
        self.store()
        given = [x for x in self._given.values() if x.value is not None and x.about != "expected"]
        result = summarise(self._project, self.goal, given)
        result.preferences = preferences(self.outputs, self.labels)
        result.wrong_expected = self.wrong_expected()
        return self._transaction.finish(result)

    def _put(self, label: Label, note: str, step: _Step) -> None:
        text = self._redactor.text(note.strip()) or None
        label = replace(label.as_stored(), who=self.who, note=text)
        step.labels.append(self.labels.mine(label.key) or replace(label, value=None, note=None))
        self._write(label)

    def _write(self, label: Label) -> None:
        if self._waiting >= _BATCH:
            self.store()
        with _lock_journal(self._project, self.goal):
            # Opened anew each time, so that each label is synced.
            label_journal(self._project.store, self._project.git, self.goal.name).append(label)
        self.labels.put(label)
        self._given[label.key] = label
        self._waiting += 1

    def _visit(self, place: Place, task: Task, state: str, step: _Step) -> None:
        before = self._visits.get((place.queue, task.id), "")
        step.visits.append(Visit(self.who, place.queue, task.id, before))
        self._log(Visit(self.who, place.queue, task.id, state))

    def _log(self, visit: Visit) -> None:
        self._visit_log.append(visit)
        self._visits[visit.queue, visit.task] = visit.state

    def _following(self, place: Place, position: int) -> Place:
        """The next task that is neither done nor skipped, going round at the end."""
        tasks = self.tasks(place)
        left = (
            task
            for task in tasks[position + 1 :] + tasks[: position + 1]
            if not self.is_done(place.queue, task) and not self._is_skipped(place.queue, task)
        )
        return place._replace(task=next(left, None))

    def is_done(self, queue: str, task: Task) -> bool:
        if queue == "sample":
            return self.labels.is_drawn(task.key)
        if queue == "labels":  # Each of its tasks had a label to begin with.
            return self._visits.get((queue, task.id)) == "confirmed"
        if queue == "all-wrong" and self.own_remark(task):
            return True
        return self.labels.mine(task.key) is not None

    def _is_skipped(self, queue: str, task: Task) -> bool:
        return self._visits.get((queue, task.id)) == "skipped"

    def _queues(self, measure: str) -> Queues:
        is_skipped = partial(self._is_skipped, "sample")
        return Queues(self.outputs, measure, self.labels, self._options.sample, is_skipped)


def _lock_journal(project: Project, goal: Goal) -> AbstractContextManager[None]:
    """Two apps may share a journal, and one must not discard what the other just added."""
    return project.store.locked(f"{goal.name}.review", SILENT.waiting)


def store_journal(project: Project, goal: Goal) -> None:
    """A crash between the two steps is harmless: a label that is stored already adds nothing."""
    if (journal := label_journal(project.store, project.git, goal.name)).files():
        with _lock_journal(project, goal):
            add_labels(project, goal, journal.rows(), LabelOptions())
            journal.discard()
