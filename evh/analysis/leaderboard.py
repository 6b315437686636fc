"""Builds the view of a goal or a round: its arms, their standings, the decision and notes."""

from collections import Counter
from dataclasses import dataclass

from evh import findings
from evh.analysis.agreement import Agreement, agreement_between
from evh.analysis.arm_scores import ArmScores
from evh.analysis.decision import decide, undecided
from evh.analysis.eligibility import judge_eligibility, limit_words
from evh.analysis.reader import Reader
from evh.analysis.rounds import Round
from evh.analysis.score_matrix import ScoreMatrix
from evh.analysis.selection import Selection, select
from evh.analysis.view import ArmView, AxisView, View
from evh.analysis.warnings.arms import check_arms
from evh.analysis.warnings.axes import about_axes
from evh.analysis.warnings.drops import drops_in_doubt, mark_dropped
from evh.analysis.warnings.gaps import about_gaps
from evh.analysis.warnings.labels import about_labels, waiting_labels
from evh.analysis.warnings.scorer_faults import scorer_faults
from evh.analysis.warnings.uncertainty import about_uncertainty
from evh.analysis.warnings.unreadable import unreadable_replies
from evh.findings import Finding
from evh.project.goals import Axis, Goal
from evh.records.ids import slug
from evh.records.runs import Rescore, Run
from evh.store.entry import DamagedError, Entry
from evh.store.layout import arm_slug_in


@dataclass
class Leaderboard:
    """A view, with the per-item values behind it."""

    view: View
    reader: Reader
    selection: Selection
    matrix: ScoreMatrix
    arms: dict[str, ArmScores]
    baseline: ArmScores | None

    def deciding_values(self, arm: str) -> dict[str, float]:
        """Each scored item's deciding measure. For classes, whether the prediction is right."""
        return self.arms[arm].numbers.get(self.view.axes[0].measure, {})


def leaderboard_of(reader: Reader, chosen: Round | None = None) -> Leaderboard:
    return build_leaderboard(reader, select(reader.ledger, reader.goal.dataset, chosen))


def agreement_of(before: Leaderboard, after: Leaderboard) -> dict[str, Agreement]:
    """How the scores of each side agree with the labels that `after` has."""
    was, now = ([p for arm in side.matrix.arms for p in arm.passes] for side in (before, after))
    return agreement_between(after.reader.given_labels, was, now)


def build_leaderboard(reader: Reader, selection: Selection) -> Leaderboard:
    goal = reader.goal
    found, damaged = _read_undamaged(reader, selection.first_passes)
    # A baseline that was promoted later must not take items out of a closed round.
    candidates = (each for each in found if each.run in selection.runs.values())
    dataset = reader.dataset(selection.dataset) if found else None
    matrix = ScoreMatrix(found, dataset, less=reader.forgotten.not_scored_since(candidates))
    by_run = {each.run.id: each for each in matrix.arms}
    scored_arms = {arm: by_run[run.id] for arm, run in selection.runs.items() if run.id in by_run}
    baseline = by_run.get(selection.baseline.id) if selection.baseline else None

    # These put warnings on the arms, so they come before any value is taken.
    checks = check_arms(reader, selection, matrix.arms)
    faults = list(scorer_faults(reader, selection, matrix))
    views = {}
    for each in matrix.arms:
        arm = views[each.run.id] = _arm_view(each, matrix, goal)
        is_candidate = scored_arms.get(each.arm) is each
        arm.is_baseline = each is baseline
        arm.carried = bool(selection.round and each.run.record.round_id != selection.round.id)
        arm.stale = checks.stale[each.run.id]
        if is_candidate and (drop := each.run.record.dropped):
            mark_dropped(arm, each, drop)
        elif is_candidate:
            judge_eligibility(arm, each, matrix, goal, baseline)
        else:
            arm.standing, arm.carried = "baseline", False
    arms = [views[each.run.id] for each in scored_arms.values()]
    decision = decide(arms, scored_arms, matrix, goal)
    if reader.ledger.is_too_new:
        decision = undecided(arms)

    notes = [
        *damaged,
        *reader.project.store.names.faults.get(goal.name, ()),
        *checks.notes,
        *about_axes(reader, selection, matrix),
        *faults,
        *unreadable_replies(goal, selection, [scored_arms[arm.arm] for arm in arms]),
        *about_gaps(goal.name, selection, list(views.values())),
        *about_labels(goal, matrix, _needing_labels(goal, scored_arms, baseline)),
        *waiting_labels(reader.project, goal),
        *about_uncertainty(goal, selection, matrix, [arm for arm in arms if not arm.dropped]),
        *drops_in_doubt(goal, selection, matrix, scored_arms, arms),
    ]
    decision.provisional = bool(findings.having(findings.PROVISIONAL, notes))
    promoted = selection.baseline.record.arm if selection.baseline else None
    view = View(
        goal=goal.name,
        question=goal.question,
        dataset=selection.dataset,
        where=goal.where_text or None,
        round=selection.round.name if selection.round else None,
        decides=goal.deciding.key,
        axes=[axis_view(axis, promoted) for axis in goal.axes],
        min_coverage=goal.min_coverage,
        baseline=promoted,
        baseline_run=views[baseline.run.id] if baseline else None,
        arms=arms,
        retired=selection.retired,
        decision=decision,
        notes=notes,
    )
    return Leaderboard(view, reader, selection, matrix, scored_arms, baseline)


