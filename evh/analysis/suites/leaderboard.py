"""Builds the view of a suite from the leaderboards of its parts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from evh import findings
from evh.analysis.arm_scores import ArmScores
from evh.analysis.decision import decide, undecided
from evh.analysis.leaderboard import Leaderboard, axis_view, leaderboard_of
from evh.analysis.reader import Reader
from evh.analysis.score_matrix import ScoreMatrix
from evh.analysis.suites.joining import Joiner, ScoredPart, warnings_of_parts
from evh.analysis.suites.terms import SCORE, Term, suite_goal, terms_of
from evh.analysis.view import ArmView, DropView, Measure, PartView, View
from evh.analysis.warnings.uncertainty import could_lead
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import command, hint, listed
from evh.project.goals import Axis, Goal
from evh.project.project import Project
from evh.project.suites import Suite

_COST = "cost_usd"


@dataclass
class SuiteLeaderboard:
    """A suite's view, with the parts and the joined scores behind it."""

    view: View
    suite: Suite
    parts: dict[str, Leaderboard]
    terms: list[Term]
    goal: Goal
    """The suite as one goal."""
    axes: dict[str, Axis]
    """What each of an arm's measures was taken by."""
    matrix: ScoreMatrix
    arms: dict[str, ArmScores]

    def arm(self, name: str) -> ArmView:
        if arm := self.view.arm(name):
            return arm
        if name in self.view.retired:
            fix = command("retire", "--goal", self.suite.name, "--arm", name, "--undo")
            message = f"suite {self.suite.name} has retired the arm {name!r}"
            raise EvhError(findings.UNKNOWN_ARM, message, fix)
        message = f"no part of {self.suite.name} has a run of an arm {name!r}"
        raise EvhError(findings.UNKNOWN_ARM, message, hint(name, self.arms))


def suite_leaderboard(
    project: Project, suite: Suite, known: Mapping[str, Leaderboard] | None = None
) -> SuiteLeaderboard:
    """`known` has the leaderboards that were made already."""
    parts = {
        goal.name: (known or {}).get(goal.name) or leaderboard_of(Reader(project, goal))
        for goal in project.parts(suite)
    }
    return joined(suite, parts)


def each_suite(
    project: Project, only: str | None, made: Sequence[Leaderboard]
) -> tuple[list[SuiteLeaderboard], list[Finding]]:
    """The named suite or all, and why some cannot be read. `made` need not be made again."""
    known, found, errors = {each.view.goal: each for each in made}, [], []
    for name in [only] if only else project.suite_names():
        try:
            found.append(suite_leaderboard(project, project.suite(name), known))
        except EvhError as error:
            if only:
                raise
            errors.append(error.finding)
    return found, errors


