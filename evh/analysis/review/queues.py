"""The queues of a review: which outputs to look at, and in which order."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from evh.analysis.agreement import agrees, value_of
from evh.analysis.review.outputs import Output, Outputs
from evh.analysis.scorings import scorings_of
from evh.records.ids import digest
from evh.records.labels import Label, LabelKey


class CurrentLabels:
    """Everyone's labels by what they are about, kept up to date while someone labels."""

    def __init__(self, labels: Iterable[Label], who: str) -> None:
        self.who = who
        self._by_key: dict[LabelKey, list[Label]] = defaultdict(list)
        for label in labels:
            self._by_key[label.key].append(label)

    def __iter__(self) -> Iterator[Label]:
        return (label for labels in self._by_key.values() for label in labels)

    def of(self, key: LabelKey) -> list[Label]:
        return self._by_key.get(key, [])

    def mine(self, key: LabelKey) -> Label | None:
        return next((label for label in self.of(key) if label.who == self.who), None)

    def is_drawn(self, key: LabelKey) -> bool:
        """A picked label does not do: the sample would then lack the outputs that stood out."""
        return any(label.random for label in self.of(key))

    def put(self, label: Label) -> None:
        """It replaces that person's earlier one. Without a value, it only withdraws that."""
        others = [each for each in self.of(label.key) if each.who != label.who]
        self._by_key[label.key] = others if label.value is None else [*others, label]


@dataclass(frozen=True)
class Task:
    """One output to label, or two to choose between."""

    outputs: tuple[Output, ...]
    blank: Label
    """The label to fill in. A pair's has the outputs in the order that they are shown in."""

    @cached_property
    def key(self) -> LabelKey:
        return self.blank.as_stored().key

    @cached_property
    def remark_key(self) -> LabelKey:
        """That of a remark on its item's expected value."""
        return Label(id=self.blank.id, input_digest=self.blank.input_digest, about="expected").key

    @cached_property
    def id(self) -> str:
        return digest(self.key)


class Preference(Struct, kw_only=True):
    """How two arms' outputs fared side by side."""

    measure: str
    arms: tuple[str, str]
    wins: tuple[int, int]
    ties: int


@dataclass(frozen=True)
class Queue:
    title: str
    purpose: str
    tasks: Callable[["Queues"], list[Task]]
    blind: bool = False
    """Whether arms, scores and other labels stay hidden until the label is given."""


