"""What stops a comparison: in the checkout, in a goal as a whole, or between two runs."""

from collections.abc import Collection, Iterator

from evh import findings
from evh.analysis.leaderboard import Leaderboard
from evh.analysis.lookup import results_of
from evh.analysis.reader import Reader
from evh.analysis.selection import is_retired, with_repeats
from evh.analysis.view import cause_names
from evh.analysis.warnings.divergence import divergence
from evh.analysis.warnings.drops import not_whole
from evh.findings import Finding
from evh.gate.base import Base
from evh.gate.calibration import calibration_findings
from evh.gate.rules import gating_axes
from evh.gate.sides import Sides
from evh.phrases import command, counted, listed
from evh.project.checkout import submodules_behind
from evh.project.goals import Goal
from evh.project.project import Project
from evh.project.renamed_project import RenamedProject
from evh.records import subjects
from evh.records.ids import short
from evh.records.rows import OutputHead
from evh.records.runs import Run
from evh.stats.distributions import ALPHA, mcnemar_p
from evh.store.entry import Entry
from evh.store.journal import Attempt, waiting_attempts

_UNSOUND = {
    "missing_criteria": (findings.MISSING_CRITERIA, "criteria"),
    "golden_output_error": (findings.UNRESOLVED_GOLDEN, "the golden output"),
}


def of_checkout(project: Project, goal: str | None) -> Iterator[Finding]:
    """With the newest run off the disk, an older one would read as the arm's result."""
    yield from submodules_behind(project)
    folder = project.store.folder
    absent = [] if project.revision else project.git.outside_sparse_checkout(folder)
    folders = [f"/{name}/" for name in project.store.names.goals.every(goal)] if goal else [""]
    absent = [
        path
        for path in absent
        if path.endswith((".json", ".toml"))
        and (any(each in path for each in folders) or path == project.goal_path(goal or ""))
    ]
    if absent:
        message = (
            f"this sparse checkout leaves out {counted(len(absent), 'file')} of the store, such as "
            f"{absent[0]}"
        )
        fix = "add --at HEAD to gate what the commit holds, or: git sparse-checkout disable"
        yield Finding(findings.SPARSE_CHECKOUT, message, fix)


def of_dropped_goals(
    project: Project, then: Project, among: Collection[str] | None = None
) -> Iterator[Finding]:
    """A goal that is deleted, or renamed without `was`, would otherwise leave the gate unseen."""
    names, names_then = {*project.goal_names()}, {*then.goal_names()}
    for name in sorted({*(among or names_then)} - names):
        ledger, path = project.store.ledger(name), project.goal_path(name)
        arms = sorted({run.record.arm for run in then.store.ledger(name).of(Run)})
        if arms := [arm for arm in arms if not is_retired(ledger, arm)]:
            message = f"{path} is gone, and its arms are not retired: {listed(arms)}"
            retire = command("retire", "--goal", name, "--arm", arms[0], "--why", "TEXT")
            fix = f'bring it back, or rename it with was = "{name}"; to give it up, first: {retire}'
            yield Finding(findings.MISSING_GOAL, message, fix)
        elif successor := next(
            (n for n in sorted(names - names_then) if _takes_over(project, n, then, name)), None
        ):
            message = f"{successor} takes the place of {name}, and has other outputs for its items"
            fix = (
                f"gate the new outputs under the name {name}, and rename it in a change of its own"
            )
            yield Finding(findings.MISSING_GOAL, message, fix)


def of_reused_name(goal: Goal, then: Project | None) -> Iterator[Finding]:
    """A goal that takes over another's name would otherwise escape that name's results."""
    if not isinstance(then, RenamedProject):
        return
    name, named = goal.name, then.as_named
    changed_hands = then.new_names(name)[0] != name or then.old_name_of(name) != name
    had_results = named.has_goal(name) and named.store.ledger(name).of(Run)
    if changed_hands and (had_results or named.is_suite(name)):
        message = f"{name} was the name of another goal at the base"
        fix = "rename that goal in a change of its own, and give its name away in a later one"
        yield Finding(findings.MISSING_GOAL, message, fix)


