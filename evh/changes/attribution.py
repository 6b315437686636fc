"""Why an arm's number moved: so much from scoring, so much from outputs, so much from items.

On the items that both runs have, the old outputs under the new scoring stand between the two
numbers. What the other items add on either side is the third part, so the parts add up.
"""

from msgspec import Struct

from evh.analysis.arm_scores import ArmScores
from evh.analysis.reader import CURRENT, Reader
from evh.analysis.score_matrix import ScoreMatrix
from evh.analysis.scorings import scored_like
from evh.project.goals import Axis
from evh.records.rows import USAGE_MEASURES
from evh.records.runs import Run


class Parts(Struct, kw_only=True):
    """The three causes of a change, which add up to it. None where one cannot be worked out."""

    scoring: float | None
    """From the scorer or the labels, on the old outputs."""
    outputs: float | None
    items: float | None
    """From items that were added, removed or given another input."""


class Attribution:
    """Splits the change between two runs of an arm into its `Parts`."""

    def __init__(self, old: ArmScores, then: Reader, new: ArmScores, now: Reader) -> None:
        self._old, self._new = old, new
        self._shared = [
            item for item, digest in old.inputs.items() if new.inputs.get(item) == digest
        ]
        self._middle = self._old_outputs_newly_scored(then, now)

    @property
    def needs_rescore(self) -> bool:
        return self._middle is None

    def parts(self, axis: Axis) -> Parts:
        middle = self._old if axis.measure in USAGE_MEASURES else self._middle
        old, new = (_value(each, axis, self._shared) for each in (self._old, self._new))
        between = _value(middle, axis, self._shared) if middle else None
        whole = _less(_value(self._new, axis), _value(self._old, axis))
        if not self._shared:
            return Parts(scoring=0.0, outputs=0.0, items=whole)
        return Parts(
            scoring=_less(between, old),
            outputs=_less(new, between),
            items=_less(whole, _less(new, old)),
        )

    def _old_outputs_newly_scored(self, then: Reader, now: Reader) -> ArmScores | None:
        old, new = self._old, self._new
        if _answers(old) == _answers(new):
            return new
        if old.scored.record.scorer_id == new.scored.record.scorer_id and self._same_labels(
            then, now
        ):
            return old
        runs = [now.ledger.get(each.run.id, Run) for each in old.passes]
        passes = [scored_like(now, run, new.passes[0]) if run else None for run in runs]
        return now.arm_scores(list(filter(None, passes))) if all(passes) else None

    def _same_labels(self, then: Reader, now: Reader) -> bool:
        if self._old.scored.record.reference == self._new.scored.record.reference:
            return True
        digests = []
        for reader, arm_scores in ((then, self._old), (now, self._new)):
            dataset = reader.dataset(arm_scores.run.record.dataset)
            if dataset is None or reader.labels(arm_scores.passes[0]) != CURRENT:
                return False
            kept = (dataset.positions[item] for item in self._shared if item in dataset)
            digests.append(dataset.reference(kept).digest)
        return digests[0] == digests[1]


def _answers(arm_scores: ArmScores) -> list[str]:
    """What identifies each pass's outputs. A run of imported scores has none, so its id does."""
    runs = (each.run for each in arm_scores.passes)
    return [run.record.fingerprint if run.record.has_outputs else run.id for run in runs]


def _value(arm_scores: ArmScores, axis: Axis, items: list[str] | None = None) -> float | None:
    return ScoreMatrix([arm_scores]).value_on(arm_scores, axis, items)


def _less(one: float | None, other: float | None) -> float | None:
    return None if one is None or other is None else one - other
