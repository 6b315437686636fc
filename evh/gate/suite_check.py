"""A suite's score against its reference, from the comparisons that its parts' checks made."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from evh import findings
from evh.analysis.suites.joining import Joiner, ScoredPart, warnings_of_parts
from evh.analysis.suites.leaderboard import joined, suite_leaderboard
from evh.analysis.suites.terms import Term, suite_goal, summed, terms_of
from evh.analysis.view import View
from evh.changes.goal_file import suite_rule_changes
from evh.errors import EvhError
from evh.findings import Finding
from evh.gate import blockers
from evh.gate.arm_check import ArmGate
from evh.gate.base import project_at
from evh.gate.comparison import Comparison
from evh.gate.goal_checks import GoalChecks
from evh.gate.pairing import Pair
from evh.gate.result import ArmCheck, AxisCheck, Gate
from evh.gate.rules import check_axis, correct, gating_axes
from evh.phrases import command, listed
from evh.project.project import Project
from evh.project.suites import Suite
from evh.records import subjects
from evh.records.steps import Promotion

Cell = dict[str, ArmGate]
"""For each part, the pair that has one reference's run there."""


class SuiteGate:
    """Gates a suite's parts, then its score: as it is defined today, and as the base defined it."""

    def __init__(
        self,
        reply: Gate,
        project: Project,
        name: str,
        only: str | None,
        gated: Callable[[str], GoalChecks | None],
    ) -> None:
        """`gated` gates a goal unless that is done. It gives None if the goal is undecided."""
        self._reply, self._project, self._name, self._only = reply, project, name, only
        self._gated = gated
        self._parts: dict[str, GoalChecks] = {}
        self._suite = project.suite(name) if project.is_suite(name) else None
        self._handed_over: dict[str, Cell] = {}

    def check(self, then: Project | None) -> None:
        """`then` is the base. With none, it is where each part's baseline was promoted."""
        if self._suite and not self._gate_parts([g.name for g in self._project.parts(self._suite)]):
            return
        bases = [then] if then else list(map(self._base_of, self._parts.values()))
        earlier = self._earlier_suites(list(filter(None, bases)))
        for suite, base in earlier.items():
            self._reply.refusals += blockers.of_dropped_goals(self._project, base, suite.goal_names)
            if not self._gate_parts([n for n in suite.goal_names if self._project.has_goal(n)]):
                return
            if changes := suite_rule_changes(suite, self._suite):
                self._reply.rule_changes.setdefault(self._name, changes)
            self._hand_over(suite)
        checks = dict(self._checks(self._suite)) if self._suite else {}
        self._reply.checks += checks.values()
        for suite, base in earlier.items():
            for reference, refusal in self._by_earlier_terms(suite, base):
                if reference not in checks:
                    self._reply.refusals.append(refusal)
                elif all(axis.verdict == "pass" for axis in checks[reference].axes):
                    checks[reference].refusals.append(refusal)

    def _base_of(self, part: GoalChecks) -> Project | None:
        """A part with no new outputs has no base, and the suite may have lost one that has."""
        promotion = part.base.ledger.current(subjects.BASELINE, Promotion)
        return part.base.project or project_at(self._project, promotion)

    def _gate_parts(self, names: Sequence[str]) -> bool:
        self._parts |= {name: checks for name in names if (checks := self._gated(name))}
        if stopped := [name for name in names if name not in self._parts]:
            said = f"{self._name}: the score, as the gate stopped at {listed(stopped)}"
            self._reply.not_compared.append(said)
        return not stopped

    def _earlier_suites(self, bases: Sequence[Project]) -> dict[Suite, Project]:
        """A suite that could not be read at the base set no rules there."""
        found: dict[Suite, Project] = {}
        for base in bases:
            with suppress(EvhError):
                base.parts(suite := base.suite(self._name))
                found.setdefault(suite, base)
        return found

    def _hand_over(self, earlier: Suite) -> None:
        """Where the arm that the suite recommended is given up, holds today's choice against it."""
        pairings = {name: part.pairing for name, part in self._parts.items() if part.pairing}
        today = self._suite or earlier
        if not {*earlier.goal_names, *today.goal_names} <= pairings.keys():
            return
        unreplaced = {arm for pairing in pairings.values() for arm in pairing.unreplaced}
        if not unreplaced or any(pairing.unrun for pairing in pairings.values()):
            return
        then = {name: pairings[name].in_use_then for name in earlier.goal_names}
        before = _recommended(joined(earlier, then).view)
        if before is None or before not in unreplaced:
            return
        references = {name: part.selection.runs[before] for name, part in then.items()}
        if any(run.record.dropped for run in references.values()):
            return
        best = _recommended(joined(today, {n: pairings[n].in_use for n in today.goal_names}).view)
        if best is None:
            message = f"{self._name}: {before} is given up, and no arm is left in every part"
            fix = "give all the parts an arm of one name, and run it"
            self._reply.refusals.append(Finding(findings.MISSING_RUN, message, fix))
        elif self._only in (None, best, before):
            cell = self._handed_over[before] = {}
            for name, reference in references.items():
                part = self._parts[name]
                if best not in part.leaderboard.arms:
                    goal = part.leaderboard.reader.goal
                    self._reply.refusals.append(blockers.missing_run(goal, best))
                elif made := part.of(Pair(best, reference, "recommended")):
                    cell[name] = made

    def _cells(self, suite: Suite) -> dict[str, Cell]:
        """By the reference's arm. Each part's own recommended arm is no arm of the suite."""
        cells: dict[str, Cell] = defaultdict(dict)
        for name, part in self._parts.items():
            for pair in part.pairs:
                if pair.held_as != "recommended" and (made := part.of(pair)):
                    arm = "" if pair.held_as == "baseline" else pair.reference.record.arm
                    cells[arm][name] = made  # A successor comes after the arm's own pair.
        return {
            arm: {name: cell[name] for name in suite.goal_names if name in cell}
            for arm, cell in (cells | self._handed_over).items()
        }

    def _checks(self, suite: Suite) -> Iterator[tuple[str, ArmCheck]]:
        terms = terms_of(suite, {name: part.leaderboard for name, part in self._parts.items()})
        if idle := [t.goal.name for t in terms if t.goal.deciding not in gating_axes(t.goal)]:
            said = f"{self._name}: the score, as the deciding axis of {listed(idle)} does not gate"
            self._reply.not_compared.append(said)
            return
        for reference, cell in self._cells(suite).items():
            if len(cell) < min(2, len(suite.part)):  # Its one part's check says it all.
                continue
            check = self._check(suite, terms, cell)
            if lacking := [name for name in suite.goal_names if name not in cell]:
                said = f"{self._name}: {check.arm}: {listed(lacking)}, which one side lacks"
                self._reply.not_compared.append(said)
            yield reference, check

    def _check(self, suite: Suite, terms: Sequence[Term], cell: Cell) -> ArmCheck:
        parts = [made.found for made in cell.values()]
        check = ArmCheck(
            goal=self._name,
            arm=listed(dict.fromkeys(part.arm for part in parts)),
            verdict="undecided",
            run="",
            reference="",
            reference_arm=listed(dict.fromkeys(part.reference_arm for part in parts)),
            axes=[],
            refusals=[],
            held_as=next((part.held_as for part in parts if part.held_as != "itself"), "itself"),
            rule=suite_goal(suite, terms, {}).gate.rule,
            same_run=all(part.same_run for part in parts),
            passes=min(part.passes for part in parts),
            reference_passes=min(part.reference_passes for part in parts),
        )
        if unsound := [p.goal for p in parts if not p.axes or p.axes[0].code == findings.GAPS]:
            message = f"{self._name}: the score of {check.arm} needs that of {listed(unsound)}"
            fix = "follow the fix that is given for that part"
            check.refusals.append(Finding(findings.PART_UNDECIDED, message, fix))
        else:
            check.axes = [_score_check(suite, terms, {n: m.today for n, m in cell.items()})]
        return check

    def _by_earlier_terms(self, suite: Suite, base: Project) -> Iterator[tuple[str, Finding]]:
        """Drops that no part shows alone must not pass by a change to the suite or to its parts."""
        reweighed = bool(suite_rule_changes(suite, self._suite))
        cells = {
            reference: cell
            for reference, cell in self._cells(suite).items()
            if all(made.found.axes for made in cell.values())
            if not all(made.found.same_run for made in cell.values())
            if reweighed or any(made.terms_changed for made in cell.values())
        }
        terms: list[Term] = []
        with suppress(EvhError):  # It had no score then.
            terms = suite_leaderboard(base, suite).terms if cells else []
        tests = sum(axis.p_worse is not None for each in self._reply.checks for axis in each.axes)
        for reference, cell in cells.items():
            comparisons = {
                term.goal.name: comparison
                for term in terms
                if term.goal.name in cell
                if (comparison := cell[term.goal.name].as_at_base(term.goal.deciding))
            }
            if comparisons:
                found = _score_check(suite, terms, comparisons)
                correct([found], suite_goal(suite, terms, {}).gate.rule, tests)
                if found.verdict != "pass":
                    yield reference, self._terms_changed(cell, found, reweighed)

    def _terms_changed(self, cell: Cell, found: AxisCheck, reweighed: bool) -> Finding:
        changed = [self._name] if reweighed else [n for n, m in cell.items() if m.terms_changed]
        arm = listed(dict.fromkeys(made.found.arm for made in cell.values()))
        message = (
            f"{self._name}: {listed(changed)} changed, and on the earlier terms the score of "
            f"{arm} does not pass ({found.reasons[0]})"
        )
        fix = f"merge the change of {listed(changed)} alone first, then gate the new outputs"
        if not any(part.base.revision for part in self._parts.values()):
            promote = command("promote", "--goal", self._name, "--arm", arm)
            fix = f"undo the change of {listed(changed)}, or accept the arm as it is: {promote}"
        return Finding(findings.RULES_CHANGED, message, fix)


