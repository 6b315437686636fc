"""Why an arm has no corrected value, or one from fewer labels than it was given."""

from collections import defaultdict
from collections.abc import Iterator

from evh import findings
from evh.analysis.arm_scores import ArmScores
from evh.analysis.correction import Sample
from evh.analysis.score_matrix import ScoreMatrix
from evh.findings import Finding
from evh.phrases import command, counted, listed
from evh.project.goals import Axis, Goal
from evh.project.project import Project
from evh.store.labels import label_journal


def about_labels(goal: Goal, matrix: ScoreMatrix, arms: list[ArmScores]) -> Iterator[Finding]:
    axes = {axis.measure: axis for axis in sorted(goal.axes, key=lambda axis: axis.corrected)}
    for measure in matrix.measures:
        axis = axes.get(measure) or Axis(measure=measure)
        unfit, short, holed = defaultdict(list), {}, {}
        for arm in arms:
            if (sample := matrix.sample(arm, axis)) is None:
                continue
            if sample.unfit:
                unfit[sample.unfit].append(arm.arm)
            elif sample.needed and (axis.corrected or not sample.is_usable):
                short[arm.arm] = sample
            elif sample.holes:
                holed[arm.arm] = sample
        code = findings.TOO_FEW_LABELS if axis.corrected else findings.NOT_CORRECTED
        for (why, fix), names in unfit.items():
            message = f"{goal.name}: `{measure}` of {listed(names, 3)} is not corrected: {why}"
            yield Finding(code, message, fix)
        if short:
            needs = listed((_needs(arm, sample) for arm, sample in short.items()), 3)
            message = f"{goal.name}: too few random labels to correct `{measure}`: {needs}"
            yield Finding(code, message, review_command(goal.name, measure, next(iter(short))))
        if holed:
            uses = listed((_uses(arm, sample) for arm, sample in holed.items()), 3)
            message = (
                f"{goal.name}: labels of `{measure}` that come after skipped or changed outputs "
                f"are no random sample: {uses}"
            )
            fix = review_command(goal.name, measure, next(iter(holed)))
            yield Finding(findings.NOT_CORRECTED, message, fix)


def waiting_labels(project: Project, goal: Goal) -> Iterator[Finding]:
    """Those of a review app that is still open, or was killed. A past commit has none."""
    rows = [] if project.revision else label_journal(project.store, project.git, goal.name).rows()
    if count := len({(row.who, row.key) for row in rows}):
        waiting = counted(count, "label waits", "labels wait")
        message = f"{goal.name}: {waiting} in the review app's journal, uncounted"
        fix = f"end the visit, or if the app was killed: {command('review', '--goal', goal.name)}"
        yield Finding(findings.LABELS_WAITING, message, fix)


def review_command(goal: str, measure: str, arm: str) -> str:
    return command("review", "--goal", goal, "--measure", measure, "--arm", arm)


def _needs(arm: str, sample: Sample) -> str:
    unused = len(sample.labels) - sample.size
    why = f" ({counted(unused, 'label comes', 'labels come')} after unlabelled outputs)"
    return f"{arm} needs {sample.needed:,} more{why if unused else ''}"


def _uses(arm: str, sample: Sample) -> str:
    return (
        f"{arm} uses {sample.size:,} of {len(sample.labels):,}, and all with {sample.holes:,} more"
    )
