"""One arm against its reference: on today's terms, and then, if it passes, on the base's."""

from collections.abc import Callable, Iterator
from functools import cached_property

from evh import findings
from evh.analysis.arm_scores import ArmScores
from evh.analysis.leaderboard import Leaderboard
from evh.analysis.selection import baseline_of
from evh.findings import Finding
from evh.gate import blockers
from evh.gate.base import Base
from evh.gate.base_terms import BaseTerms
from evh.gate.calibration import calibration_findings
from evh.gate.comparison import Comparison
from evh.gate.pairing import Pair
from evh.gate.result import ArmCheck, AxisCheck
from evh.gate.rules import check_axis, correct, gating_axes, verdict_on
from evh.gate.sides import Sides
from evh.phrases import command, counted, listed
from evh.project.goals import Axis, Goal
from evh.records.ids import short
from evh.records.runs import Run
from evh.store.entry import Entry
from evh.store.journal import Attempt


class ArmGate:
    """Makes the check of one pair."""

    def __init__(self, leaderboard: Leaderboard, base: Base, pair: Pair, tests: int) -> None:
        """`tests` is how many the goal's gate makes in all."""
        self._leaderboard, self._base, self._pair, self._tests = leaderboard, base, pair, tests
        self._reader, self._goal = leaderboard.reader, leaderboard.reader.goal
        reference = self._reader.ledger.get(pair.reference.id, Run) or pair.reference
        self._sides = Sides(leaderboard.arms[pair.arm], reference, base)

    def check(self, waiting: Attempt | None) -> ArmCheck:
        """Its verdict is set once the tests of the whole gate are corrected."""
        sides, goal, base = self._sides, self._goal, self._base
        found = self.found = ArmCheck(
            goal=goal.name,
            arm=self._pair.arm,
            verdict="undecided",
            run=sides.arm.run.id,
            reference=sides.reference.run.id,
            reference_arm=sides.reference.arm,
            axes=[],
            refusals=list(blockers.of_pair(self._leaderboard, sides, base)),
            held_as=self._pair.held_as,
            rule=goal.gate.rule,
            same_run=sides.same_run,
            passes=len(self._candidate(goal).passes),
            reference_passes=len(sides.reference.passes),
            tries=1 + len(sides.tries),
            items_added=len(base.items.added) if base.revision else 0,
        )
        if not found.refusals:
            self._compare(found)
        if waiting and (waiting.dataset == goal.dataset or sides.same_run):
            found.refusals.append(blockers.unfinished_run(waiting))
        return found

    @cached_property
    def today(self) -> Comparison:
        return self._comparison(self._candidate(self._goal), self._goal)

    @property
    def terms_changed(self) -> bool:
        """Whether the rules, the items, their expected values or the scorer are not the base's."""
        return bool(self._base.rule_changes) or self._terms.changed

    def as_at_base(self, axis: Axis) -> Comparison | None:
        """With those changes undone. None where the base had no value for the axis."""
        then = self._base.goal
        if self._terms.changed and not self._sides.same_run:
            return self._terms.comparison(axis)
        if axis.measure not in self._sides.reference.numbers:
            return None
        return self._comparison(self._candidate(then), then)

    @cached_property
    def _terms(self) -> BaseTerms:
        return BaseTerms(self._sides, self._candidate(self._base.goal), self._base)

    def _compare(self, found: ArmCheck) -> None:
        sides, goal, terms = self._sides, self._goal, self._terms
        found.axes = [check_axis(self.today, axis, goal) for axis in gating_axes(goal)]
        if sides.pooled is not sides.candidate:
            pooled = self._comparison(sides.pooled, goal)
            for check, axis in zip(found.axes, gating_axes(goal), strict=True):
                check.pooled = pooled.value(axis)
        found.items_left, found.labels_changed = len(terms.gone), len(terms.relabelled)
        found.scorer_changed = terms.scorer_changed
        if verdict_on(found.axes) == "undecided":
            found.refusals += self._unlabelled_repeats(found)
        if verdict_on(found.axes) != "pass":
            return
        found.refusals += self._overruled_runs(terms)
        if not sides.same_run:
            found.refusals += blockers.of_crashes(goal, sides)
            found.refusals += self._by_base_rules()
            if terms.changed and not found.refusals:
                self._on_base_terms(found, terms)

    def _unlabelled_repeats(self, found: ArmCheck) -> Iterator[Finding]:
        """No labelling would settle this, since `evh review` offers only first passes."""
        goal, sides = self._goal.name, self._sides
        only_repeats = sides.candidate.passes[0] is not sides.arm.passes[0]
        if only_repeats and any(axis.code == findings.TOO_FEW_LABELS for axis in found.axes):
            message = (
                f"{goal}: only repeats of {found.arm} are new, and a corrected axis needs a new "
                "first pass to label"
            )
            again = command("run", "--goal", goal, "--arm", found.arm, "--again")
            yield Finding(findings.ONLY_REPEATS, message, f"{again}, or import with --replace")

    def _candidate(self, goal: Goal) -> ArmScores:
        return self._sides.pooled if goal.gate.rule == "evidence" else self._sides.candidate

    def _comparison(self, candidate: ArmScores, goal: Goal) -> Comparison:
        """On today's items and scores, with the groups and the baseline of either side."""
        base, reference = self._base, self._sides.reference
        is_base = goal is not self._goal
        baseline = self._baseline(baseline_of(base.ledger if is_base else self._reader.ledger))
        if is_base:
            candidate, reference = map(base.grouped, (candidate, reference))
        return Comparison(
            candidate,
            reference,
            baseline if any(axis.limit == "baseline" for axis in goal.axes) else None,
            added=base.items.added if base.revision else (),
            gone=base.items.gone if base.revision else (),
            unchanged=self._sides.answered_alike,
        )

    def _baseline(self, run: Entry[Run] | None) -> ArmScores | None:
        """Repeats that came after the base are no part of the bar that it set."""
        if run is None or run.id not in self._reader.ledger.by_id:
            return None
        return (self._base.reader if run.id in self._base.ledger.by_id else self._reader).read(run)

    def _judged(self, goal: Goal, compare: Callable[[Axis], Comparison | None]) -> list[AxisCheck]:
        """Final verdicts, for a comparison that is no part of the gate's own."""
        axes = [
            check_axis(comparison, axis, goal)
            for axis in gating_axes(goal)
            if (comparison := compare(axis))
        ]
        correct(axes, goal.gate.rule, self._tests)
        return axes

    def _overruled_runs(self, terms: BaseTerms) -> Iterator[Finding]:
        """Such a run must have the same outputs, or else pass with nothing changed around it."""
        sides, goal, arm = self._sides, self._goal, self._pair.arm
        known = {
            each.run.record.fingerprint for each in (*sides.arm.passes, *sides.reference.passes)
        }
        for other in sides.overruled_tries:
            if known.issuperset(each.run.record.fingerprint for each in other.passes):
                continue
            doubt = "cannot be compared, as more than outputs changed"
            if not (terms.changed or self._base.rule_changes or other in sides.unlike_tries):
                comparison = self._comparison(other, goal)
                comparison.unchanged = False
                axes = [check_axis(comparison, axis, goal) for axis in gating_axes(goal)]
                if (failure := _failure(axes)) is None:
                    continue
                doubt = f"does not pass ({failure})"
            message = (
                f"{goal.name}: the run {short(other.run.id)} of {arm} has the same set-up as the "
                f"one that is read, and {doubt}"
            )
            fix = command("run", "--goal", goal.name, "--arm", arm, "--again")
            yield Finding(findings.OVERRULED_RUN, message, fix)

    def _by_base_rules(self) -> Iterator[Finding]:
        """Today's scores, judged by the base's goal file."""
        then, reference = self._base.goal, self._sides.reference
        if not self._base.rule_changes:
            return
        comparison = self._comparison(self._candidate(then), then)
        axes = self._judged(then, lambda a: comparison if a.measure in reference.numbers else None)
        failure = _failure(axes)
        if not failure and then.min_kappa not in (None, self._goal.min_kappa):
            unmet = calibration_findings(self._leaderboard, then.min_kappa)
            failure = next((finding.message for finding in unmet), None)
        if failure:
            yield self._rules_changed(failure)

    def _on_base_terms(self, found: ArmCheck, terms: BaseTerms) -> None:
        goal, arm = self._goal, self._pair.arm
        unknown = terms.gone & terms.unknown
        found.items_recovered = len(terms.gone - unknown)
        failure = _failure(self._judged(self._base.goal, terms.comparison))
        if failure is None:
            return
        if not (terms.unknown or terms.relabelled or terms.scorer_changed):
            # These are the arm's own outputs under today's scorer, so they can fail it outright.
            axes = self._judged(goal, terms.comparison)
            if terms.gone and verdict_on(axes) == "regression":
                found.axes = axes
                return
        at_worst = ", with what is not stored taken at its worst" if terms.unknown else ""
        outcome = f"the verdict turns on that (on the base's terms{at_worst}, {failure})"
        for code, cause in _causes(terms).items():
            message = f"{goal.name}: {arm} has new outputs and {cause}, and {outcome}"
            what = "scorer" if code == findings.SCORER_CHANGED else "dataset"
            found.refusals.append(Finding(code, message, self._one_step(f"the {what}")))
        if self._base.rule_changes and not _failure(self._judged(goal, terms.comparison)):
            found.refusals.append(self._rules_changed(failure))

    def _rules_changed(self, failure: str) -> Finding:
        rules = listed(change.rule for change in self._base.rule_changes)
        message = (
            f"{self._goal.name}: {rules} changed, and by the earlier rules {self._pair.arm} does "
            f"not pass ({failure})"
        )
        return Finding(findings.RULES_CHANGED, message, self._one_step("the rules"))

    def _one_step(self, what: str) -> str:
        if self._base.revision:
            return f"merge the change of {what} alone first, then gate the new outputs"
        promote = command("promote", "--goal", self._goal.name, "--arm", self._pair.arm)
        return f"undo the change of {what}, or accept the arm as it is: {promote}"


def _causes(terms: BaseTerms) -> dict[str, str]:
    causes = {}
    if terms.gone:
        causes[findings.ITEMS_LEFT] = f"{counted(len(terms.gone), 'item')} left the dataset"
    if terms.relabelled:
        causes[findings.LABELS_CHANGED] = (
            f"{counted(len(terms.relabelled), 'expected value')} changed"
        )
    if terms.scorer_changed:
        causes[findings.SCORER_CHANGED] = "the scorer changed"
    return causes or {findings.LABELS_CHANGED: "items' `meta` or `context` changed"}


def _failure(axes: list[AxisCheck]) -> str | None:
    failed = [f"{axis.measure}: {axis.reasons[0]}" for axis in axes if axis.verdict != "pass"]
    return "; ".join(failed) or None
