"""A run under each scorer and set of labels that it has been scored with, current or not."""

from evh.analysis.arm_scores import ArmScores, Pass
from evh.analysis.reader import Reader
from evh.analysis.selection import repeats_of, scores_of
from evh.records.runs import Rescore, Run, Scored
from evh.store.entry import Entry


def scorings_of(reader: Reader, run: Entry[Run]) -> list[Entry[Scored]]:
    """The run as measured, then its re-scores in the order they were made."""
    rescores = [each for each in reader.ledger.of(Rescore) if each.record.derived.run == run.id]
    return [run, *sorted(rescores, key=lambda each: each.rank)]


def scored_like(reader: Reader, run: Entry[Run], model: Pass) -> Pass | None:
    """The run under the model's scorer and labels, if the store has that, current or not."""
    stored = [scores_of(reader.ledger, run), *reversed(scorings_of(reader, run))]
    same_scorer = (s for s in stored if s.record.scorer_id == model.scored.record.scorer_id)
    passes = (reader.pass_of(run, scored) for scored in same_scorer)
    return next((each for each in passes if reader.scored_alike(model, each)), None)


def scores_under(reader: Reader, run: Entry[Run], scored: Entry[Scored]) -> ArmScores:
    """The arm as it reads from this scoring of its first pass, with the repeats scored alike."""
    first = reader.pass_of(run, scored)
    repeats = (scored_like(reader, repeat, first) for repeat in repeats_of(reader.ledger, run))
    return reader.arm_scores([first, *filter(None, repeats)])
