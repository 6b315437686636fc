"""Numbers and decisions in words, the same in every form of output."""

from collections.abc import Collection, Iterable

from evh import findings
from evh.analysis.movement import Movement
from evh.analysis.numerals import NONE as NONE
from evh.analysis.numerals import Figure, figure
from evh.analysis.numerals import number as number
from evh.analysis.numerals import tally as tally
from evh.analysis.shifts import ShiftView
from evh.analysis.view import ArmView, AxisView, Interval, Measure, MeasureWarning, Unsettled, View
from evh.phrases import counted, listed
from evh.records.ids import as_text, short
from evh.records.rows import USAGE_MEASURES, Classes, ScoreRow
from evh.stats import DEFAULT_AGGREGATE

MANY_ARMS = 8
"""From this many on, a table has ranks, and on a page a filter by name."""


def size_of(values: Iterable[float | None]) -> float:
    return max((abs(value) for value in values if value is not None), default=0)


def signed(value: float | None, beside: float = 0) -> str:
    if value is not None and abs(value) < 1e-12:
        return "0"
    return ("+" if value and value > 0 else "") + number(value, beside)


def interval(ci: Interval | None, *, of_difference: bool = False, beside: float = 0) -> str:
    if ci is None:
        return NONE
    show = signed if of_difference else number
    return " to ".join(show(end, size_of([*ci, beside])) for end in ci)


def p_value(p: float | None) -> str:
    return NONE if p is None else f"{p:.2g}" if p >= 0.0001 else "<0.0001"


def p_is(p: float) -> str:
    return f"p = {p_value(p)}".replace("= <", "< ")


def scorer_name(scorer: str | None) -> str:
    return short(scorer) if scorer else "none"


def count(measure: Measure) -> str:
    """`742/1319` for a share, else the number of items."""
    return f"{measure.n}" if measure.hits is None else f"{measure.hits}/{measure.n}"


def with_warnings(
    measure: Measure, *, said: Collection[MeasureWarning] = (), corrected: bool = True
) -> Figure:
    """The one way to draw a measure's value: `0.938 (24 gaps, stale)`.

    `said` are warnings that its row has given already. Gaps are each measure's own, and stay.
    The corrected value comes along, unless that has a column of its own.
    """
    new = (each for each in measure.warnings if each not in said or each.code == findings.GAPS)
    drawn = figure(measure.value, new, size=scale_of(measure))
    if corrected and measure.corrected:
        return Figure(drawn.number, [f"corrected {corrected_cells(measure)[0]}", *drawn.warnings])
    return drawn


def corrected_cells(measure: Measure) -> list[str]:
    """The corrected value, its interval and how many labels it rests on.

    Draw them only beside the raw value, which carries the warnings.
    """
    if (found := measure.corrected) is None:
        return ["", "", ""]
    estimate, size = found.value, scale_of(measure)
    return [number(estimate, size), interval(found.ci, beside=size), f"{found.labels:,}"]


def scale_of(*measures: Measure | None) -> float:
    """What sets the digits of these values, of their intervals and of their difference."""
    return size_of(each.value if each.hits is None else 1 for each in measures if each)


def interval_of(measure: Measure) -> str:
    return interval(measure.ci, beside=scale_of(measure))


def bounds(measure: Measure) -> str:
    return interval(measure.bounds, beside=scale_of(measure)) if measure.bounds else ""


def with_count(measure: Measure, *, said: Collection[MeasureWarning] = ()) -> Figure:
    """`0.917 11/12` for a share, with its warnings."""
    drawn = with_warnings(measure, said=said)
    hits = "" if measure.hits is None else f" {count(measure)}"
    return Figure(drawn.number + hits, drawn.warnings)


def change(before: float, after: float, movement: Movement, size: float) -> Figure:
    """A difference, with what else may have caused it."""
    warnings = [each.label for each in movement.warnings]
    if movement.shared == 0:
        warnings.append("no item in common")
    elif movement.shared:
        on_shared = signed(movement.on_shared, size)
        warnings.append(f"{on_shared} on the {movement.shared:,} in common")
    return Figure(signed(after - before, size), warnings)


def change_between(
    before: Measure | None, after: Measure | None, movement: Movement | None
) -> Figure:
    if not (before and after and movement) or before.value is None or after.value is None:
        return Figure("", [])
    return change(before.value, after.value, movement, scale_of(before, after))


def shift_sides(shift: ShiftView) -> tuple[Figure, Figure, Figure]:
    """Before, after and the change."""
    size = size_of([shift.before, shift.after])
    moved = Figure("", [])
    if shift.movement and shift.before is not None and shift.after is not None:
        moved = change(shift.before, shift.after, shift.movement, size)
    before = figure(shift.before, shift.warnings_before, size=size)
    return before, figure(shift.after, shift.warnings_after, size=size), moved


def factor(name: str, before: Measure | None, after: Measure | None) -> str:
    """`10 times` for a cost, time or token count that at least doubled."""
    if name not in USAGE_MEASURES or not (before and after and before.value and after.value):
        return ""
    times = after.value / before.value
    return f"{float(f'{times:.2g}'):,g} times" if times >= 2 else ""


def rank(arm: ArmView) -> str:
    return " to ".join(map(str, dict.fromkeys(arm.rank or ())))


def shows_ranks(view: View) -> bool:
    """Among a few arms, the standings say it all."""
    return len(view.arms) >= MANY_ARMS and any(arm.rank for arm in view.arms)


def axis_name(axis: AxisView) -> str:
    is_named = axis.name != axis.measure
    return axis.name if is_named else axis.name + how_summed(axis.aggregate, axis.average_over)