def of_goal(leaderboard: Leaderboard) -> Iterator[Finding]:
    goal = leaderboard.reader.goal
    scorer_changed = any("scorer" in arm.stale for arm in leaderboard.view.arms)
    for note in findings.having(findings.STOPS_GATE, leaderboard.view.notes):
        if note.code == findings.UNKNOWN_MEASURE and scorer_changed:
            message = f"{note.message}, but the scores are older than the scorer"
            yield Finding(note.code, message, command("rescore", "--goal", goal.name))
        else:
            yield note
    if goal.min_kappa is not None:
        yield from calibration_findings(leaderboard, goal.min_kappa)
    if not gating_axes(goal):
        message = f"no axis of {goal.name} gates: cost and time need a `limit` or `threshold`"
        yield Finding(findings.NO_AXIS, message, f"edit {goal.path}")


def of_journal(reader: Reader) -> dict[str, Attempt]:
    """By arm, the attempts at today's set-up that failed or were cut short, and are not stored."""
    project, goal = reader.project, reader.goal
    if project.revision:
        return {}
    attempts = waiting_attempts(project.store, goal.name)
    attempts |= waiting_attempts(project.store, goal.name, goal.dataset) if attempts else {}
    return {
        arm: attempt
        for arm, attempt in attempts.items()
        if arm in goal.arms and reader.instruments.of(arm).is_tried_by(attempt)
    }


def unfinished_run(attempt: Attempt) -> Finding:
    how = "gave too few outputs to be stored" if attempt.finished else "did not finish"
    message = f"{attempt.goal}: the latest attempt at {attempt.arm} {how}, and waits in the journal"
    flags = ["--again"] if attempt.afresh else []
    if attempt.pass_number > 1:
        flags = ["--repeats", str(attempt.pass_number)]
    fix = command("run", "--goal", attempt.goal, "--arm", attempt.arm, *flags)
    return Finding(findings.UNFINISHED_RUN, message, fix)


def missing_run(goal: Goal, arm: str) -> Finding:
    fix = command("run", "--goal", goal.name, "--arm", arm)
    return Finding(findings.MISSING_RUN, f"{goal.name}: {arm} has no run on {goal.dataset}", fix)


def of_reference(reference: Entry[Run], base: Base) -> Iterator[Finding]:
    """Every pass that the base had must still be there to be read."""
    ledger = base.now.ledger
    for run in with_repeats(base.ledger, [reference]):
        if ledger.get(run.id, Run) is None and (run is reference or run.id not in ledger.purged):
            message = f"{ledger.goal}: the earlier run {short(run.id)} of {run.record.arm} is gone"
            fix = command("validate", "--fix", "--base", base.revision or "HEAD")
            yield Finding(findings.MISSING_RUN, message, fix)


def of_pair(leaderboard: Leaderboard, sides: Sides, base: Base) -> Iterator[Finding]:
    reader, name = leaderboard.reader, leaderboard.reader.goal.name
    arm, candidate, reference = sides.arm.arm, sides.arm, sides.reference
    yield from not_whole([candidate.run.record], "the gate cannot tell whether it got worse")
    yield from filter(None, [_unlike_scores(leaderboard, sides, base)])
    if (
        reader.goal.gate.rule == "evidence"
        and not sides.same_run
        and (unlike := sides.unlike_tries)
    ):
        runs = [one.run for each in unlike for one in each.passes]
        tries = counted(len(unlike), "earlier try", "earlier tries")
        message = f"{name}: {arm} has {tries} on another scorer or other expected values"
        fix = command("rescore", *(short(run.id) for run in runs))
        yield Finding(findings.MIXED_SCORERS, message, fix)
    for each in with_repeats(reader.ledger, [reference.run]):
        subject = subjects.rescore_of(each.id, each.record.dataset)
        yield from filter(None, [divergence(reader.ledger, subject)])
    passes = {*candidate.passes, *reference.passes}
    for flag, (code, lacks) in _UNSOUND.items():
        if count := sum(each.summary.flags.get(flag, 0) for each in passes):
            message = f"{name}: {arm} or its reference lacks {lacks} on {counted(count, 'item')}"
            yield Finding(code, message, command("show", "--goal", name, "--arm", arm, "--gaps"))