def joined(
    suite: Suite, parts: Mapping[str, Leaderboard], terms: list[Term] | None = None
) -> SuiteLeaderboard:
    """`terms` are for measuring these parts as others were measured, and may name fewer."""
    terms = terms or terms_of(suite, parts)
    parts = {term.goal.name: parts[term.goal.name] for term in terms}
    joiner = Joiner([ScoredPart(term, parts[term.goal.name].matrix) for term in terms])
    goal = suite_goal(suite, terms, joiner.weights)
    axes = {axis.key: axis for axis in goal.axes}
    if all(_COST in part.matrix.measures for part in parts.values()):
        axes.setdefault(_COST, replace(goal.deciding, measure=_COST, better=None, margin=None))

    by_arm: dict[str, dict[str, ArmView]] = defaultdict(dict)
    for name, part in parts.items():
        for arm in part.view.arms:
            by_arm[arm.arm][name] = arm
    names, usage = sorted(by_arm), list(axes)[1:]
    matrix = ScoreMatrix(
        [joiner.join([part.arms.get(arm) for part in parts.values()], usage) for arm in names]
    )
    scores = dict(zip(names, matrix.arms, strict=True))
    arms = [_arm_view(arm, by_arm[arm], parts, scores[arm], matrix, axes) for arm in names]
    decision = decide(arms, scores, matrix, goal)
    notes = [
        note
        for part in parts.values()
        for note in part.view.notes
        if note.code != findings.GAPS_COULD_DECIDE  # That is about the part's own leader.
    ]
    if any(note.code == findings.NEWER_FORMAT for note in notes):
        decision = undecided(arms)
    doubts = _drops_in_doubt(goal, arms, by_arm, matrix, scores, terms, parts)
    notes = list(dict.fromkeys([*notes, *_about_gaps(goal, arms), *doubts]))
    decision.provisional = bool(findings.having(findings.PROVISIONAL, notes))
    baselines = {part.view.baseline for part in parts.values()}
    scales = {part.goal: part.scale for part in suite.part}
    view = View(
        goal=suite.name,
        question=suite.question,
        dataset="",
        round=None,
        decides=SCORE,
        axes=[axis_view(replace(axis, average_over=None, weights={}), None) for axis in goal.axes],
        min_coverage=goal.min_coverage,
        baseline=baselines.pop() if len(baselines) == 1 else None,
        baseline_run=None,
        arms=arms,
        retired=sorted({arm for part in parts.values() for arm in part.view.retired} - {*names}),
        decision=decision,
        notes=notes,
        parts=[
            PartView(goal=name, weight=term.weight, scale=scales[name], axes=part.view.axes)
            for (name, part), term in zip(parts.items(), terms, strict=True)
        ],
    )
    return SuiteLeaderboard(view, suite, parts, terms, goal, axes, matrix, scores)


def _arm_view(
    name: str,
    in_parts: Mapping[str, ArmView],
    parts: Mapping[str, Leaderboard],
    scores: ArmScores,
    matrix: ScoreMatrix,
    axes: Mapping[str, Axis],
) -> ArmView:
    views = in_parts.values()
    values = {part: arm.measures[parts[part].view.decides] for part, arm in in_parts.items()}
    measures, drop = {}, next((arm.dropped for arm in views if arm.dropped), None)
    for key, axis in axes.items():
        own = values if key == SCORE else _measured(in_parts, key)
        measure = measures[key] = matrix.measure(scores, axis)
        if len(own) < len(parts) or any(each.value is None for each in own.values()):
            measure.value = measure.ci = None  # The mean of the others would be another number.
        if measure.value is None or drop:
            measure.bounds = None
        measure.warnings = warnings_of_parts(own)
    return ArmView(
        arm=name,
        run="",
        record="",
        scorer=None,
        read_from="rescored" if any(arm.read_from == "rescored" for arm in views) else "measured",
        standing="dropped" if drop else "ineligible",
        dropped=drop and _dropped(drop, in_parts, measures[SCORE]),
        eligible=len(in_parts) == len(parts) and all(arm.eligible for arm in views),
        within_limits=all(arm.within_limits for arm in views),
        ruled_out=list(_reasons(name, in_parts, parts)),
        labels_needed=sum(arm.labels_needed for arm in views),
        measures=measures,
        limits=[
            replace(check, measure=f"{part}/{check.measure}")
            for part, arm in in_parts.items()
            for check in arm.limits
        ],
        is_baseline=len(in_parts) == len(parts) and all(arm.is_baseline for arm in views),
        passes=min(arm.passes for arm in views),
        passes_left_out=sum(arm.passes_left_out for arm in views),
        disagreement=scores.disagreement(SCORE),
        gaps=dict(sum((Counter(arm.gaps) for arm in views), Counter[str]())),
        flags=dict(sum((Counter(arm.flags) for arm in views), Counter[str]())),
        left_dataset=sum(arm.left_dataset for arm in views),
        redacted=sum(arm.redacted for arm in views),
        stale=list(dict.fromkeys(cause for arm in views for cause in arm.stale)),
        parts=values,
    )


