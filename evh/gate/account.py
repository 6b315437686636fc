"""What the gate compared and what it did not, in the sentences that end every verdict."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from evh import findings
from evh.analysis.view import Measure
from evh.changes.goal_file import RuleChange
from evh.gate.pairing import Pairing
from evh.gate.result import ArmCheck, AxisCheck, Gate
from evh.gate.rules import gating_axes
from evh.phrases import counted, listed
from evh.project.goals import Goal
from evh.records import subjects
from evh.records.ids import short
from evh.records.steps import Promotion
from evh.store.ledger import Ledger

_REFERENCES = {
    "itself": "its earlier run",
    "successor": "{}, whose place it takes",
    "recommended": "{}, each being its side's recommended arm",
    "baseline": "the baseline, {}",
}


def left_out_of(goal: Goal, pairing: Pairing | None) -> Iterator[str]:
    """The arms and axes of a goal that no check is about."""
    for why, arms in pairing.unpaired().items() if pairing else ():
        yield f"{goal.name}: {why}: {listed(arms)}"
    if idle := [axis.key for axis in goal.axes if axis not in gating_axes(goal)]:
        yield f"{goal.name}: {listed(idle)}, with no `limit` or `threshold`"


def replaced_baseline(ledger: Ledger) -> Iterator[str]:
    """For an arm that is held against itself, because it was promoted."""
    promotion = ledger.current(subjects.BASELINE, Promotion)
    for earlier in promotion.record.supersedes if promotion else ():
        before = ledger.get(earlier, Promotion)
        if promotion and before and before.record.run != promotion.record.run:
            was = f"{before.record.arm} ({short(before.record.run)})"
            yield f"{ledger.goal}: the baseline was {was}, until this very run was promoted"


def give_account(gate: Gate) -> None:
    """Adds what the checks show to what the goals have said of themselves."""
    compared = [check for check in gate.checks if check.axes]
    gate.compared += (_compared(check) for check in compared if not check.same_run)
    gate.compared += _by_arms(
        (check, "the same run on both sides, so nothing was measured")
        for check in compared
        if check.same_run
    )
    gate.changed += (
        f"{goal}: {_rule_change(change)}"
        for goal, changes in gate.rule_changes.items()
        for change in changes
    )
    gate.changed += dict.fromkeys(f"{c.goal}: {what}" for c in compared for what in _changes(c))
    gate.not_compared += _by_arms((c, what) for c in gate.checks for what in _not_compared(c))
    gate.not_compared += dict.fromkeys(f"{each.code}: {each.message}" for each in gate.refusals)


def _compared(check: ArmCheck) -> str:
    reference = _REFERENCES[check.held_as].format(check.reference_arm)
    said = [f"{check.goal}: {check.arm} against {reference}"]
    items = counted(max(axis.test.n for axis in check.axes), "item")
    if check.items_recovered:
        items += f", with a check that takes in {check.items_recovered:,} that left the dataset"
    said.append(items)
    if check.passes > 1 or check.reference_passes > 1:
        said.append(f"{counted(check.passes, 'pass', 'passes')} against {check.reference_passes}")
    if check.tries > 1:
        said.append(_tries(check))
    if not check.refusals:
        said += (_reach(axis) for axis in check.axes if axis.verdict == "pass")
    return "; ".join(said)


def _tries(check: ArmCheck) -> str:
    pooled = [f"{axis.measure} {_value(axis.pooled)}" for axis in check.axes if axis.pooled]
    which = "all" if check.rule == "evidence" else "one"
    return f"{which} of {check.tries:,} tries" + (f", pooled: {listed(pooled)}" if pooled else "")


def _value(measure: Measure) -> str:
    warnings = ", ".join(each.label for each in measure.warnings)
    shown = "none" if measure.value is None else f"{measure.value:#.3g}".rstrip(".")
    return f"{shown} ({warnings})" if warnings else shown


def _reach(axis: AxisCheck) -> str:
    if axis.could_miss is None:
        return f"any drop in {axis.measure} could have been missed"
    if axis.could_miss == 0:
        return f"a drop in {axis.measure} is ruled out"
    return f"a drop of up to {axis.could_miss:.3g} in {axis.measure} could have been missed"


def _rule_change(change: RuleChange) -> str:
    before, after = (
        "unset" if value is None else f"{value:g}" if isinstance(value, float) else value
        for value in (change.before, change.after)
    )
    return f"{change.rule} was {before}, and is {after}"


def _changes(check: ArmCheck) -> Iterator[str]:
    if check.labels_changed:
        changed = counted(check.labels_changed, "expected value")
        yield f"{changed}; both sides are read with the new ones"
    if check.scorer_changed:
        yield "the scorer; both sides are read with the new one"


def _not_compared(check: ArmCheck) -> Iterator[str]:
    if not check.axes:
        yield f"every axis ({listed(dict.fromkeys(each.code for each in check.refusals))})"
        return
    if check.items_added:
        yield counted(check.items_added, "new or changed item")
    if left := check.items_left - check.items_recovered:
        yield f"{counted(left, 'item')} that left the dataset"
    if gaps := [axis.measure for axis in check.axes if axis.code == findings.GAPS]:
        yield f"{listed(gaps)}, for gaps"
    if unlabelled := [axis.measure for axis in check.axes if axis.code == findings.TOO_FEW_LABELS]:
        yield f"{listed(unlabelled)}, for too few labels"


def _by_arms(said: Iterable[tuple[ArmCheck, str]]) -> Iterator[str]:
    """What holds for many arms is said once."""
    arms = defaultdict(list)
    for check, text in said:
        arms[check.goal, text].append(check.arm)
    return (f"{goal}: {listed(names)}: {text}" for (goal, text), names in arms.items())
