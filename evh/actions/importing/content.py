"""An imported pass as a record will hold it, and whether a stored run holds the same."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from evh.actions import measuring
from evh.importers.results import TRUNCATED, ImportedArm, Result, Results
from evh.project.datasets import Dataset
from evh.records.ids import hash_value
from evh.records.rows import Call, Gap, OutputHead, OutputRow, ScoreRow
from evh.records.runs import Run, Scorer
from evh.records.score_values import same_scores, without_items
from evh.redaction.redactor import Redactor
from evh.running.output_rows import output_row
from evh.scoring.measures import plain_number
from evh.scoring.pipeline import Scoring
from evh.scoring.scores import Scores
from evh.store.entry import Entry
from evh.store.shelf import Shelf, ShelfList

_NO_CALL = Call()


class Content(NamedTuple):
    rows: Sequence[OutputRow]
    ready: Scores | None
    """The scores that came with the outputs."""

    def is_like(self, run: Entry[Run]) -> bool:
        """Whether the run has this, but for transcripts, or for the marks of cut-off replies.

        The first release kept neither.
        """
        bare = self.without_transcripts()
        rows = [
            replace(row, error=None) if row.error and row.error.code == TRUNCATED else row
            for row in bare.rows
        ]
        return self.is_in(run) or bare.is_in(run) or Content(rows, self.ready).is_in(run)

    def without_transcripts(self) -> "Content":
        return Content([replace(row, messages=None) for row in self.rows], self.ready)

    def is_in(self, run: Entry[Run]) -> bool:
        """Whether the run has all of this. The order of the items does not count."""
        erased = () if run.has_expired else run.erased_items
        fingerprint = run.record.fingerprint
        if erased:  # An import leaves forgotten items out.
            rest = [row for row in run.rows("outputs", OutputRow) if row.id not in erased]
            fingerprint = measuring.fingerprint(rest)
        if measuring.fingerprint(self.rows) != fingerprint:
            return False
        if calls := {(row.id, row.call) for row in self.rows if row.call}:
            stored = {(head.id, head.call) for head in run.head_rows("outputs", OutputHead)}
            if not calls <= stored:
                return False
        if self.ready is None or self.ready.scorer is None:
            return True
        scores = without_items(run.heads("scores"), erased)
        return self.ready.scorer.id == run.record.scorer_id and same_scores(
            self.ready.blobs["scores"], scores
        )


def keeps_text(scoring: Scoring, arm: ImportedArm) -> bool:
    """Nobody asked for a log's transcripts and reasons, so they take no project out of format 1."""
    return arm.tool == "table" or scoring.project.store.format > 1


def content_of(
    scoring: Scoring,
    redactor: Redactor,
    dataset: Dataset,
    arm: ImportedArm,
    results: Results,
) -> Content:
    with_text, named = keeps_text(scoring, arm), cache(redactor.text)  # Names are text too.
    rows, scores = ShelfList(OutputRow, Shelf()), list[ScoreRow]()
    for item in sorted(results, key=dataset.positions.__getitem__):
        result = results[item]
        row = output_row(
            redactor,
            item,
            dataset.input_digest(item) or "",
            result.output if result.has_output else UNSET,
            Gap(result.error_code, result.error) if result.error else None,
            _call(result),
            messages=result.messages if with_text else None,
        )
        rows.append(row)
        if arm.scorer is not None:
            scores.append(score := _score_row(row, result, named))
            if with_text and result.why:
                score.why = {named(name): why for name, why in result.why.items()}
    if arm.scorer is None:
        return Content(rows, None)
    scorer = Scorer(id=hash_value([arm.tool, arm.scorer]), source=f"imported:{arm.tool}")
    reference = dataset.reference(dataset.positions[row.id] for row in scores)
    return Content(rows, scoring.collector().take([scores]).scores(scorer, reference))


def _call(result: Result) -> Call | None:
    parts = (result.input_tokens, result.output_tokens)
    tokens = result.tokens if parts[0] is None or parts[1] is None else parts[0] + parts[1]
    call = Call(result.seconds, tokens, *parts, result.cost_usd)
    return None if call == _NO_CALL else call


def _score_row(output: OutputRow, result: Result, named: Callable[[str], str]) -> ScoreRow:
    # To the tool, a reply that was cut off is an answer like any other.
    failure = None if result.error_code == TRUNCATED else output.error
    row = ScoreRow(output.id, "error" if failure else "completed")
    row.measures = {named(name): plain_number(float(v)) for name, v in result.measures.items()}
    if failure and not row.measures:
        row.gap = failure
    elif result.gaps:
        row.gaps = {named(name): Gap("unscored", why) for name, why in result.gaps.items()}
    elif not row.measures:
        row.status, row.gap = "unevaluated", Gap("unscored", "the file has no score for this item")
    return row