def how_summed(aggregate: str, average_over: str | None) -> str:
    """What follows a measure's name, unless it stands for the plain mean."""
    how = "" if aggregate == DEFAULT_AGGREGATE else f" {aggregate}"
    return f"{how} over {average_over}" if average_over else how


def standing(arm: ArmView) -> str:
    if arm.standing == "ineligible":
        if lacks_labels(arm):
            return "undecided"
        if arm.parts and arm.measures["score"].value is None:
            return "lacks a part"
        return "low coverage" if arm.within_limits else "outside limit"
    return "" if arm.standing == "not-contender" else arm.standing


def lacks_labels(arm: ArmView) -> bool:
    return arm.labels_needed > 0


def score_row(row: ScoreRow | None) -> str:
    if row is None:
        return "left out: the item is not in the dataset"
    parts = [
        f"{name} = {value.predicted} for {value.actual}"
        if isinstance(value, Classes)
        else f"{name} = {value:g}"
        for name, value in row.measures.items()
    ]
    parts += [f"{name}: {gap}" for name, gap in (row.gaps or {}).items()]
    parts += [str(row.gap)] if row.gap else []
    said = [text for gap in row.every_gap for text in (gap.code, gap.reason)]
    facts = (row.diagnostics or {}).items()
    parts += [f"{name}: {as_text(fact)}" for name, fact in facts if fact not in said]
    return "; ".join(parts) or "no measure applies"


def decision_sentences(view: View) -> list[str]:
    """The decision first, then how sure it is."""
    decision, measure = view.decision, axis_name(view.axes[0])
    leader = view.arm(decision.leader) if decision.leader is not None else None
    if leader is None:
        return [_why_no_leader(view)]
    said = []
    if decision.recommended_for:
        said.append(
            f"Recommended: {decision.recommendation}, which is as good on {measure} and "
            f"better on {decision.recommended_for}."
        )
    value = leader.measures[view.decides]
    is_corrected = view.axes[0].corrected
    how = f"with {with_warnings(value)} over {counted(value.n, 'item')}"
    if is_corrected and value.corrected:
        shown = figure(value.corrected.value, value.warnings, size=scale_of(value))
        how = f"with {shown} as corrected by {counted(value.corrected.labels, 'label')}"
    said.append(f"{leader.arm} leads on {measure}, {how}.")
    has_gaps = any(arm.eligible and arm.measures[view.decides].n > decision.n for arm in view.arms)
    if has_gaps and not is_corrected:
        said.append("Some arms have gaps, so the ranking allows for how hard each arm's items are.")
    if tied := [arm.arm for arm in view.arms if arm.vs_leader and arm.vs_leader.ties]:
        how = " on the items that they share" if has_gaps else ", and is first by name"
        said.append(f"It ties with {listed(tied, 3)}{how}.")
    said.append(_separation(view))
    if decision.unsettled:
        said.append(_what_would_settle(decision.unsettled, view.axes[0]))
    return said


def _separation(view: View) -> str:
    decision, gap = view.decision, view.decision.smallest_gap
    if not decision.contenders:
        alone = sum(arm.eligible for arm in view.arms) == 1
        return "It is the only eligible arm." if alone else "No other arm is a contender."
    contenders = counted(len(decision.contenders), "contender")
    said = f"It is not separated from {contenders}: {listed(decision.contenders, 3)}."
    if view.axes[0].corrected:
        return f"{said} More labels would narrow the intervals."
    if gap == 0:
        return said
    if gap is None and any(note.code == findings.TOO_FEW_CLUSTERS for note in view.notes):
        return f"{said} There are too few clusters to say what gap they could show."
    reach = f"enough to show a gap of about {number(gap)}" if gap else "too few to show any gap"
    closest = view.arm(decision.contenders[0])
    shared = closest.vs_leader.n if closest and closest.vs_leader else decision.n
    return f"{said} The {counted(shared, 'shared item is', 'shared items are')} {reach}."


def _what_would_settle(unsettled: Unsettled, axis: AxisView) -> str:
    said = (
        f"{unsettled.arm} is better on {unsettled.better_on}, but is not shown to be as "
        f"good on {axis_name(axis)}"
    )
    if unsettled.items_needed:
        what = "labels for each arm" if axis.corrected else "items"
        return f"{said}; about {unsettled.items_needed:,} {what} would settle it."
    if axis.margin is None:
        return f"{said}; a margin on that axis would say what is close enough."
    return f"{said}."


def drop_sentences(view: View) -> list[str]:
    """Which arms have no rank because a race dropped them."""
    by_suite: dict[str | None, list[str]] = {}
    for arm in view.arms:
        if arm.dropped:
            by_suite.setdefault(arm.dropped.suite, []).append(arm.arm)
    return [
        f"Dropped from a race as not the best{f' on the suite {suite}' if suite else ''}, and not "
        f"ranked: {listed(arms, 3)}. To finish one: evh run --goal {suite or view.goal} --arm ARM"
        for suite, arms in by_suite.items()
    ]


def provisional_sentence(view: View) -> str | None:
    if not view.decision.provisional:
        return None
    causes = dict.fromkeys(note.code for note in findings.having(findings.PROVISIONAL, view.notes))
    return f"This decision is provisional: {', '.join(causes)}."


def _why_no_leader(view: View) -> str:
    if any(note.code == findings.NEWER_FORMAT for note in view.notes):
        return "No decision: a newer evh wrote records that this one cannot read."
    if not view.arms:
        return "Every arm is retired." if view.retired else "No arm has been run yet."
    if any(arm.eligible for arm in view.arms):
        return "No decision: gaps leave the eligible arms in no order."
    if any(map(lacks_labels, view.arms)):
        return "No decision: the arms have too few labels."
    return "No decision: no arm is eligible."
