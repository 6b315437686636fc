"""Numbers and decisions in words, the same in every form of output."""

from collections.abc import Iterable

from evh import findings
from evh.analysis.view import ArmView, AxisView, Interval, Measure, Unsettled, View
from evh.phrases import counted, listed
from evh.records.ids import as_text, short
from evh.records.rows import Classes, ScoreRow
from evh.records.runs import Tally
from evh.render.doc import Figure

NONE = "-"


def number(value: float | None, beside: float = 0) -> str:
    """`beside` is the size of its neighbours: among shares, 0.004 needs no further digits."""
    if value is None:
        return NONE
    size = abs(value)
    if size >= 1e9 or 0 < size < 1e-6:
        return f"{value:.2e}"
    if 0 < size < 0.01 and not (size >= 0.0005 and beside >= 0.01):
        return f"{value:.6f}" if size < 0.001 else f"{value:.4f}"
    return f"{value:,.{3 if size < 10 else 2 if size < 1000 else 0}f}"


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


def with_warnings(measure: Measure, beside: float = 0, *, after: Measure | None = None) -> Figure:
    """The one way to draw a measure's value: `0.938 (24 gaps, stale)`.

    `after` is a measure drawn earlier in the same row, whose warnings need not come twice.
    """
    said = [each for each in after.warnings if each.code != findings.GAPS] if after else []
    warnings = [each.label for each in measure.warnings if each not in said]
    return Figure(number(measure.value, beside), [] if measure.value is None else warnings)


with_gaps = with_warnings


def with_count(measure: Measure) -> str:
    return (
        with_gaps(measure) if measure.hits is None else f"{with_gaps(measure, 1)} {count(measure)}"
    )


def tally(found: Tally | None, beside: float = 0) -> str:
    if found is None:
        return NONE
    gaps = f" ({counted(found.unscored, 'gap')})" if found.unscored else ""
    return number(found.mean, beside) + gaps


def axis_name(axis: AxisView) -> str:
    return axis.measure if axis.aggregate == "mean" else f"{axis.measure} {axis.aggregate}"


def standing(arm: ArmView) -> str:
    if arm.standing == "ineligible":
        return "low coverage" if arm.within_limits else "outside limit"
    return "" if arm.standing == "not-contender" else arm.standing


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
    said.append(
        f"{leader.arm} leads on {measure}, with {number(value.value)} over "
        f"{counted(value.n, 'item')}."
    )
    if any(arm.eligible and arm.measures[view.decides].n > decision.n for arm in view.arms):
        said.append(
            f"The eligible arms are ranked on the {counted(decision.n, 'item')} that all have."
        )
    if tied := [arm.arm for arm in view.arms if arm.vs_leader and arm.vs_leader.ties]:
        said.append(f"It ties with {listed(tied, 3)}, and is first by name.")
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
    if gap == 0:
        return said
    reach = f"enough to show a gap of about {number(gap)}" if gap else "too few to show any gap"
    return f"{said} The {counted(decision.n, 'shared item is', 'shared items are')} {reach}."


def _what_would_settle(unsettled: Unsettled, axis: AxisView) -> str:
    said = (
        f"{unsettled.arm} is better on {unsettled.better_on}, but is not shown to be as "
        f"good on {axis_name(axis)}"
    )
    if unsettled.items_needed:
        return f"{said}; about {unsettled.items_needed:,} items would settle it."
    if axis.margin is None:
        return f"{said}; a margin on that axis would say what is close enough."
    return f"{said}."


def provisional_sentence(view: View) -> str | None:
    if not view.decision.provisional:
        return None
    causes = dict.fromkeys(note.code for note in findings.having(findings.PROVISIONAL, view.notes))
    return f"This decision is provisional: {', '.join(causes)}."


def _why_no_leader(view: View) -> str:
    if not view.arms:
        return "Every arm is retired." if view.retired else "No arm has been run yet."
    if any(arm.eligible for arm in view.arms):
        return "No decision: the eligible arms share no scored item."
    return "No decision: no arm is eligible."
