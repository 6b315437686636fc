"""The notes that an import stored with its runs, such as a total that the samples do not give."""

from collections.abc import Iterator, Sequence

import msgspec

from evh import findings
from evh.analysis.arm_scores import ArmScores
from evh.analysis.warnings.measures import scored_measures, warn
from evh.findings import Finding
from evh.phrases import listed

_ABOUT_THE_RUN = {
    findings.LOG_CANCELLED: "cancelled run",
    findings.LOG_UNFINISHED: "unfinished run",
    findings.CUT_OFF: "replies cut off",
}
_ABOUT_ITS_SCORES = {findings.TOTALS_DIFFER: "not the tool's total"}


def import_notes(goal: str, arms: Sequence[ArmScores]) -> Iterator[Finding]:
    """They lie in the measured run, so they outlast a re-score. Some also become warnings."""
    about: dict[Finding, dict[str, None]] = {}
    for each in arms:
        is_as_imported = each.scored is each.run
        labels = _ABOUT_THE_RUN | (_ABOUT_ITS_SCORES if is_as_imported else {})
        for note in _stored_notes(each):
            about.setdefault(note, {})[each.arm] = None
            if note.code in labels:
                warn(each, note.code, labels[note.code], _measures_meant(note, each))
    for note, names in about.items():
        code = note.code if note.code in findings.DECLARED else findings.TOTALS_DIFFER
        yield Finding(code, f"{goal}: {listed(names)}, from {note.message}", note.fix)


def _measures_meant(note: Finding, arm: ArmScores) -> list[str]:
    """A total that differs concerns the one measure that its message names."""
    measures = scored_measures(arm)
    return [name for name in measures if f"as imported, {name} " in note.message] or measures


def _stored_notes(arm: ArmScores) -> list[Finding]:
    try:
        return msgspec.convert(arm.run.record.instrument.settings.get("notes", []), list[Finding])
    except msgspec.ValidationError:  # A later version may store them otherwise.
        return []
