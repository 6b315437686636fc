"""Making a measured run's record from its outputs: what `run` and `import` share."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from blake3 import blake3
from msgspec import UNSET

from evh.analysis.rounds import Round
from evh.errors import EvhError
from evh.identity.scorers import Scorers
from evh.project.datasets import Dataset
from evh.records.codec import each_blob, encode_rows, split_blobs
from evh.records.ids import canonical
from evh.records.rows import Gap, InputRow, OutputRow
from evh.records.runs import Run
from evh.redaction.redactor import Redactor
from evh.scoring.batch import EVALUATION_ERROR
from evh.scoring.pipeline import Scoring, judge_required_error
from evh.scoring.scores import Scores
from evh.store.entry import BlobData, hashes_of
from evh.store.shelf import Shelf, ShelfList

NO_SCORER = Gap("no_scorer", "the goal names no scorer, and the arm has no score() of its own")
_ROWS_AT_A_TIME = 500


def output_blobs(rows: Iterable[OutputRow]) -> Sequence[bytes]:
    rest = iter(rows)
    pieces = iter(lambda: encode_rows(islice(rest, _ROWS_AT_A_TIME)), b"")
    return ShelfList(bytes, Shelf(), each_blob(pieces))


def input_blobs(dataset: Dataset, redactor: Redactor, rows: Sequence[OutputRow]) -> list[bytes]:
    inputs = (InputRow(row.id, redactor.value(dataset[row.id].input)) for row in rows)
    return split_blobs([encode_rows(inputs)])


def fingerprint(rows: Sequence[OutputRow]) -> str:
    hasher = blake3()
    ids = [row.id for row in rows]  # The rows may lie on a shelf, and be too many to hold.
    for row in map(rows.__getitem__, sorted(range(len(ids)), key=ids.__getitem__)):
        answer = [] if row.output is UNSET else [row.output]
        hasher.update(canonical([row.id, row.input_digest, answer, row.error and row.error.code]))
        if row.messages is not None:  # Two agents may say "Done" after doing different things.
            hasher.update(canonical(row.messages))
    return hasher.hexdigest()


def first_scores(
    scoring: Scoring, dataset: Dataset, arm: str, outputs: Sequence[bytes], count: int
) -> tuple[Scores, EvhError | None]:
    """Scores for paid outputs. If scoring fails, they say so, and the error is returned."""
    project = scoring.project
    try:
        if source := Scorers(project.tree, scoring.goal, project.store).for_arm(arm):
            scores = scoring.score(source, dataset, arm, outputs, count)
            return scores, judge_required_error(scoring.goal, arm, scores)
    except EvhError as error:
        gap = Gap(EVALUATION_ERROR, error.finding.message)
        return scoring.unevaluated(dataset, outputs, gap), error
    return scoring.unevaluated(dataset, outputs, NO_SCORER), None


def round_fields(chosen: Round | None) -> dict[str, Any]:
    return {"round": chosen.label, "round_id": chosen.id} if chosen else {}


def run_record(
    rows: Sequence[OutputRow],
    inputs: Sequence[bytes],
    outputs: Sequence[bytes],
    scores: Scores,
    **fields: Any,
) -> tuple[Run, BlobData]:
    """`fields` are the rest of a Run: goal, arm, role, dataset, instrument, and so on."""
    blobs: BlobData = {"inputs": inputs, "outputs": outputs, **scores.blobs}
    record = Run(
        scorer=scores.scorer,
        reference=scores.reference,
        summary=scores.summary,
        evaluation_error=scores.evaluation_error,
        blobs=hashes_of(blobs),
        outputs=sum(row.output is not UNSET for row in rows),
        fingerprint=fingerprint(rows),
        redacted=sum(row.redacted for row in rows),
        **fields,
    )
    return record, blobs
