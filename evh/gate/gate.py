"""The regression gate: each arm against the baseline, or against its own run at a revision."""

from collections.abc import Collection, Iterator

from msgspec import Struct

from evh import findings
from evh.analysis.leaderboard import Leaderboard, leaderboard_of
from evh.analysis.reader import Reader
from evh.analysis.selection import is_retired, select_goal, with_repeats
from evh.analysis.warnings import comparability
from evh.errors import EvhError
from evh.findings import Finding
from evh.gate.axis_check import AxisCheck, Pairing, Verdict, gating_axes
from evh.gate.calibration import calibration_findings
from evh.phrases import command, counted, listed
from evh.project.project import Project
from evh.records import subjects
from evh.records.ids import short
from evh.records.runs import Run
from evh.store.entry import Entry

BASELINE = "the baseline"
_UNSOUND = {
    "missing_criteria": (findings.MISSING_CRITERIA, "criteria"),
    "golden_output_error": (findings.UNRESOLVED_GOLDEN, "the golden output"),
}


class ArmCheck(Struct, kw_only=True):
    goal: str
    arm: str
    verdict: Verdict
    run: str
    reference: str
    """The run that it is held against."""
    reference_arm: str
    axes: list[AxisCheck]
    refusals: list[Finding]
    """Why the two cannot be compared."""


class Gate(Struct, kw_only=True):
    verdict: Verdict = "undecided"
    against: str
    checks: list[ArmCheck] = []
    refusals: list[Finding] = []
    """What leaves a whole goal undecided."""
    notes: list[Finding] = []


def gate(project: Project, goal: str | None, arm: str | None, base: str | None) -> Gate:
    """With no goal named, all are gated."""
    then = project.at(project.git.merge_base(base, project.revision or "HEAD")) if base else None
    reply = Gate(against=base or BASELINE)
    if then and goal is None:
        reply.refusals += _dropped_goals(project, then)
    for name in [goal] if goal else project.goal_names():
        try:
            _GoalGate(leaderboard_of(Reader(project, project.goal(name))), reply, then, base).run(
                arm
            )
        except EvhError as error:
            reply.refusals.append(error.finding)
    if not reply.checks and not reply.refusals:
        message = f"no arm has a run both at {base} and now, so there is nothing to compare"
        reply.refusals.append(
            Finding(findings.NO_BASELINE, message, "commit results on the base branch")
        )
    verdicts = {check.verdict for check in reply.checks}
    if "regression" in verdicts:
        reply.verdict = "regression"
    elif verdicts == {"pass"} and not reply.refusals:
        reply.verdict = "pass"
    return reply


def _dropped_goals(project: Project, then: Project) -> Iterator[Finding]:
    """A goal that is deleted or renamed would otherwise leave the gate unseen."""
    for name in sorted({*then.goal_names()} - {*project.goal_names()}):
        ledger, path = project.store.ledger(name), project.goal_path(name)
        arms = sorted({run.record.arm for run in then.store.ledger(name).of(Run)})
        if arms := [arm for arm in arms if not is_retired(ledger, arm)]:
            message = f"{path} is gone, and its arms are not retired: {listed(arms)}"
            retire = command("retire", "--goal", name, "--arm", arms[0], "--why", "TEXT")
            yield Finding(
                findings.MISSING_GOAL, message, f"bring it back; to give it up, first: {retire}"
            )


