"""The outputs that can be labelled: those of each chosen arm's current first pass."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from evh import findings
from evh.analysis.items.details import ItemView, item_views
from evh.analysis.labels import sample_order
from evh.analysis.reader import Reader
from evh.analysis.review.question import Question, question_about
from evh.analysis.score_matrix import ScoreMatrix
from evh.analysis.selection import select_goal
from evh.errors import EvhError
from evh.phrases import command, hint, listed
from evh.records.ids import digest
from evh.records.labels import Label
from evh.records.rows import USAGE_MEASURES


class Output(NamedTuple):
    """One answer to one item, which several arms may have given."""

    item: str
    input_digest: str
    digest: str
    arms: tuple[str, ...]

    def blank_label(self, measure: str, *, random: bool = False) -> Label:
        return Label(
            id=self.item,
            input_digest=self.input_digest,
            output_digest=self.digest,
            measure=measure,
            random=random,
        )


class Outputs:
    """A goal's outputs, of the named arms or of all."""

    def __init__(self, reader: Reader, arms: Sequence[str] = ()) -> None:
        self.reader, goal = reader, reader.goal
        selection = select_goal(reader.ledger.sound(), goal.dataset)
        runs = {arm: selection.run_of(arm, goal.name) for arm in arms or selection.runs}
        self.passes = {arm: reader.pass_of(run) for arm, run in runs.items()}
        self.baseline = selection.baseline.record.arm if selection.baseline else None
        if not runs:
            fix = f"{command('run', '--goal', goal.name)}, or evh import FILE"
            raise EvhError(findings.NO_OUTPUTS, f"goal {goal.name} has no run yet", fix)
        if not any(each.calls.outputs for each in self.passes.values()):
            message = f"a label is about an output, and none is stored for {listed(runs)}"
            raise EvhError(findings.NO_OUTPUTS, message, "import the outputs too: --output FIELD")
        if not self.items:
            message = f"a label is about an output, and those of {listed(runs)} are erased"
            fix = command("run", "--goal", goal.name, "--again")
            raise EvhError(findings.TEXT_ERASED, message, fix)
        self._questions: dict[str, Question] = {}
        # Another arm may have a class, or a value, that these lack.
        self._matrix = ScoreMatrix([reader.read(run) for run in selection.runs.values()])

    @cached_property
    def measures(self) -> list[str]:
        """The deciding one first. What the run itself measured needs no label."""
        of_axes = (axis.measure for axis in self.reader.goal.axes)
        names = dict.fromkeys([*of_axes, *self._matrix.measures])
        return [name for name in names if name not in USAGE_MEASURES]

    def question(self, measure: str | None) -> Question:
        """What to ask of each output. Left out, the measure is the deciding one."""
        measure = measure or next(iter(self.measures), self.reader.goal.deciding.measure)
        if measure not in self.measures:  # The gate names an axis, which may have its own name.
            measure = {axis.key: axis.measure for axis in self.reader.goal.axes}.get(
                measure, measure
            )
        if measure not in self.measures:
            message = f"goal {self.reader.goal.name} has no measure `{measure}` to label"
            raise EvhError(findings.UNKNOWN_MEASURE, message, hint(measure, self.measures))
        if measure not in self._questions:
            passes = [arm.passes[0] for arm in self._matrix.arms]
            self._questions[measure] = question_about(measure, passes)
        return self._questions[measure]

    @cached_property
    def items(self) -> list[str]:
        """In the random sample's order."""
        return sample_order(
            {
                item
                for each in self.passes.values()
                for item in each.calls.outputs
                if item not in each.run.erased_items
            }
        )

    def of(self, item: str, arms: Iterable[str] | None = None) -> list[Output]:
        """The item's distinct outputs, in an order that tells nothing of the arms."""
        found: dict[tuple[str, str], list[str]] = {}
        for arm in self.passes if arms is None else arms:
            calls = self.passes[arm].calls
            if item in calls.outputs and item not in self.passes[arm].run.erased_items:
                found.setdefault((calls.inputs[item], calls.outputs[item]), []).append(arm)
        outputs = [Output(item, *digests, tuple(names)) for digests, names in found.items()]
        return sorted(outputs, key=lambda output: digest([item, output.digest]))

    def views(self, outputs: Iterable[Output]) -> dict[Output, ItemView]:
        """The text and the scores of each, as its first arm has them."""
        by_arm: dict[str, dict[str, Output]] = {}
        for output in outputs:
            by_arm.setdefault(output.arms[0], {})[output.item] = output
        return {
            wanted[view.id]: view
            for arm, wanted in by_arm.items()
            for view in item_views(self.reader, [self.passes[arm].run], wanted, every_scorer=True)
        }