def of_crashes(goal: Goal, sides: Sides) -> Iterator[Finding]:
    """Each `evh run` tries the failed calls again, until the scores show none of the crashes."""
    candidate, reference = sides.candidate, sides.reference
    then = set[str]().union(*(each.calls.crashes.keys() | each.failed for each in reference.passes))
    more, fewer = len(candidate.retried - then), len(then - candidate.retried)
    if more > fewer and mcnemar_p(more, fewer) < ALPHA:
        message = (
            f"{goal.name}: {candidate.arm} crashed or hung on "
            f"{counted(len(candidate.retried), 'item')} before it answered, and its reference on "
            f"{len(then):,}"
        )
        again = command("run", "--goal", goal.name, "--arm", candidate.arm, "--again")
        yield Finding(findings.CRASHES, message, f"remove the cause, then: {again}")


def _unlike_scores(leaderboard: Leaderboard, sides: Sides, base: Base) -> Finding | None:
    """The first reason why the two sides' scores are not both today's."""
    reader, goal = leaderboard.reader, leaderboard.reader.goal
    name, arm, candidate, reference = goal.name, sides.arm.arm, sides.arm, sides.reference
    rescore = command(
        "rescore", "--goal", name, *(("--base", base.revision) if base.revision else ())
    )
    shown = leaderboard.view.arm(arm)
    if shown and shown.stale and (cause := reader.unreadable.get(goal.dataset)):
        message = f"{name}: cannot tell whether the results of {arm} are current: {cause.message}"
        return Finding(findings.STALE, message, cause.fix)
    if shown and shown.stale:
        scoring_only = set(shown.stale) <= {"scorer", "labels"}
        fix = rescore if scoring_only else command("run", "--goal", name, "--arm", arm)
        what = " and ".join(
            "set-up" if each == "arm" else each for each in cause_names(shown.stale)
        )
        message = f"{name}: the results of {arm} are older than its {what}"
        return Finding(findings.STALE, message, fix)
    if (
        candidate.passes[0]
        .calls.inputs.items()
        .isdisjoint(reference.passes[0].calls.inputs.items())
    ):
        message = f"{name}: {arm} and its reference have no item in common"
        fix = "give the items the ids and inputs that they had, or a goal of their own"
        return Finding(findings.NO_SHARED_ITEMS, message, fix)
    if reader.datasets_disagree(candidate.passes[0], reference.passes[0]):
        old, new = reference.run.record.dataset, goal.dataset
        message = (
            f"{name}: the reference of {arm} ran on {old}, whose expected values are not {new}'s"
        )
        fix = f"give the items that they share the same expected values in both, then: {rescore}"
        return Finding(findings.MIXED_REFERENCES, message, fix)
    if not reader.scored_alike(candidate.passes[0], reference.passes[0]):
        same = candidate.scored.record.scorer_id == reference.scored.record.scorer_id
        what = "expected values" if same else "scorers"
        message = f"{name}: {arm} and its reference were scored with different {what}"
        return Finding(
            findings.MIXED_REFERENCES if same else findings.MIXED_SCORERS, message, rescore
        )
    if candidate.left_out or reference.left_out:
        message = f"{name}: repeats of {arm} or of its reference are on another scorer"
        return Finding(findings.MIXED_SCORERS, message, rescore)
    return None


def _takes_over(project: Project, new: str, then: Project, old: str) -> bool:
    """Whether a new goal has the same items as an old one, and other outputs for them."""
    before = results_of(then, old, "").values()
    inputs = {row.input_digest for run in before for row in run.head_rows("outputs", OutputHead)}
    fingerprints = {run.record.fingerprint for run in before}
    return any(
        run.record.fingerprint not in fingerprints
        and any(row.input_digest in inputs for row in run.head_rows("outputs", OutputHead))
        for run in results_of(project, new, "").values()
    )
