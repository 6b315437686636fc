"""A goal's labels, joined to the outputs of a run, and the random order that they are drawn in."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from evh.records.ids import digest
from evh.records.labels import Label

if TYPE_CHECKING:
    from evh.analysis.arm_scores import Calls


def sample_order(items: Iterable[str]) -> list[str]:
    """The items in the one random order that every sample is the beginning of.

    It depends on ids alone, so arms, re-runs, branches and people all draw the same items.
    """
    return sorted(items, key=_place)


@cache
def _place(item: str) -> str:
    return digest(["sample", item])


class GoalLabels:
    """The current labels, to be looked up by the outputs that a run has."""

    def __init__(self, labels: Iterable[Label]) -> None:
        self._of_outputs: dict[str, dict[str, list[Label]]] = defaultdict(lambda: defaultdict(list))
        for label in labels:
            if label.about == "output" and label.measure:
                self._of_outputs[label.measure][label.id].append(label)

    @property
    def measures(self) -> list[str]:
        return sorted(self._of_outputs)

    def on(self, calls: "Calls", measure: str) -> dict[str, list[Label]]:
        """By item, everyone's labels of the run's output. Those that have lapsed are left out."""
        found = {}
        for item, labels in self._of_outputs.get(measure, {}).items():
            seen = calls.inputs.get(item), calls.outputs.get(item)
            if kept := [each for each in labels if (each.input_digest, each.output_digest) == seen]:
                found[item] = kept
        return found

    def random_on(self, calls: "Calls", measure: str) -> dict[str, list[Label]]:
        """The same, less those that were given to a picked output."""
        return {
            item: drawn
            for item, labels in self.on(calls, measure).items()
            if (drawn := [label for label in labels if label.random])
        }

    def still_to_draw(self, calls: "Calls", measure: str) -> list[str]:
        """The run's items in the sample's order, less those whose output has a random label."""
        done = self.random_on(calls, measure)
        return sample_order(item for item in calls.outputs if item not in done)
