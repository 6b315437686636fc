"""The warnings that are part of a `Measure`, and so are drawn wherever its value is."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from evh import findings
from evh.analysis.arm_scores import ArmScores
from evh.analysis.view import Measure, MeasureWarning
from evh.phrases import counted
from evh.records.rows import FLAGS, USAGE_MEASURES
from evh.records.runs import Rescore, Scored

_FLAG_LABELS = {
    "followed_position": "{:,} followed the position",
    "golden_output_error": "{:,} without a golden",
    "judge_skipped": "judge skipped {:,}",
    "missing_criteria": "{:,} with missing criteria",
}
STALE = MeasureWarning(findings.STALE, "stale")
_SCORER_WARNING = MeasureWarning(findings.SCORER_WARNING, "scorer warning")


def warned(found: Measure, arm: ArmScores, measure: str, items: Collection[str]) -> Measure:
    """`found`, with its warnings. `items` are those that its value was taken over."""
    found.warnings = [*_about_gaps(found)]
    if arm.scored.record.dropped:  # The items that it never saw are no gaps.
        found.warnings, found.bounds = _about_items(arm.scored.record, measure), None
    if found.value is not None:
        if measure not in USAGE_MEASURES:
            found.warnings += [*_about_flags(arm, items), *_about_calls(arm, items)]
            found.warnings += _about_scoring(arm)
        found.warnings += arm.warnings.get(measure, ())
    return found


def warn(arm: ArmScores, code: str, label: str, measures: Iterable[str]) -> None:
    """Put a warning on every value that is taken of these measures from now on."""
    warning = MeasureWarning(code, label)
    for measure in measures:
        if warning not in (known := arm.warnings.setdefault(measure, [])):
            known.append(warning)


def scored_measures(arm: ArmScores) -> list[str]:
    return [name for name in arm.numbers if name not in USAGE_MEASURES]


class ItemWarnings:
    """The codes of the warnings on an arm's single scores: the arm's own, and an item's flags."""

    def __init__(self, arm: ArmScores) -> None:
        of_arm = [*_about_scoring(arm), *chain.from_iterable(arm.warnings.values())]
        self._of_arm = list(dict.fromkeys(each.code for each in of_arm))
        self._of_arm += [findings.DROPPED] if arm.scored.record.dropped else []
        self._flagged = {flag_code(flag): items for flag in FLAGS if (items := flagged(arm, flag))}

    def __bool__(self) -> bool:
        return bool(self._of_arm or self._flagged)

    def codes(self, item: str) -> list[str]:
        return [code for code, items in self._flagged.items() if item in items] + self._of_arm


def summary_warnings(scored: Scored, measure: str) -> list[MeasureWarning]:
    """The warnings on one pass's mean, from its record alone."""
    found = _about_items(scored, measure)
    if measure not in USAGE_MEASURES:
        found += (flag_warning(flag, count) for flag, count in scored.summary.flags.items())
        found += [_SCORER_WARNING] if scored.scorer and scored.scorer.warnings else []
    return found


def rescore_warnings(record: Rescore, measure: str) -> list[MeasureWarning]:
    """Those of `summary_warnings`, and the scores that the re-score took away without a gap."""
    found = summary_warnings(record, measure)
    before, after = record.before.measures.get(measure), record.summary.measures.get(measure)
    if before and after and (lost := before.n + before.unscored - after.n - after.unscored) > 0:
        found.append(lost_warning(lost))
    return found


def lost_warning(count: int) -> MeasureWarning:
    return MeasureWarning("lost", f"{count:,} no longer scored")


def flagged(arm: ArmScores, flag: str) -> set[str]:
    """The items that carry the flag in some pass."""
    return set[str]().union(*(each.flags.get(flag, ()) for each in arm.passes))


def flag_code(flag: str) -> str:
    return flag.replace("_", "-")


def flag_warning(flag: str, count: int) -> MeasureWarning:
    known = _FLAG_LABELS.get(flag)
    label = known.format(count) if known else f"{count:,} {flag.replace('_', ' ')}"
    return MeasureWarning(flag_code(flag), label)


def gaps_warning(count: int) -> MeasureWarning:
    return MeasureWarning(findings.GAPS, counted(count, "gap"))


def _about_items(scored: Scored, measure: str) -> list[MeasureWarning]:
    tally = scored.summary.measures.get(measure)
    seen = f"dropped after {counted(scored.summary.items, 'item')}"
    found = [MeasureWarning(findings.DROPPED, seen)] if scored.dropped else []
    return [*found, gaps_warning(tally.unscored)] if tally and tally.unscored else found


def _about_gaps(found: Measure) -> Iterator[MeasureWarning]:
    if found.unscored:
        yield gaps_warning(found.unscored)
    if found.partial:
        yield MeasureWarning("partial", f"{found.partial:,} with a gap in some pass")


def _about_flags(arm: ArmScores, items: Collection[str]) -> Iterator[MeasureWarning]:
    for flag in FLAGS if any(each.flags for each in arm.passes) else ():
        marked = flagged(arm, flag)
        if flag in ("missing_criteria", "renormalized"):  # A skipped judge causes both.
            marked -= flagged(arm, "judge_skipped")
        if count := sum(item in items for item in marked):
            warning = flag_warning(flag, count)
            share = f": {count / len(items):.0%}" if flag == "followed_position" else ""
            yield MeasureWarning(warning.code, warning.label + share)


def _about_calls(arm: ArmScores, items: Collection[str]) -> Iterator[MeasureWarning]:
    if failed := sum(item in items for each in arm.passes for item in each.failed):
        yield MeasureWarning("failed-calls", counted(failed, "failed call"))
    if retried := sum(item in items for item in arm.retried):
        yield MeasureWarning(findings.CRASHES, f"{retried:,} retried after crashes")


def _about_scoring(arm: ArmScores) -> Iterator[MeasureWarning]:
    if (scorer := arm.scored.record.scorer) and scorer.warnings:
        yield _SCORER_WARNING
    if any(each.run.record.redacted for each in arm.passes):
        yield MeasureWarning(findings.REDACTED, "outputs redacted")
    if arm.left_out:
        left_out = f"{counted(len(arm.left_out), 'repeat')} left out"
        yield MeasureWarning(findings.REPEATS_LEFT_OUT, left_out)
