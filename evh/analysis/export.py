"""A view as flat rows: one for each arm and item, each arm and measure, or each run and axis."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import UNSET

from evh import findings
from evh.analysis.arm_scores import ArmScores
from evh.analysis.items.reasons import explained_measures
from evh.analysis.leaderboard import Leaderboard
from evh.analysis.trends import trends_of
from evh.analysis.view import ArmView, AxisView, Measure
from evh.analysis.warnings.measures import ItemWarnings
from evh.findings import Finding
from evh.records.rows import NOT_RUN, USAGE_MEASURES, Classes, Gap, InputRow, OutputRow, ScoreRow
from evh.stats import DEFAULT_AGGREGATE

if TYPE_CHECKING:
    from evh.analysis.suites.leaderboard import SuiteLeaderboard

Row = dict[str, Any]

_NOT_RUN = Gap(NOT_RUN, "the arm was not run on this item")
_OTHER_INPUT = Gap("other_input", "the arm answered another input under this id")
_LEFT_OUT = Gap("no_value", "the arm has no such measure for this item")
_BEFORE: dict[str, type] = {"goal": str, "arm": str, "id": str, "passes": int}
_AFTER: dict[str, type] = {
    **{"status": str, "unscored": list, "gap": str, "gap_reason": str},
    **dict.fromkeys(("input", "expected", "output", "context"), object),
}
_SOURCE: dict[str, type] = {"run": str, "scorer": str, "read_from": str}
_SUMMARY: dict[str, type] = {
    **dict.fromkeys(("goal", "arm", "measure", "aggregate"), str),
    **{"value": float, "ci_low": float, "ci_high": float, "n": int, "unscored": int},
    **{"decides": bool, "standing": str, "recommended": bool, "provisional": bool},
    **{"wins": int, "losses": int, "p": float, "p_holm": float, "passes": int},
    **_SOURCE,
    **{"warnings": list, "bounds_low": float, "bounds_high": float},
    **{"rank_best": int, "rank_worst": int},
}
_RUNS: dict[str, type] = {
    **dict.fromkeys(("goal", "arm", "at", "dataset", "measure", "aggregate"), str),
    **{"value": float, "ci_low": float, "ci_high": float, "n": int, "unscored": int},
    **{"decides": bool, "current": bool, "changed": list, "passes": int},
    **_SOURCE,
    **{"warnings": list, "bounds_low": float, "bounds_high": float},
}
_WARNINGS = "score_warnings"


class ExportRows(NamedTuple):
    """A table to write out."""

    columns: dict[str, type]
    """Each column's type; `object` is any JSON value. Any cell may be None."""
    rows: Iterable[Row]
    """Each has every column, in order. They can be read once."""


def item_rows(
    leaderboard: "Leaderboard | SuiteLeaderboard",
    arms: Sequence[str] = (),
    *,
    each_pass: bool = False,
) -> ExportRows:
    if not isinstance(leaderboard, Leaderboard):
        from evh.analysis.suites.export import stacked_rows

        return stacked_rows(leaderboard, arms, partial(item_rows, each_pass=each_pass))
    chosen, items = _arms(leaderboard, arms), _Items(leaderboard, each_pass)
    return ExportRows(items.columns, (row for arm in chosen for row in items.rows_of(arm.arm)))


def summary_rows(
    leaderboard: "Leaderboard | SuiteLeaderboard", arms: Sequence[str] = ()
) -> ExportRows:
    view, rows = leaderboard.view, []
    for arm in _arms(leaderboard, arms):
        for name, aggregate, measure, source in _measures(leaderboard, arm):
            test = arm.vs_leader if name == view.decides else None
            cells = (
                *(view.goal, arm.arm, name, aggregate),
                *(measure.value, *(measure.ci or (None, None)), measure.n, measure.unscored),
                *(name == view.decides, arm.standing, arm.arm == view.decision.recommendation),
                view.decision.provisional,
                *((test.wins, test.losses, test.p, test.p_holm) if test else [None] * 4),
                *(source.passes, source.run or None, source.scorer, source.read_from),
                [each.code for each in measure.warnings] or None,
                *(measure.bounds or (None, None)),
                *((arm.rank if name == view.decides else None) or (None, None)),
            )
            rows.append(dict(zip(_SUMMARY, cells, strict=True)))
    return ExportRows(_SUMMARY, rows)


