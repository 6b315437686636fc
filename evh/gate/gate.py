"""The regression gate: each arm against its run at a revision, or one against the baseline."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from evh import findings
from evh.analysis.goal_choice import choose_goal_or_suite, goals_of
from evh.analysis.leaderboard import Leaderboard, leaderboard_of
from evh.analysis.reader import Reader
from evh.errors import EvhError
from evh.findings import Finding
from evh.gate import blockers
from evh.gate.account import give_account, left_out_of, replaced_baseline
from evh.gate.base import Base, base_at_promotion, base_at_revision
from evh.gate.calibration import calibration_findings
from evh.gate.first import has_runs, left_behind
from evh.gate.goal_checks import GoalChecks
from evh.gate.pairing import Pair, Pairing
from evh.gate.result import BASELINE, ArmCheck, AxisCheck, Gate
from evh.gate.rules import correct, may_be_noise, verdict_on
from evh.identity.instruments import no_file_note, rests_on_no_file
from evh.phrases import command, counted, listed
from evh.project.project import Project
from evh.project.workflows import old_workflows
from evh.records import subjects
from evh.records.steps import Promotion

_USE_EVIDENCE = 'for a noisy system, set rule = "evidence" under [gate] in the goal file'


def gate(
    project: Project,
    goal: str | None,
    arm: str | None,
    base: str | None,
    *,
    allow_first: bool = False,
) -> Gate:
    """With no goal and no arm, all are gated. `allow_first` passes a base that has no results."""
    if arm is None and base is None:
        fix = "add --arm ARM for the promoted baseline, or --base REV for each arm's earlier run"
        raise EvhError(findings.USAGE, "nothing says what to compare with", fix)
    if allow_first and base is None:
        raise EvhError(findings.USAGE, "--allow-first is about a revision", "add --base REV")
    if goal is not None or arm is not None:
        goal = choose_goal_or_suite(project, goal, arm=arm).name
    then = None if base is None else project.at_merge_base(base)
    reply = Gate(against=base or BASELINE)
    reply.refusals += blockers.of_checkout(project, goal if project.has_goal(goal or "") else None)
    if not reply.refusals:
        _gate_all(reply, project, then, goal, arm)
    is_first = allow_first and then is not None and not has_runs(then)
    if then and is_first:
        reply.refusals += filter(None, [left_behind(project, then)])
    elif not reply.checks and not reply.refusals:
        message = f"no arm has a run both at {base} and now, so there is nothing to compare"
        fix = "commit results on the base branch"
        reply.refusals.append(Finding(findings.NO_BASELINE, message, fix))
    _decide(reply, project)
    if is_first and not reply.refusals:
        reply.verdict = "pass"
        message = f"{base} has no results yet, so nothing was compared"
        reply.notes.insert(0, Finding(findings.FIRST_RESULTS, message, "none is needed"))
        reply.not_compared.insert(0, "everything: these are the project's first results")
    reply.notes += old_workflows(project)
    give_account(reply)
    return reply


def refused(against: str | None, cause: Finding) -> Gate:
    """The answer of a gate that could not begin."""
    reply = Gate(against=against or BASELINE, refusals=[cause])
    give_account(reply)
    return reply


def _gate_all(
    reply: Gate, project: Project, then: Project | None, only: str | None, arm: str | None
) -> None:
    """Each goal is gated once, however many suites it is a part of."""

    @cache
    def gated(name: str) -> GoalChecks | None:
        with _refusing(reply):
            return _gate_goal(reply, leaderboard_of(Reader(project, project.goal(name))), then, arm)
        return None

    if only is None:
        assert then
        reply.refusals += blockers.of_dropped_goals(project, then)
        goals, suites = project.goal_names(), {*project.suite_names(), *then.suite_names()}
    else:
        # A goal may have become a suite since the base, or a suite a goal.
        goals = [only] if project.has_goal(only) else []
        suites = {only for side in (project, then) if side and side.is_suite(only)}
        if then and then.has_goal(only):
            reply.refusals += blockers.of_dropped_goals(project, then, [only])
    for name in goals:
        gated(name)
    for name in sorted(suites):
        from evh.gate.suite_check import SuiteGate

        with _refusing(reply):
            SuiteGate(reply, project, name, arm, gated).check(then)
    reply.refusals = list(dict.fromkeys(reply.refusals))


@contextmanager
def _refusing(reply: Gate) -> Iterator[None]:
    """A goal that cannot be gated leaves the gate undecided, and the others are still checked."""
    try:
        yield
    except EvhError as error:
        reply.refusals.append(error.finding)


def _gate_goal(
    reply: Gate, leaderboard: Leaderboard, then: Project | None, arm: str | None
) -> GoalChecks | None:
    reader, goal = leaderboard.reader, leaderboard.reader.goal
    if arm is not None:
        leaderboard.selection.run_of(arm, goal.name)
    if goal.min_kappa is None:
        reply.notes += calibration_findings(leaderboard, None)
    if stopped := [*blockers.of_goal(leaderboard), *blockers.of_reused_name(goal, then)]:
        reply.refusals += stopped
        return None
    attempts = blockers.of_journal(reader)
    if then:
        base = base_at_revision(reader, then, reply.against)
        pairing = Pairing(leaderboard, base, arm, attempts)
        pairs = pairing.pairs
        reply.refusals += pairing.refusals
        for unrun in pairing.unrun:
            waiting = attempts.get(unrun)
            reply.refusals.append(
                blockers.unfinished_run(waiting) if waiting else blockers.missing_run(goal, unrun)
            )
        reply.notes += pairing.notes()
    else:
        base, pair = _against_baseline(leaderboard, arm)
        pairing, pairs = None, [pair]
    made = GoalChecks(reply, leaderboard, base, pairing, pairs, attempts)
    reply.notes += _notes(leaderboard, made.checks)
    reply.not_compared += left_out_of(goal, pairing)
    if then is None and any(check.same_run for check in made.checks):
        reply.changed += replaced_baseline(reader.ledger)
    if base.rule_changes:
        reply.rule_changes[goal.name] = base.rule_changes
    return made


def _against_baseline(leaderboard: Leaderboard, arm: str | None) -> tuple[Base, Pair]:
    reader, selection = leaderboard.reader, leaderboard.selection
    name, ledger = reader.goal.name, reader.ledger
    promotion = ledger.current(subjects.BASELINE, Promotion)
    if promotion is None or selection.baseline is None or arm is None:
        fix = command("promote", "--goal", name, "--arm", "ARM")
        raise EvhError(findings.NO_BASELINE, f"goal {name} has no baseline", fix)
    base = base_at_promotion(reader, promotion, selection.runs[arm])
    return base, Pair(arm, selection.baseline, "baseline")


def _notes(leaderboard: Leaderboard, checks: list[ArmCheck]) -> Iterator[Finding]:
    goal, runs = leaderboard.reader.goal, leaderboard.selection.runs
    yield from _about_outline(leaderboard.reader)
    if added := max((check.items_added for check in checks), default=0):
        message = f"{goal.name}: compared without {counted(added, 'new or changed item')}"
        yield Finding(findings.NEW_ITEMS, message, "none is needed")
    yield from (note for note in leaderboard.view.notes if note.code == findings.LABELS_WAITING)
    if untracked := [check.arm for check in checks if rests_on_no_file(runs[check.arm])]:
        yield no_file_note(goal, untracked)
    retried = [f"{c.arm} ({c.tries:,})" for c in checks if c.tries > 1 and c.rule == "threshold"]
    if retried:
        message = f"{goal.name}: only one of several tries is gated: {listed(retried)}"
        yield Finding(findings.SEVERAL_TRIES, message, f"{_USE_EVIDENCE}, which pools them")


def _about_outline(reader: Reader) -> Iterator[Finding]:
    goal = reader.goal
    if reader.project.store.private is None:
        return
    from evh.project.outlines import outline_notes

    yield from outline_notes(reader.project, goal)
    if (dataset := reader.dataset(goal.dataset)) and not dataset.has_text:
        message = (
            f"{goal.name}: {dataset.path} is not here, so its items are taken as they were when "
            "results were last stored"
        )
        yield Finding(findings.OUTLINED, message, "none is needed")


def _decide(reply: Gate, project: Project) -> None:
    """The tests of all goals are corrected together, as one failure fails the whole gate."""
    for rule in ("threshold", "evidence"):
        correct([a for check in reply.checks if check.rule == rule for a in check.axes], rule)
    for check in reply.checks:
        check.verdict = verdict_on(check.axes)
        if check.verdict != "regression":
            short_of = (axis for axis in check.axes if axis.code == findings.TOO_FEW_ITEMS)
            check.refusals += (_too_few_items(check, axis, project) for axis in short_of)
            check.verdict = "undecided" if check.refusals else check.verdict
    if noisy := dict.fromkeys(check.arm for check in reply.checks if may_be_noise(check)):
        message = f"this may be noise, as no corrected test finds a drop in {listed(noisy)}"
        reply.notes.append(Finding(findings.MAY_BE_NOISE, message, _USE_EVIDENCE))
    verdicts = {check.verdict for check in reply.checks}
    if "regression" in verdicts:
        reply.verdict = "regression"
    elif verdicts == {"pass"} and not reply.refusals:
        reply.verdict = "pass"


def _too_few_items(check: ArmCheck, axis: AxisCheck, project: Project) -> Finding:
    fix = "add items, or raise the axis's `threshold`"
    if axis.items_needed:
        fix = f"about {axis.items_needed:,} items in all would settle it"
    if axis.repeats_needed and axis.repeats_needed > min(check.passes, check.reference_passes):
        repeats = ("--arm", check.arm, "--repeats", str(axis.repeats_needed))
        how = command("run", "--goal", check.goal, *repeats)
        goals = goals_of(project, choose_goal_or_suite(project, check.goal))
        if any(check.arm not in goal.arms for goal in goals):
            how = f"import {axis.repeats_needed:,} passes"
        fix += f"; or, on both sides: {how}"
    message = f"{check.goal}: {check.arm}, {axis.measure}: {'; '.join(axis.reasons)}"
    return Finding(findings.TOO_FEW_ITEMS, message, fix)