class _GoalGate:
    def __init__(
        self, leaderboard: Leaderboard, reply: Gate, then: Project | None, base: str | None
    ) -> None:
        self._leaderboard, self._reply, self._then = leaderboard, reply, then
        self._reader, self._goal = leaderboard.reader, leaderboard.reader.goal
        self._rescore = command(
            "rescore", "--goal", self._goal.name, *(("--base", base) if base else ())
        )

    def run(self, only: str | None) -> None:
        leaderboard, reply = self._leaderboard, self._reply
        if only is not None:
            leaderboard.selection.run_of(only, self._goal.name)
        refusals = findings.having(findings.STOPS_GATE, leaderboard.view.notes)
        if self._goal.min_kappa is None:
            reply.notes += calibration_findings(leaderboard)
        else:
            refusals += calibration_findings(leaderboard)
        if not gating_axes(self._goal):
            message = (
                f"no axis of {self._goal.name} gates: cost and time need a `limit` or `threshold`"
            )
            refusals.append(Finding(findings.NO_AXIS, message, f"edit {self._goal.path}"))
        reply.refusals += refusals
        if refusals:
            return
        references = self._references(only)
        new_items = self._new_items()
        reply.checks += [self._check(arm, run, new_items) for arm, run in references.items()]

    def _references(self, only: str | None) -> dict[str, Entry[Run]]:
        name, selection, then = self._goal.name, self._leaderboard.selection, self._then
        if then is None:
            if selection.baseline is None or only is None:
                fix = command("promote", "--goal", name, "--arm", "ARM")
                raise EvhError(findings.NO_BASELINE, f"goal {name} has no baseline", fix)
            return {only: selection.baseline}
        earlier = {
            arm: run
            for arm, run in results_of(then, name, self._goal.dataset).items()
            if only in (None, arm) and arm not in selection.retired
        }
        if new := [arm for arm in selection.runs if only in (None, arm) and arm not in earlier]:
            self._reply.notes.append(self._not_gated(new))
        then_arms = then.goal(name).arms if name in then.goal_names() else {}
        if gone := [arm for arm in earlier if arm in then_arms and arm not in self._goal.arms]:
            message = f"{name}: no longer in the goal file, so not run again: {listed(gone)}"
            fix = command("retire", "--goal", name, "--arm", gone[0], "--why", "TEXT")
            self._reply.notes.append(Finding(findings.ARM_GONE, message, fix))
        references = {}
        for arm, run in earlier.items():
            stored = self._reader.ledger.get(run.id, Run)
            if stored is None:
                message = f"{name}: the earlier run {short(run.id)} of {arm} is gone"
                fix = command("validate", "--fix", "--base", self._reply.against)
                self._reply.refusals.append(Finding(findings.MISSING_RUN, message, fix))
            elif arm not in selection.runs:
                message = f"{name}: {arm} has no run on {selection.dataset}"
                fix = command("run", "--goal", name, "--arm", arm)
                self._reply.refusals.append(Finding(findings.MISSING_RUN, message, fix))
            else:
                references[arm] = stored
        return references

    def _not_gated(self, arms: list[str]) -> Finding:
        name, fix = self._goal.name, "none is needed"
        if self._leaderboard.baseline:
            fix = command("gate", "--goal", name, "--arm", arms[0])
        return Finding(
            findings.NEW_ARM, f"{name}: not gated, having no earlier run: {listed(arms)}", fix
        )

    def _new_items(self) -> Collection[str]:
        """Items that the base's dataset lacked: no earlier run can be held to them."""
        then, now = self._then, self._reader.dataset(self._goal.dataset)
        if then is None or now is None or self._goal.name not in then.goal_names():
            return ()
        earlier = then.goal(self._goal.name)
        if then.dataset_path(earlier.dataset) is None:
            return ()
        old = then.dataset(earlier)
        new = {item for item in now.positions if now.input_digest(item) != old.input_digest(item)}
        if new:
            message = (
                f"{self._goal.name}: compared without {counted(len(new), 'new or changed item')}"
            )
            self._reply.notes.append(Finding(findings.NEW_ITEMS, message, "none is needed"))
        return new

    def _check(self, arm: str, run: Entry[Run], new_items: Collection[str]) -> ArmCheck:
        candidate, reference = self._leaderboard.arms[arm], self._reader.read(run)
        refusals = list(self._refusals(arm, run))
        pairing = Pairing(candidate, reference, self._leaderboard.baseline, new_items)
        axes = [] if refusals else [pairing.check(axis) for axis in gating_axes(self._goal)]
        return ArmCheck(
            goal=self._goal.name,
            arm=arm,
            verdict="undecided" if refusals else _verdict_on(axes),
            run=candidate.run.id,
            reference=run.id,
            reference_arm=run.record.arm,
            axes=axes,
            refusals=refusals,
        )

    def _refusals(self, arm: str, run: Entry[Run]) -> Iterator[Finding]:
        reader, view, name = self._reader, self._leaderboard.view, self._goal.name
        candidate, reference = self._leaderboard.arms[arm], reader.read(run)
        shown = view.arm(arm)
        if shown and shown.stale:
            scoring_only = set(shown.stale) <= {"scorer", "labels"}
            fix = self._rescore if scoring_only else command("run", "--goal", name, "--arm", arm)
            message = f"{name}: the results of {arm} are older than its {' and '.join(shown.stale)}"
            yield Finding(findings.STALE, message.replace("its arm", "its set-up"), fix)
        elif reader.datasets_disagree(candidate.passes[0], reference.passes[0]):
            old, new = run.record.dataset, self._goal.dataset
            message = (
                f"{name}: the reference of {arm} ran on {old}, whose labels differ from {new}'s"
            )
            fix = f"give the items that they share the same labels in both, then: {self._rescore}"
            yield Finding(findings.MIXED_REFERENCES, message, fix)
        elif not reader.scored_alike(candidate.passes[0], reference.passes[0]):
            same = candidate.scored.record.scorer_id == reference.scored.record.scorer_id
            code, what = (
                (findings.MIXED_REFERENCES, "labels")
                if same
                else (findings.MIXED_SCORERS, "scorers")
            )
            message = f"{name}: {arm} and its reference were scored with different {what}"
            yield Finding(code, message, self._rescore)
        elif candidate.left_out or reference.left_out:
            message = f"{name}: repeats of {arm} or of its reference are on another scorer"
            yield Finding(findings.MIXED_SCORERS, message, self._rescore)
        for each in with_repeats(reader.ledger, [run]):
            subject = subjects.rescore_of(each.id, each.record.dataset)
            yield from filter(None, [comparability.divergence(reader.ledger, subject)])
        passes = {*candidate.passes, *reference.passes}
        for flag, (code, lacks) in _UNSOUND.items():
            if count := sum(each.scored.record.summary.flags.get(flag, 0) for each in passes):
                message = (
                    f"{name}: {arm} or its reference lacks {lacks} on {counted(count, 'item')}"
                )
                yield Finding(
                    code, message, command("show", "--goal", name, "--arm", arm, "--gaps")
                )


def _verdict_on(axes: list[AxisCheck]) -> Verdict:
    """With a gap on one axis, an arm's numbers on the others are no firm ground either."""
    verdicts = {axis.verdict for axis in axes}
    if "undecided" in verdicts:
        return "undecided"
    return "regression" if "regression" in verdicts else "pass"


def results_of(then: Project, goal: str, usual_dataset: str) -> dict[str, Entry[Run]]:
    """Each unretired arm's result at a revision."""
    dataset = then.goal(goal).dataset if goal in then.goal_names() else usual_dataset
    return select_goal(then.store.ledger(goal).sound(), dataset).runs