def run_rows(
    leaderboard: "Leaderboard | SuiteLeaderboard", arms: Sequence[str], notes: list[Finding]
) -> ExportRows:
    """`notes` is given the cause for each earlier run that cannot be read."""
    if not isinstance(leaderboard, Leaderboard):
        from evh.analysis.suites.export import stacked_rows

        return stacked_rows(leaderboard, arms, partial(run_rows, notes=notes))
    view, trends = leaderboard.view, trends_of(leaderboard)
    notes += (Finding(findings.DAMAGED, note.message, note.fix) for note in trends.notes)
    cells = (
        (
            *(view.goal, arm.arm, point.at.isoformat(), point.dataset, axis.name, _aggregate(axis)),
            *(measure.value, *(measure.ci or (None, None)), measure.n, measure.unscored),
            *(axis.name == view.decides, point.run == arm.run, point.changed or None),
            *(point.passes, point.run, point.scorer, point.read_from),
            [each.code for each in measure.warnings] or None,
            *(measure.bounds or (None, None)),
        )
        for arm in _arms(leaderboard, arms)
        for point in trends.points[arm.arm]
        for axis in view.axes
        for measure in [point.measures[axis.name]]
    )
    return ExportRows(_RUNS, [dict(zip(_RUNS, each, strict=True)) for each in cells])


def _aggregate(axis: AxisView) -> str:
    return f"{axis.aggregate} over {axis.average_over}" if axis.average_over else axis.aggregate


def _measures(
    leaderboard: "Leaderboard | SuiteLeaderboard", arm: ArmView
) -> Iterator[tuple[str, str, Measure, ArmView]]:
    """Each one's name, aggregate and value, and the arm where it was measured."""
    if isinstance(leaderboard, Leaderboard):
        aggregates = {axis.name: _aggregate(axis) for axis in leaderboard.view.axes}
        for name, measure in arm.measures.items():
            yield name, aggregates.get(name, DEFAULT_AGGREGATE), measure, arm
        return
    yield from ((name, "mean over part", measure, arm) for name, measure in arm.measures.items())
    for goal, part in leaderboard.parts.items():
        if own := part.view.arm(arm.arm):
            for name, aggregate, measure, _ in _measures(part, own):
                yield f"{goal}/{name}", aggregate, measure, own


def _arms(leaderboard: "Leaderboard | SuiteLeaderboard", names: Sequence[str]) -> list[ArmView]:
    for name in names:
        if isinstance(leaderboard, Leaderboard):
            leaderboard.selection.run_of(name, leaderboard.view.goal)
        else:
            leaderboard.arm(name)
    return [arm for arm in leaderboard.view.arms if not names or arm.arm in names]


