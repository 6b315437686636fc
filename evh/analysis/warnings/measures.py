"""The warnings that are part of a `Measure`, and so are drawn wherever its value is."""

from collections.abc import Collection, Iterable, Iterator

from evh import findings
from evh.analysis.arm_scores import ArmScores
from evh.analysis.view import Measure, MeasureWarning
from evh.phrases import counted
from evh.records.rows import FLAGS, USAGE_MEASURES

_FLAG_LABELS = {
    "golden_output_error": "{:,} without a golden",
    "judge_skipped": "judge skipped {:,}",
    "missing_criteria": "{:,} with missing criteria",
}


def warned(found: Measure, arm: ArmScores, measure: str, items: Collection[str]) -> Measure:
    """`found`, with its warnings. `items` are those that its value was taken over."""
    found.warnings = [*_about_gaps(found)]
    if found.value is not None:
        if measure not in USAGE_MEASURES:
            found.warnings += _about_scoring(arm, items)
        found.warnings += arm.warnings.get(measure, ())
    return found


def warn(arm: ArmScores, code: str, label: str, measures: Iterable[str]) -> None:
    """Put a warning on every value that is taken of these measures from now on."""
    warning = MeasureWarning(code, label)
    for measure in measures:
        if warning not in (known := arm.warnings.setdefault(measure, [])):
            known.append(warning)


def flagged(arm: ArmScores, flag: str) -> set[str]:
    """The items that carry the flag in some pass."""
    return set[str]().union(*(each.flags.get(flag, ()) for each in arm.passes))


def flag_warning(flag: str, count: int) -> MeasureWarning:
    label = _FLAG_LABELS.get(flag, "{:,} " + flag.replace("_", " ")).format(count)
    return MeasureWarning(flag.replace("_", "-"), label)


def gaps_warning(count: int) -> MeasureWarning:
    return MeasureWarning(findings.GAPS, counted(count, "gap"))


def _about_gaps(found: Measure) -> Iterator[MeasureWarning]:
    if found.unscored:
        yield gaps_warning(found.unscored)
    if found.partial:
        yield MeasureWarning("partial", f"{found.partial:,} with a gap in some pass")


def _about_scoring(arm: ArmScores, items: Collection[str]) -> Iterator[MeasureWarning]:
    if any(each.flags for each in arm.passes):
        skipped = flagged(arm, "judge_skipped")
        for flag in FLAGS:
            marked = flagged(arm, flag)
            if flag in ("missing_criteria", "renormalized"):  # A skipped judge causes both.
                marked -= skipped
            if count := sum(item in items for item in marked):
                yield flag_warning(flag, count)
    if (scorer := arm.scored.record.scorer) and scorer.warnings:
        yield MeasureWarning(findings.SCORER_WARNING, "scorer warning")
    if any(each.run.record.redacted for each in arm.passes):
        yield MeasureWarning(findings.REDACTED, "outputs redacted")
    if arm.left_out:
        left_out = f"{counted(len(arm.left_out), 'repeat')} left out"
        yield MeasureWarning(findings.REPEATS_LEFT_OUT, left_out)