class Queues:
    """The tasks of each queue, for one measure."""

    def __init__(
        self,
        outputs: Outputs,
        measure: str,
        labels: CurrentLabels,
        step: int,
        is_skipped: Callable[[Task], bool],
    ) -> None:
        """The random sample grows by `step` items at a time."""
        self._outputs = outputs
        self._measure = measure
        self._labels = labels
        self._step = step
        self._is_skipped = is_skipped

    def sample(self) -> list[Task]:
        """The beginning of the sample's order, up to the first step that has work left."""
        tasks: list[Task] = []
        for start in range(0, len(self._outputs.items), self._step):
            step = [
                Task((output,), output.blank_label(self._measure, random=True))
                for item in self._outputs.items[start : start + self._step]
                for output in self._outputs.of(item)
            ]
            tasks += step
            if not all(self._labels.is_drawn(task.key) or self._is_skipped(task) for task in step):
                break
        return tasks

    def against_labels(self) -> list[Task]:
        def is_disputed(task: Task) -> bool:
            passes = [self._outputs.passes[arm] for arm in task.outputs[0].arms]
            return not all(agrees(one, x) for one in passes for x in self._labels.of(task.key))

        return list(filter(is_disputed, self._labelled()))

    def second_opinions(self) -> list[Task]:
        def is_by_another(label: Label) -> bool:
            return label.who != self._labels.who

        return [t for t in self._labelled() if any(map(is_by_another, self._labels.of(t.key)))]

    def arms_differ(self) -> list[Task]:
        """The items with the widest gap come first."""
        gaps = {item: _gap(self._scores(item)) for item in self._outputs.items}
        items = sorted(filter(gaps.get, gaps), key=lambda item: -gaps[item])
        return [self._picked(output) for item in items for output in self._outputs.of(item)]

    def scorers_differ(self) -> list[Task]:
        """Outputs that another scorer, or other expected values, gave another score."""
        reader, moved = self._outputs.reader, defaultdict(list)
        for arm, now in self._outputs.passes.items():
            results = (s for s in scorings_of(reader, now.run) if s.record.role == "result")
            if len(passes := [reader.pass_of(now.run, scored) for scored in results]) > 1:
                for item in now.calls.outputs:
                    if _gap(value_of(each, self._measure, item) for each in passes):
                        moved[item].append(arm)
        return [
            self._picked(output)
            for item in filter(moved.get, self._outputs.items)
            for output in self._outputs.of(item, moved[item])
        ]

    def all_wrong(self) -> list[Task]:
        """For each such item, the output that most arms gave."""
        axes = (axis for axis in self._outputs.reader.goal.axes if axis.measure == self._measure)
        sign = next((axis.sign for axis in axes), 1)
        columns = [each.numbers.get(self._measure, {}) for each in self._outputs.passes.values()]
        values = {sign * value for column in columns for value in column.values()}
        is_share = all(0 <= sign * value <= 1 for value in values)
        low, high = (min(sign, 0), max(sign, 0)) if is_share else (min(values), max(values))
        return [
            self._picked(max(self._outputs.of(item), key=lambda output: len(output.arms)))
            for item in self._outputs.items
            if (scores := [sign * column[item] for column in columns if item in column])
            and max(scores) < (low + high) / 2
        ]

    def pairs(self) -> list[Task]:
        """For each item, two outputs that differ. With a baseline among them, it is one."""
        tasks = []
        for item in self._outputs.items:
            outputs = self._outputs.of(item)
            shuffle = random.Random(digest([item, *(each.digest for each in outputs)])).shuffle
            shuffle(outputs)
            outputs.sort(key=lambda output: self._outputs.baseline not in output.arms)
            if (
                len(two := [o for o in outputs if o.input_digest == outputs[0].input_digest][:2])
                > 1
            ):
                shuffle(two)
                blank = Label(
                    id=item,
                    input_digest=two[0].input_digest,
                    about="pair",
                    measure=self._measure,
                    output_digest=two[0].digest,
                    other_digest=two[1].digest,
                )
                tasks.append(Task(tuple(two), blank))
        return tasks

    def _labelled(self) -> list[Task]:
        items = {label.id for label in self._labels if label.measure == self._measure}
        outputs = (
            o for item in self._outputs.items if item in items for o in self._outputs.of(item)
        )
        return [task for task in map(self._picked, outputs) if self._labels.of(task.key)]

    def _picked(self, output: Output) -> Task:
        return Task((output,), output.blank_label(self._measure))

    def _scores(self, item: str) -> Iterator[float | str | None]:
        return (value_of(each, self._measure, item) for each in self._outputs.passes.values())


QUEUES = {
    "sample": Queue(
        "Random sample",
        "Drawn at random and shown blind. Only these labels correct a score.",
        Queues.sample,
        blind=True,
    ),
    "labels": Queue(
        "Scorer vs label",
        "The score and a label disagree. Confirm your label, or correct it.",
        Queues.against_labels,
    ),
    "arms": Queue("Arms differ", "The arms' scores differ on this item.", Queues.arms_differ),
    "scorers": Queue(
        "Scorers differ", "A change of scoring moved this output's score.", Queues.scorers_differ
    ),
    "all-wrong": Queue(
        "All wrong",
        "No arm got this item right. Is its expected value right?",
        Queues.all_wrong,
    ),
    "second": Queue(
        "Second opinion",
        "Someone else has labelled this. Their label shows once you have given yours.",
        Queues.second_opinions,
        blind=True,
    ),
    "pairs": Queue("Side by side", "Two arms' outputs, in random order.", Queues.pairs, blind=True),
}


def preferences(outputs: Outputs, labels: Iterable[Label]) -> list[Preference]:
    """Everyone's choices, counted for each two arms that gave those outputs."""
    tallies: dict[tuple[str, str, str], Counter[float]] = defaultdict(Counter)
    for label in (each for each in labels if each.about == "pair"):
        arms = {
            o.digest: o.arms for o in outputs.of(label.id) if o.input_digest == label.input_digest
        }
        for one in arms.get(label.output_digest or "", ()):
            for other in arms.get(label.other_digest or "", ()):
                value = (label if one < other else label.turned()).value
                tallies[label.measure or "", min(one, other), max(one, other)][
                    float(value or 0)
                ] += 1
    return [
        Preference(measure=measure, arms=(one, other), wins=(n[1], n[0]), ties=n[0.5])
        for (measure, one, other), n in sorted(tallies.items())
    ]


def _gap(scores: Iterable[float | str | None]) -> float:
    """How far apart the scores lie. Classes that differ are 1 apart."""
    known = {score for score in scores if score is not None}
    numbers = [score for score in known if not isinstance(score, str)]
    return max(numbers) - min(numbers) if len(numbers) > 1 else float(len(known) > 1)
