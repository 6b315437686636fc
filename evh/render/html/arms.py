"""The words and warnings that pages set beside an arm's numbers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evh import findings
from evh.analysis.items.problems import Problem, problems_of
from evh.analysis.leaderboard import Leaderboard
from evh.analysis.view import ArmView, AxisView, Decision, Measure, View, cause_names
from evh.analysis.warnings.measures import flag_code
from evh.changes.diff import ArmChange
from evh.phrases import counted, listed
from evh.records.steps import Verdict
from evh.render import words
from evh.render.html.scales import shortened

_PROBLEM_NAMES = {
    "judge_skipped": "judge skipped",
    "golden_output_error": "unresolved golden",
    "other_input": "answered another input",
}
_LONGEST_REASON = 240


class Alert(NamedTuple):
    """A warning at full length, with its cause."""

    code: str
    label: str
    reason: str = ""
    has_items: bool = False
    """Whether the explorer's gap filter lists the items."""


class ArmRow(NamedTuple):
    """An arm with the alerts that stand under its number."""

    arm: ArmView
    alerts: list[Alert]


def suite_rows(view: View) -> list[ArmRow]:
    return [ArmRow(arm, _suite_alerts(view, arm)) for arm in view.arms]


def rows(leaderboard: Leaderboard) -> list[ArmRow]:
    """A baseline that is no longer its arm's current run gets a row of its own."""
    view = leaderboard.view
    shown = [(arm, leaderboard.arms[arm.arm]) for arm in view.arms]
    if leaderboard.baseline and view.baseline_run and view.baseline_run.standing == "baseline":
        shown.append((view.baseline_run, leaderboard.baseline))
    return [ArmRow(arm, _alerts(view, arm, problems_of(scores))) for arm, scores in shown]


def problem_name(code: str) -> str:
    return _PROBLEM_NAMES.get(code, code.replace("_", " "))


def certainty(view: View) -> tuple[str, str]:
    """How sure the decision is, in a word or two, and the tone to say it in."""
    decision = view.decision
    if decision.provisional:
        return "Provisional", "bad"
    if decision.leader is None:
        return "No decision", "plain"
    if decision.contenders:
        return "Not separated", "warn"
    alone = sum(arm.eligible for arm in view.arms) == 1
    if alone:
        return "Only eligible arm", "warn" if lead_warnings(view) else "plain"
    return ("Lead with warnings", "warn") if lead_warnings(view) else ("Clear lead", "good")


def lead_warnings(view: View) -> list[str]:
    """Each arm whose deciding measure has warnings, of those that keep the limits."""
    return [
        f"{arm.arm} {words.with_warnings(measure)}"
        for arm in view.arms
        if arm.within_limits and (measure := arm.measures[view.decides]).warnings
    ]


def has_moved(then: Decision | Verdict, now: Decision) -> bool:
    return (then.leader, then.recommendation) != (now.leader, now.recommendation)


def other_measures(view: View) -> dict[str, str]:
    """The columns after the deciding measure: the other axes, the other scores and the cost."""
    axes = {axis.name: words.axis_name(axis) for axis in view.axes}
    names = (name for arm in view.arms for name in arm.measures)
    rest = {name: name for name in names if name not in (*axes, "seconds", "tokens")}
    return {name: title for name, title in (axes | rest).items() if name != view.decides}


def scorers(view: View) -> list[str]:
    return [
        name for name, _ in Counter(words.scorer_name(a.scorer) for a in view.arms).most_common()
    ]


def _alerts(view: View, arm: ArmView, problems: Sequence[Problem]) -> list[Alert]:
    """Every warning on the deciding measure. Where more is known of one, that stands for it."""
    found = [*_about_labels(view, arm), *_about_coverage(view, arm), *map(_about_items, problems)]
    fuller = {
        findings.MIXED_SCORERS: f"mixed scorers: {words.scorer_name(arm.scorer)}",
        findings.STALE: f"stale {listed(cause_names(arm.stale))}",
    }
    said = {alert.code for alert in found}
    return [
        *(
            Alert(each.code, fuller.get(each.code, each.label))
            for each in arm.measures[view.decides].warnings
            if each.code not in said
        ),
        *found,
    ]


