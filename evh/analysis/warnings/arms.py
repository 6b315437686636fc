"""Checks on whole arms: diverged, scored differently, stale, or imported with a note."""

from collections.abc import Sequence
from typing import NamedTuple

from evh import findings
from evh.analysis.arm_scores import ArmScores
from evh.analysis.reader import Reader
from evh.analysis.selection import Selection
from evh.analysis.warnings.comparability import mixtures
from evh.analysis.warnings.divergence import diverged, has_diverged
from evh.analysis.warnings.imported import import_notes
from evh.analysis.warnings.measures import STALE, scored_measures, warn
from evh.analysis.warnings.staleness import Staleness
from evh.findings import Finding

_MIXED = {findings.MIXED_SCORERS: "mixed scorers", findings.MIXED_REFERENCES: "mixed labels"}


class ArmChecks(NamedTuple):
    """What `check_arms` found."""

    notes: list[Finding]
    stale: dict[str, list[str]]
    """For each run's id, what has changed since it was scored."""


def check_arms(reader: Reader, selection: Selection, arms: Sequence[ArmScores]) -> ArmChecks:
    """Each note also becomes a warning on the arms that it is about, so call this first."""
    notes = list(diverged(reader.ledger, selection))
    for each in arms if notes else ():
        if has_diverged(reader.ledger, selection, each.run):
            warn(each, findings.DIVERGED, "diverged", each.numbers)
    for note, group in mixtures(reader, selection, arms):
        notes.append(note)
        for each in group:
            warn(each, note.code, _MIXED[note.code], scored_measures(each))
    staleness, stale = Staleness(reader, selection), {}
    for each in arms:
        pinned = bool(selection.round) or selection.runs.get(each.arm) is not each.run
        reasons = stale[each.run.id] = staleness.of(each, pinned=pinned)
        if reasons:
            only_scoring = set(reasons) <= {"scorer", "labels"}
            measures = scored_measures(each) if only_scoring else each.numbers
            warn(each, STALE.code, STALE.label, measures)
    return ArmChecks([*notes, *staleness.notes(), *import_notes(reader.goal.name, arms)], stale)