def _read_undamaged(
    reader: Reader, runs: list[Entry[Run]]
) -> tuple[list[ArmScores], list[Finding]]:
    """An arm with a damaged file is left out: older scores must not stand in unnoticed."""
    notes = [*reader.ledger.notes(), *reader.damaged_labels]
    suspect = {arm_slug_in(damage.path) for damage in reader.ledger.damage}
    arm_names, scored_arms = reader.project.store.names.arms(reader.goal.name), []
    for run in runs:
        if suspect.isdisjoint(map(slug, arm_names.every(run.record.arm))):
            try:
                scored_arms.append(reader.read(run))
            except DamagedError as error:
                notes.append(Finding(findings.DAMAGED, error.finding.message, error.finding.fix))
    return scored_arms, notes


def _needing_labels(
    goal: Goal, arms: dict[str, ArmScores], baseline: ArmScores | None
) -> list[ArmScores]:
    """An earlier run that is the baseline counts only where a corrected limit rests on it."""
    limits = any(axis.corrected and axis.limit == "baseline" for axis in goal.axes)
    earlier = baseline is not None and arms.get(baseline.arm) is not baseline
    whole = (each for each in arms.values() if not each.run.record.dropped)
    return [*whole, *([baseline] if baseline and limits and earlier else [])]


def _arm_view(arm_scores: ArmScores, matrix: ScoreMatrix, goal: Goal) -> ArmView:
    axes = {axis.key: axis for axis in goal.axes}
    axes |= {name: Axis(measure=name) for name in matrix.measures if name not in axes}
    summaries = [each.summary for each in arm_scores.passes]
    gaps = sum((Counter(summary.gaps) for summary in summaries), Counter[str]())
    return ArmView(
        arm=arm_scores.arm,
        run=arm_scores.run.id,
        record=arm_scores.scored.id,
        scorer=arm_scores.scored.record.scorer_id,
        read_from="rescored" if isinstance(arm_scores.scored.record, Rescore) else "measured",
        measures={name: matrix.measure(arm_scores, axis) for name, axis in axes.items()},
        passes=len(arm_scores.passes),
        passes_left_out=len(arm_scores.left_out),
        disagreement=arm_scores.disagreement(goal.deciding.measure),
        gaps=dict(gaps + Counter(other_input=len(arm_scores.dropped))),
        flags=dict(sum((Counter(summary.flags) for summary in summaries), Counter[str]())),
        left_dataset=arm_scores.passes[0].summary.left_out,
        redacted=sum(each.run.record.redacted for each in arm_scores.passes),
    )


def axis_view(axis: Axis, baseline: str | None) -> AxisView:
    return AxisView(
        name=axis.key,
        measure=axis.measure,
        better="higher" if axis.sign > 0 else "lower",
        aggregate=axis.aggregate,
        limit=axis.limit,
        margin=axis.margin,
        limit_words=limit_words(axis, baseline),
        corrected=axis.corrected,
        average_over=axis.average_over,
        weights=axis.weights,
    )