def _score_check(
    suite: Suite, terms: Sequence[Term], comparisons: Mapping[str, Comparison]
) -> AxisCheck:
    """Over the parts that are compared. Its threshold is the weighted mean of theirs."""
    compared = [term for term in terms if term.goal.name in comparisons]
    parts = [ScoredPart(term, comparisons[term.goal.name].pair) for term in compared]
    joiner = Joiner(parts)
    candidate, reference = (joiner.join([p.matrix.arms[side] for p in parts]) for side in (0, 1))
    own = {t.goal.name: comparisons[t.goal.name].measure(t.goal.deciding) for t in compared}
    goal = suite_goal(suite, terms, joiner.weights)
    axis = replace(goal.deciding, threshold=summed(compared, [c.threshold for c in own.values()]))
    unchanged = all(each.unchanged for each in comparisons.values())
    found = check_axis(Comparison(candidate, reference, None, unchanged=unchanged), axis, goal)
    found.candidate.warnings = warnings_of_parts({n: c.candidate for n, c in own.items()})
    found.reference.warnings = warnings_of_parts({n: c.reference for n, c in own.items()})
    return found


def _recommended(view: View) -> str | None:
    """Where no arm is eligible, the best that has a score."""
    scored = (arm.arm for arm in view.arms if arm.measures[view.decides].value is not None)
    return view.decision.recommendation or next(scored, None)
