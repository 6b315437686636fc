"""Checks on whole arms: diverged, scored differently, stale, or imported with a note."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evh import findings
from evh.analysis.arm_scores import ArmScores
from evh.analysis.reader import Reader
from evh.analysis.selection import Selection, scores_of
from evh.analysis.view import MeasureWarning
from evh.analysis.warnings.comparability import mixtures
from evh.analysis.warnings.divergence import diverged, has_diverged
from evh.analysis.warnings.imported import import_notes
from evh.analysis.warnings.measures import STALE, scored_measures, warn
from evh.analysis.warnings.staleness import Staleness
from evh.errors import EvhError
from evh.findings import Finding
from evh.records.runs import Run
from evh.store.entry import Entry

_MIXED = {
    findings.MIXED_SCORERS: "mixed scorers",
    findings.MIXED_REFERENCES: "mixed expected values",
}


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


def scorer_warnings(reader: Reader, runs: Iterable[Entry[Run]]) -> dict[str, list[MeasureWarning]]:
    """By id, for runs that are listed together: what their records alone show of their scorers."""
    found: dict[str, list[MeasureWarning]] = defaultdict(list)
    by_file: dict[str | None, dict[str, str]] = defaultdict(dict)
    for run in runs:
        record = run.record
        if scorer := scores_of(reader.ledger, run).record.scorer_id:
            by_file[reader.scorers.name_for(record.arm, record)][run.id] = scorer
            try:
                source = reader.scorers.for_arm(record.arm, record) if record.has_outputs else None
                is_stale = source is not None and source.id != scorer
            except EvhError:
                is_stale = True
            found[run.id] += [STALE] if is_stale else []
    mixed = MeasureWarning(findings.MIXED_SCORERS, _MIXED[findings.MIXED_SCORERS])
    for scorers in by_file.values():
        for run_id in scorers if len(set(scorers.values())) > 1 else ():
            found[run_id].append(mixed)
    return found