def _dropped(first: DropView, in_parts: Mapping[str, ArmView], score: Measure) -> DropView:
    holds = all(arm.dropped.holds for arm in in_parts.values() if arm.dropped)
    return replace(first, items=score.n, of=score.n + score.unscored, holds=holds)


def _measured(in_parts: Mapping[str, ArmView], key: str) -> dict[str, Measure]:
    return {part: arm.measures[key] for part, arm in in_parts.items() if key in arm.measures}


def _reasons(
    arm: str, in_parts: Mapping[str, ArmView], parts: Mapping[str, Leaderboard]
) -> Iterator[str]:
    """Why the arm is not eligible, each reason once with the parts that give it."""
    where = defaultdict(list)
    for name, part in parts.items():
        if name in in_parts:
            reasons = in_parts[name].ruled_out
        elif arm in part.selection.runs:
            reasons = ["damaged"]
        else:
            reasons = ["retired" if arm in part.view.retired else "no run"]
        for reason in reasons:
            where[reason].append(name)
    return (f"{reason} in {listed(names)}" for reason, names in where.items())


def _drops_in_doubt(
    goal: Goal,
    arms: Sequence[ArmView],
    by_arm: Mapping[str, Mapping[str, ArmView]],
    matrix: ScoreMatrix,
    scores: Mapping[str, ArmScores],
    terms: Sequence[Term],
    parts: Mapping[str, Leaderboard],
) -> Iterator[Finding]:
    """A drop settles an arm's place only if it was on this score, to an arm that is still ahead."""
    eligible = {arm.arm for arm in arms if arm.eligible or arm.dropped}
    for arm in arms:
        if not (drop := arm.dropped) or not drop.holds:
            continue
        own = by_arm[arm.arm].items()
        if apart := [p for p, each in own if each.dropped and each.dropped.suite != goal.name]:
            cause = f"it lost another race, in {listed(apart)}"
        elif drop.by not in eligible:
            cause = f"{drop.by} is not eligible"
        else:
            lead = matrix.paired(scores[drop.by], scores[arm.arm], goal.deciding).difference
            added = _share_added(by_arm[arm.arm], terms, parts)
            if lead is None or goal.deciding.sign * lead * (1 - added) > added:
                continue
            is_ahead = goal.deciding.sign * lead > 0
            cause = "enough items have been added" if is_ahead else f"{drop.by} is no longer ahead"
        drop.holds = False
        message = f"{goal.name}: {arm.arm} is dropped and may still be the best, as {cause}"
        fix = command("run", "--goal", goal.name, "--arm", arm.arm)
        yield Finding(findings.DROP_IN_DOUBT, message, fix)


def _share_added(
    in_parts: Mapping[str, ArmView], terms: Sequence[Term], parts: Mapping[str, Leaderboard]
) -> float:
    """How much of the score rests on items that have come since the arm was dropped."""
    weights = {term.goal.name: term.weight for term in terms}
    return sum(
        weights[name] * (1 - arm.dropped.of / max(arm.dropped.of, len(parts[name].matrix.inputs)))
        for name, arm in in_parts.items()
        if arm.dropped
    )


def _about_gaps(goal: Goal, arms: list[ArmView]) -> Iterator[Finding]:
    eligible = [arm for arm in arms if arm.eligible]
    if rivals := could_lead(eligible, goal.deciding):
        message = (
            f"{goal.name}: {eligible[0].arm} leads, but {listed(rivals, 3)} could, depending on "
            "how the gaps would have scored"
        )
        arm, part = next(
            (arm.arm, part)
            for arm in eligible
            for part, value in (arm.parts or {}).items()
            if value.unscored or value.partial
        )
        fix = command("show", "--goal", part, "--arm", arm, "--gaps")
        yield Finding(findings.GAPS_COULD_DECIDE, message, fix)
