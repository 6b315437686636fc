"""Which of an arm's labels are a random sample of its outputs, and the numbers that they correct.

Every sample is a beginning of one fixed order of the items. A label that came along with an equal
output from another run says something of that output, such as that two arms agree on it. So labels
count only as far along the order as nearly every output has one.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from evh.analysis.arm_scores import ArmScores
from evh.analysis.view import Corrected
from evh.records.labels import Label
from evh.stats import Interval, Paired
from evh.stats.intervals import mean
from evh.stats.ppi import Drawn, corrected_difference, corrected_mean

FEWEST_TO_SHOW = 10
FEWEST_TO_DECIDE = 30
_ONE_HOLE_IN = 20
"""A sample may lack so few labels. Its interval then allows for whatever they might be."""
_NO_TEST = Paired(0, 0, 0, None, None, 1.0)


@dataclass
class Sample:
    """One arm's random labels of one measure. They are of its first pass."""

    judged: Mapping[str, float]
    """Each scored item's value."""
    outputs: Mapping[str, str]
    """The digests of those that have an output. Nobody can correct the score of a failed call."""
    scale: Interval
    labels: Mapping[str, float] = field(default_factory=dict)
    """For each output that has random labels, in the sample or not: their mean."""
    drawn: Sequence[str] = ()
    """The sample's items."""
    needed: int = 0
    """How many more labels a decision takes."""
    holes: int = 0
    """How many more it takes for all of `labels` to count."""
    unfit: tuple[str, str] | None = None
    """Why no number of labels would do, and what would."""

    @property
    def size(self) -> int:
        return sum(item in self.labels for item in self.drawn)

    @property
    def is_usable(self) -> bool:
        return self.size >= max(3, min(FEWEST_TO_SHOW, len(self.outputs)))

    def corrected(self) -> Corrected | None:
        if not self.is_usable:
            return None
        drawn = {item: Drawn(self.judged[item], *self.label_range(item)) for item in self.drawn}
        rest = [value for item, value in self.judged.items() if item not in drawn]
        value, ci = corrected_mean(list(drawn.values()), rest, self.scale)
        return Corrected(value=value, ci=ci, labels=self.size)

    def label_range(self, item: str) -> Interval:
        known = self.labels.get(item) if item in self.outputs else self.judged[item]
        return self.scale if known is None else (known, known)


def sample_of(arm: ArmScores, measure: str, items: Collection[str], scale: Interval) -> Sample:
    """Among `items`. `scale` is 0 to 1 for a share, and else the range of the measure's values."""
    first = arm.passes[0]
    calls = first.calls
    judged = {i: value for i, value in first.numbers.get(measure, {}).items() if i in items}
    outputs = {
        item: digest
        for item, digest in calls.outputs.items()
        if item in judged and calls.inputs[item] == first.inputs[item]
    }
    given = arm.labels.random_on(calls, measure) if arm.labels else {}
    sample = Sample(judged, outputs, scale)
    every = [label for labels in given.values() for label in labels]
    if unfit := _why_unfit(arm, measure, every, scale, len(outputs)):
        sample.unfit = unfit
        return sample
    sample.labels = {
        item: mean([float(label.value or 0) for label in labels])
        for item, labels in given.items()
        if item in outputs
    }
    if scale != (0, 1):
        ends = [*scale, *sample.labels.values()]
        sample.scale = min(ends), max(*ends, min(ends) + 1e-9)
    order = calls.in_sample_order
    if not first.run.has_expired and (erased := first.run.erased_items):
        order = [item for item in order if item in given or item not in erased]  # Nobody can now.
    _draw(sample, order, calls.outputs.keys() - given.keys())
    return sample


def paired(a: Sample, b: Sample) -> Paired:
    """The corrected difference, from the items that are in both samples."""
    shared = {item: value - b.judged[item] for item, value in a.judged.items() if item in b.judged}
    in_both = {*a.drawn}.intersection(b.drawn)

    def difference(item: str) -> Drawn:
        if item in a.outputs and a.outputs[item] == b.outputs.get(item):
            return Drawn(shared[item], 0.0, 0.0)
        (a_low, a_high), (b_low, b_high) = a.label_range(item), b.label_range(item)
        return Drawn(shared[item], a_low - b_high, a_high - b_low)

    drawn = [difference(item) for item in a.drawn if item in in_both]
    if a.needed or b.needed or sum(each.low == each.high for each in drawn) < 3:
        return _NO_TEST
    rest = [value for item, value in shared.items() if item not in in_both]
    ends = *a.scale, *b.scale
    return corrected_difference(drawn, rest, max(ends) - min(ends))


def needed_on_changes(new: Sample, old: Sample) -> int:
    """How many more labels `new` needs on outputs that differ from the labelled ones of `old`.

    A few changed outputs would pass for holes in its sample, and they are all that sets it apart.
    """
    changed = [
        item
        for item in old.drawn
        if item in old.labels and new.outputs.get(item) not in (None, old.outputs[item])
    ]
    labelled = {*new.drawn}.intersection(changed, new.labels)
    if len(labelled) >= FEWEST_TO_DECIDE:
        return 0
    return sum(item not in new.labels for item in changed[:FEWEST_TO_DECIDE])


def _draw(sample: Sample, order: Sequence[str], unlabelled: Collection[str]) -> None:
    """Outputs with no score are among the `unlabelled`, as they come up for labelling too."""
    asked = [item for item in order if item in sample.outputs]
    counts = accumulate(item in sample.labels for item in asked)
    ends = [(at, n) for at, n in enumerate(counts, 1) if asked[at - 1] in sample.labels]
    length = max((at for at, n in ends if (at - n) * _ONE_HOLE_IN <= at), default=0)

    def before(place: int) -> Sequence[str]:
        """The order, up to the output after this many."""
        return order[: order.index(asked[place])] if place < len(asked) else order

    def lacking(place: int) -> int:
        return sum(item in unlabelled for item in before(place))

    sample.drawn = [item for item in before(length) if item in sample.judged]
    if sample.size < min(FEWEST_TO_DECIDE, len(asked)):
        sample.needed = lacking(FEWEST_TO_DECIDE)
    if sample.size < len(sample.labels):
        sample.holes = lacking(ends[-1][0])


def _why_unfit(
    arm: ArmScores, measure: str, labels: Sequence[Label], scale: Interval, outputs: int
) -> tuple[str, str] | None:
    as_it_is, again = "read the scorer's value as it is", "label those again, on its own scale"
    values = [label.value for label in labels]
    if arm.clusters is not None:
        return "its interval would take items of one cluster for independent", as_it_is
    if (scorer := arm.scored.record.scorer) and "baseline" in scorer.settings:
        return (
            "its scores rest on the baseline's outputs too, and a label is of one output",
            as_it_is,
        )
    if measure in arm.passes[0].classes or any(isinstance(value, str) for value in values):
        return "the measure or its labels are classes, which have no mean", as_it_is
    if outputs < 3:
        return "fewer than 3 scored outputs are stored", "store and score more outputs first"
    if scale == (0, 1) and not all(0 <= float(value or 0) <= 1 for value in values):
        return "the measure runs from 0 to 1, and some labels lie outside that", again
    if scale != (0, 1) and any(isinstance(value, bool) for value in values):
        runs = f"the measure runs from {scale[0]:g} to {scale[1]:g}"
        return f"{runs}, and some labels are yes or no", again
    return None
