"""The parts' items and scores as those of one goal, which a `ScoreMatrix` can then measure."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import fsum
from typing import NamedTuple, TypeVar

from evh.analysis.arm_scores import ArmScores, Pass
from evh.analysis.score_matrix import ScoreMatrix
from evh.analysis.suites.terms import SCORE, Term
from evh.analysis.view import Measure, MeasureWarning
from evh.phrases import listed
from evh.records.ids import digest

T = TypeVar("T")


class ScoredPart(NamedTuple):
    term: Term
    matrix: ScoreMatrix


class JoinedPass(Pass):
    """One pass of every part that has so many. Its records are those of the first such part."""

    def __init__(self, first: Pass, inputs: dict[str, str]) -> None:
        self.run, self.scored, self.calls = first.run, first.scored, first.calls
        self.inputs, self.numbers = inputs, defaultdict(dict)
        self.classes, self.gaps, self.flags, self.failed = {}, {}, {}, set()


class Joiner:
    """Gives each item the id `part/item`, its part as its group, and its cluster."""

    def __init__(self, parts: Sequence[ScoredPart]) -> None:
        self._parts = parts
        self._ids: list[dict[str, str]] = []
        self._inputs: dict[str, str] = {}
        self._groups: dict[str, str] = {}
        self.weights: dict[str, float] = {}
        """Of each group: a part, or a group of a part that has `average_over`."""
        for part in parts:
            self._add(part)
        self._clusters = self._joint_clusters()

    def join(self, arm: Sequence[ArmScores | None], usage: Sequence[str] = ()) -> ArmScores:
        """`arm` has its scores in each part, from that part's matrix. None leaves only gaps."""
        passes: list[JoinedPass] = []
        for (term, matrix), ids, scores in zip(self._parts, self._ids, arm, strict=True):
            if scores is None:
                continue
            if not passes:
                passes.append(JoinedPass(scores.passes[0], self._inputs))
            for number, values in enumerate(_deciding_passes(term, matrix, scores)):
                if number == len(passes):
                    passes.append(JoinedPass(scores.passes[number], {}))
                if number:
                    tried = ids.keys() & scores.passes[number].inputs.keys()
                    passes[number].inputs |= {ids[item]: matrix.inputs[item] for item in tried}
                if (term.offset, term.slope) != (0, 1):
                    values = {i: _counted_as(term, value) for i, value in values.items()}
                passes[number].numbers[SCORE] |= _renamed(values, ids)
            for name in usage:
                passes[0].numbers[name] |= _renamed(scores.numbers.get(name, {}), ids)
        return ArmScores([*passes], clusters=self._clusters, groups=lambda _: self._groups)

    def _add(self, part: ScoredPart) -> None:
        term, matrix = part
        name, axis = term.goal.name, term.goal.deciding
        wanted, groups = matrix.items(axis.measure), matrix.groups(axis)
        ids = {
            item: f"{name}/{item}"
            for item in matrix.inputs
            if item in wanted and (item in groups or not axis.average_over)
        }
        self._ids.append(ids)
        self._inputs |= _renamed(matrix.inputs, ids)
        if mean := matrix.group_mean(axis):
            total = fsum(mean.weights.values())
            self._groups |= {joined: f"{name}/{groups[item]}" for item, joined in ids.items()}
            self.weights |= {
                f"{name}/{group}": term.weight * weight / total
                for group, weight in mean.weights.items()
            }
        else:
            self._groups |= dict.fromkeys(ids.values(), name)
            self.weights[name] = term.weight

    def _joint_clusters(self) -> dict[str, str] | None:
        """The parts' own. An item that several parts ask makes one cluster of all that hold it."""
        twins = list(self._twins())
        if not twins and all(part.matrix.clusters is None for part in self._parts):
            return None
        clusters = {
            joined: f"{term.goal.name}/{matrix.clusters[item]}" if matrix.clusters else joined
            for (term, matrix), ids in zip(self._parts, self._ids, strict=True)
            for item, joined in ids.items()
        }
        return merged_clusters(clusters, twins)

    def _twins(self) -> Iterator[tuple[str, str]]:
        """Pairs of items with one id and input. Imported scores have the id for an input, and
        ids such as 1, 2, 3 say nothing, so those must share a dataset too.
        """
        firsts: dict[tuple[str, str, str], str] = {}
        datasets = Counter(term.goal.dataset for term, _ in self._parts)
        for (term, matrix), ids in zip(self._parts, self._ids, strict=True):
            has_inputs = any(matrix.inputs[item] != digest(item) for item in ids)
            if has_inputs or datasets[term.goal.dataset] > 1:
                source = "" if has_inputs else term.goal.dataset
                for item, joined in ids.items():
                    first = firsts.setdefault((source, item, matrix.inputs[item]), joined)
                    if first is not joined:
                        yield first, joined


def merged_clusters(clusters: Mapping[T, str], twins: Iterable[tuple[T, T]]) -> dict[T, str]:
    """Each item's cluster, once the clusters of each pair of twins are one."""
    merged: dict[str, str] = {}

    def last(cluster: str) -> str:
        while cluster in merged:
            cluster = merged[cluster]
        return cluster

    for twin in twins:
        first, later = (last(clusters[item]) for item in twin)
        if first != later:
            merged[max(first, later)] = min(first, later)
    return {item: last(cluster) for item, cluster in clusters.items()}


def warnings_of_parts(measures: Mapping[str, Measure]) -> list[MeasureWarning]:
    """Each part's warnings as the suite's number carries them: one of a code, naming the parts."""
    by_code: dict[str, dict[str, str]] = defaultdict(dict)
    for part, measure in measures.items():
        for each in measure.warnings:
            by_code[each.code][part] = each.label

    def merged(code: str, labels: dict[str, str]) -> MeasureWarning:
        said, *others = set(labels.values())
        where = listed(labels) if len(labels) <= 2 else f"{len(labels):,} parts"
        return MeasureWarning(code, f"{code.replace('-', ' ') if others else said} in {where}")

    return [merged(code, labels) for code, labels in by_code.items()]


def _deciding_passes(term: Term, matrix: ScoreMatrix, arm: ArmScores) -> list[Mapping[str, float]]:
    """Passes stay apart where they are averaged. pass@k makes one number of all of them."""
    axis = term.goal.deciding
    values = matrix.item_values(arm, axis)
    if len(arm.passes) == 1 or axis.aggregate != "mean":
        return [values]
    return [
        {
            item: value
            for item, value in each.numbers.get(axis.measure, {}).items()
            if item in values and each.inputs[item] == arm.inputs[item]
        }
        for each in arm.passes
    ]


def _counted_as(term: Term, value: float) -> float:
    """Rounded, so that the ends of a scale are 0 and 1 exactly."""
    return round(term.offset + term.slope * value, 14)


def _renamed(values: Mapping[str, T], ids: Mapping[str, str]) -> dict[str, T]:
    return {ids[item]: value for item, value in values.items() if item in ids}
