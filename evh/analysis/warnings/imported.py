"""The notes that an import stored with its runs, such as a total that the samples do not give."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from evh import findings
from evh.analysis.arm_scores import ArmScores
from evh.findings import Finding
from evh.phrases import listed


def import_notes(goal: str, arms: Sequence[ArmScores]) -> Iterator[Finding]:
    """They lie in the measured run, so they outlast a re-score."""
    about: dict[Finding, dict[str, None]] = {}
    for each in arms:
        stored = each.run.record.instrument.settings.get("notes", [])
        with suppress(msgspec.ValidationError):  # A later version may store them otherwise.
            for note in msgspec.convert(stored, list[Finding]):
                about.setdefault(note, {})[each.arm] = None
    for note, names in about.items():
        code = note.code if note.code in findings.DECLARED else findings.TOTALS_DIFFER
        yield Finding(code, f"{goal}: {listed(names)}, from {note.message}", note.fix)
