"""A rubric's total, pass and grade, from what its criteria gave for one item."""

import math
from collections.abc import Mapping
from typing import Any

from evh.graders.context import Context, is_blank
from evh.project.items import Item
from evh.project.rubrics import PASSED, TOTAL, Criterion, Rubric, Thresholds
from evh.records.rows import Unscored

Measures = dict[str, float | Unscored]
_DIGITS = 12
"""Totals are rounded, so that 0.1 + 0.6 reaches a threshold of 0.7."""


def judge_options(criterion: Criterion) -> dict[str, Any]:
    """The judge rates from 0 to 1, so that is the scale on which it is shown the levels."""
    ordered = sorted((float(value), text) for value, text in criterion.levels.items())
    levels = {f"{_share(criterion, value):.3g}": text for value, text in ordered}
    return {"description": criterion.description or "", "levels": levels}


def rubric_measures(
    context: Context, rubric: Rubric, item: Item, output: Any, given: Mapping[str, float | Unscored]
) -> Measures:
    context.facts.setdefault("output_present", not is_blank(output))
    context.facts.setdefault("expected_text_present", item.expected_text_present)
    measures: Measures = {
        each.name: _in_range(context, each, given[each.name]) for each in rubric.criteria
    }
    values = {name: value for name, value in measures.items() if not isinstance(value, Unscored)}
    needed = [each for each in rubric.criteria if each.weight or each.hard_gate is not False]
    reasons = [
        f"{each.name} could not be scored: {gap.reason}"
        for each in needed
        if isinstance(gap := measures[each.name], Unscored)
    ]
    if reasons:
        context.facts["missing_criteria"] = True
    incomplete = Unscored("; ".join(reasons), "missing_criteria")
    total = _total(context, rubric, values)
    passed = None if total is None else _passed(rubric, values, total)
    if total is not None and passed is not None:
        context.facts["grade"] = _grade(rubric.thresholds, total, passed)
    return {
        TOTAL: incomplete if total is None else total,
        PASSED: incomplete if passed is None else passed,
        **measures,
    }


def _in_range(context: Context, criterion: Criterion, value: float | Unscored) -> float | Unscored:
    """A built-in gives 0 to 1, which is spread over the range. A function gives the range's own."""
    low, high = criterion.range
    if isinstance(value, Unscored):
        return value
    return (
        context.clamped(value, low, high)
        if criterion.function
        else round(low + context.clamped(value) * (high - low), _DIGITS)
    )


def _share(criterion: Criterion, value: float) -> float:
    low, high = criterion.range
    return round((value - low) / (high - low), _DIGITS)


def _total(context: Context, rubric: Rubric, values: Mapping[str, float]) -> float | None:
    weighted = [each for each in rubric.criteria if each.weight]
    scored = [each for each in weighted if each.name in values]
    if scored != weighted and rubric.missing != "zero":
        if rubric.missing == "unavailable" or not scored:
            return None
        context.facts["renormalized"], weighted = True, scored
    earned = math.fsum(each.weight * _share(each, values[each.name]) for each in scored)
    return round(earned / math.fsum(each.weight for each in weighted), _DIGITS)


def _passed(rubric: Rubric, values: Mapping[str, float], total: float) -> bool | None:
    """None where only a hard gate that could not run stands between the item and a pass."""
    least = rubric.thresholds.passing
    gates = [each for each in rubric.criteria if each.hard_gate is not False]
    held = [
        _share(each, values[each.name])
        >= (least if each.hard_gate is True else _share(each, each.hard_gate))
        for each in gates
        if each.name in values
    ]
    if total < least or not all(held):
        return False
    return True if len(held) == len(gates) else None


def _grade(thresholds: Thresholds, total: float, passed: bool) -> str:
    passing, warning, excellent = thresholds.passing, thresholds.warning, thresholds.excellent
    if not passed:
        return "warning" if warning is not None and warning <= total < passing else "fail"
    if warning is not None and total < warning:
        return "warning"
    return "excellent" if excellent is not None and total >= excellent else "pass"