def _suite_alerts(view: View, arm: ArmView) -> list[Alert]:
    """Each names its parts, whose pages have the causes."""
    score = arm.measures[view.decides]
    found = [Alert(each.code, each.label) for each in score.warnings]
    return found + [Alert("", reason) for reason in arm.ruled_out if score.value is None]


def _about_labels(view: View, arm: ArmView) -> Iterator[Alert]:
    """Whichever of the raw and the corrected value the chart does not show."""
    measure = arm.measures[view.decides]
    value, interval, labels = words.corrected_cells(measure)
    if measure.corrected and view.axes[0].corrected:
        raw = words.with_warnings(measure).number
        yield Alert("", f"corrected by {labels} labels", f"the scorer says {raw}")
    elif measure.corrected:
        yield Alert("", f"{labels} labels correct it to {value}", interval)
    if measure.labels_needed:
        yield Alert("", f"needs {counted(measure.labels_needed, 'more label')}")


def _about_coverage(view: View, arm: ArmView) -> Iterator[Alert]:
    for axis in () if arm.dropped else view.axes:
        measure = arm.measures[axis.name]
        decides = axis.name == view.decides
        if (decides or axis.limit is not None) and not view.covers(measure):
            total = counted(measure.n + measure.unscored, "item")
            reason = f"{axis.name} on {measure.n:,} of {total}"
            yield Alert(findings.GAPS if decides else "", "low coverage", reason, has_items=True)


def _about_items(problem: Problem) -> Alert:
    first, *others = problem.reasons or [""]
    more = f" (and {counted(len(others), 'other reason')})" if others else ""
    label = f"{problem_name(problem.code)} on {counted(problem.items, 'item')}"
    reason = shortened(first, _LONGEST_REASON) + more
    return Alert(flag_code(problem.code), label, reason, has_items=True)


def coverage(measure: Measure) -> str:
    """Rounded down, so that 100% means all."""
    if not measure.unscored:
        return "100%" if measure.n else words.NONE
    tenths = 1000 * measure.n // (measure.n + measure.unscored)
    is_dropped = any(each.code == findings.DROPPED for each in measure.warnings)
    return f"{tenths / 10:g}% ({'dropped' if is_dropped else counted(measure.unscored, 'gap')})"


def by_movement(changes: Sequence[ArmChange], axis: AxisView) -> list[ArmChange]:
    """Those that moved most come first, then the new and the removed, then the rest."""

    def movement(arm: ArmChange) -> tuple[float, bool]:
        change = arm.measures[axis.name]
        before, after = (side.value if side else None for side in (change.before, change.after))
        return (0, False) if before is None or after is None else (-abs(after - before), True)

    return sorted((arm for arm in changes if axis.name in arm.measures), key=movement)


def any_moved(changes: Sequence[ArmChange], axis: AxisView) -> bool:
    found = (arm.measures[axis.name].movement for arm in changes if axis.name in arm.measures)
    return any(each and each.direction != "same" for each in found)


def are_tested(changes: Sequence[ArmChange], axis: AxisView) -> bool:
    """A diff tests each change and tells its causes; a preview has one cause."""
    found = (arm.measures.get(axis.name) for arm in changes)
    return any(change and change.test for change in found)


def limit_move(before: View | None, after: View | None, name: str, axis: AxisView) -> str:
    found = (side.arm(name) for side in (before, after) if side)
    checks = (c for arm in found if arm for c in arm.limits if c.measure == axis.name)
    return " \u2192 ".join(dict.fromkeys("within" if c.within else "outside" for c in checks))