class _Items:
    """The columns of an export by item, and each arm's rows."""

    def __init__(self, leaderboard: Leaderboard, each_pass: bool) -> None:
        self._leaderboard, self._each_pass = leaderboard, each_pass
        self._facts = _item_facts(leaderboard)
        matrix, axes = leaderboard.matrix, [axis.measure for axis in leaderboard.view.axes]
        names, passes = [*axes, *matrix.measures], [e for arm in matrix.arms for e in arm.passes]
        # Only a goal that has transcripts or reasons has columns for them.
        explained = {name for each in passes for name in explained_measures(each)}
        texts: dict[str, type] = {f"why.{name}": str for name in names if name in explained}
        if any(each.run.record.text and each.run.record.text.messages for each in passes):
            texts["messages"] = object
        self._measures = {name: _column_for(name, texts) for name in names}
        # An arm that did not report its tokens has no gap, unless the goal asks about them.
        self._owed = {
            name: matrix.items(name)
            for name in self._measures
            if name in axes or name not in USAGE_MEASURES
        }
        classed = {name for each in matrix.arms for name in each.classes}
        self.columns = {
            "pass_number" if each_pass and n == "passes" else n: t for n, t in _BEFORE.items()
        }
        for name, column in self._measures.items():
            self.columns[column] = float
            if name in classed:
                self.columns |= {f"{column}.predicted": str, f"{column}.actual": str}
        self.columns |= _AFTER | texts
        self.columns |= {key: object for facts in self._facts.values() for key in facts}
        self.columns |= _SOURCE
        if any(map(ItemWarnings, leaderboard.arms.values())):
            self.columns[_WARNINGS] = list

    def rows_of(self, arm: str) -> Iterator[Row]:
        whole = self._leaderboard.arms[arm]
        if not self._each_pass:
            for row in self._rows(whole, self._facts):
                row["passes"] = sum(_joins(whole, each.inputs, row["id"]) for each in whole.passes)
                yield row
            return
        for each in whole.passes:
            joined = (item for item in self._facts if _joins(whole, each.inputs, item))
            items = self._facts if each is whole.passes[0] else joined
            for row in self._rows(replace(whole, passes=[each]), items):
                row["pass_number"] = each.run.record.pass_number
                yield row

    def _rows(self, arm_scores: ArmScores, items: Iterable[str]) -> Iterator[Row]:
        scores = {
            row.id: row for row in arm_scores.passes[0].rows if row.id not in arm_scores.dropped
        }
        outputs = {row.id: row for row in arm_scores.run.rows("outputs", OutputRow)}
        blank = dict.fromkeys(self.columns) | {
            "goal": self._leaderboard.view.goal,
            "arm": arm_scores.arm,
            "run": arm_scores.run.id,
            "scorer": arm_scores.scored.record.scorer_id,
            "read_from": "measured" if arm_scores.scored.id == arm_scores.run.id else "rescored",
        }
        warnings = ItemWarnings(arm_scores)
        for item in items:
            row, score, unscored = blank | self._facts[item], scores.get(item), []
            for name, column in self._measures.items():
                row[column] = arm_scores.numbers.get(name, {}).get(item)
                if row[column] is None and item in self._owed.get(name, ()):
                    unscored.append(name)
                elif score and isinstance(pair := score.measures.get(name), Classes):
                    row[f"{column}.predicted"], row[f"{column}.actual"] = (
                        pair.predicted,
                        pair.actual,
                    )
            if score:
                row["status"] = score.status
                answer = outputs[item]
                row["output"] = None if answer.output is UNSET else answer.output
                if answer.messages is not None:
                    row["messages"] = answer.messages
                if score.why:
                    row |= {f"why.{n}": why for n, why in score.why.items() if n in self._measures}
                if codes := warnings.codes(item):
                    row[_WARNINGS] = codes
            if unscored:
                gap = _OTHER_INPUT if item in arm_scores.dropped else _gap_in(score, unscored)
                row |= {"unscored": unscored, "gap": gap.code, "gap_reason": gap.reason}
            yield row


def _joins(arm_scores: ArmScores, inputs: dict[str, str], item: str) -> bool:
    """Whether the pass with these inputs counts towards the item's value."""
    return (
        item in inputs
        and inputs[item] == arm_scores.inputs.get(item)
        and item not in arm_scores.dropped
    )


def _gap_in(score: ScoreRow | None, measures: list[str]) -> Gap:
    if score is None:
        return _NOT_RUN
    stated = score.gaps or {}
    return score.gap or next((stated[name] for name in measures if name in stated), _LEFT_OUT)


def _column_for(measure: str, texts: Iterable[str]) -> str:
    taken = measure in {*_BEFORE, "pass_number", *_AFTER, *_SOURCE, _WARNINGS, *texts}
    return f"measure.{measure}" if taken or measure.startswith(("meta.", "measure.")) else measure


def _item_facts(leaderboard: Leaderboard) -> dict[str, Row]:
    """Each item's input as the runs stored it, and its labels as the dataset has them now."""
    reader, digests = leaderboard.reader, leaderboard.matrix.inputs
    facts: dict[str, Row] = {item: {"id": item} for item in digests}
    unseen = set(digests)
    for arm_scores in leaderboard.matrix.arms:
        if answered := (unseen & arm_scores.inputs.keys()).difference(arm_scores.dropped):
            unseen -= answered
            for row in arm_scores.run.rows("inputs", InputRow):
                if row.id in answered:
                    facts[row.id]["input"] = row.input
    dataset = reader.dataset_with_text(leaderboard.selection.dataset) if facts else None
    redact = reader.project.redactor(reader.goal).value
    for item_id, known in facts.items():
        if dataset is not None and dataset.join(item_id, digests[item_id]) is not None:
            item = dataset[item_id]
            expected = item.golden_output_text if item.expected is None else item.expected
            known["expected"], known["context"], meta = redact([expected, item.context, item.meta])
            known |= {f"meta.{key}": value for key, value in meta.items()}
    return facts
