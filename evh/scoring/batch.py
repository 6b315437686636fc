"""Scoring a batch of stored outputs: the only place where a scorer is called."""

from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec import UNSET, Struct

from evh.graders.context import Context, NoEvidence, activated
from evh.identity.scorers import ScorerSource
from evh.project.items import Item
from evh.records.codec import encode_rows
from evh.records.ids import as_text
from evh.records.rows import REDACTED, Fact, Gap, OutputRow, ReplyRow, ScoreRow
from evh.scoring.functions import functions_of
from evh.scoring.measures import reason_text, to_row
from evh.scoring.questions import Question, Questions
from evh.usercode import loading

EVALUATION_ERROR = "evaluation_error"

_BOTH_REDACTED = Gap("redacted_label", "label and output are both redacted, and would seem equal")
_items = msgspec.json.Decoder(Item)
_outputs = msgspec.json.Decoder(OutputRow)


class Batch(Struct):
    items: bytes
    outputs: bytes
    """JSON Lines, one for each line of `items`."""
    settled: dict[str, Gap]
    """Items that are gaps already, which the scorer is not asked about."""
    keep_going: bool
    replies: dict[str, ReplyRow] = {}
    baselines: bytes | None = None
    """The baseline's rows for these items, as JSON Lines, where the scorer compares with one."""
    explains: bool = False
    """Whether the built-ins' reasons are kept. They would take a record out of format 1."""


class Failure(Struct):
    item: str | None
    """None where the scorer could not be loaded."""
    reason: str
    traceback: str = ""


class BatchScores(Struct):
    rows: bytes = b""
    failure: Failure | None = None
    """What stopped the batch. There are then no rows."""
    asked: list[Question] = []


def gap_row(output: OutputRow, gap: Gap) -> ScoreRow:
    """The row of an output that no scorer looked at."""
    if output.error:
        return ScoreRow(output.id, "error", gap=output.error)
    return ScoreRow(output.id, "unevaluated", gap=gap)


class LoadedScorer:
    """A scorer whose code has been imported into this process."""

    def __init__(self, source: ScorerSource, root: Path) -> None:
        context = self._context = Context(source.grading)
        questions = self._questions = Questions(context)
        self._is_builtin, self._explains = bool(source.builtin), False
        context.stored_reply, context.on_unparseable = (
            questions.stored_reply,
            questions.note_problem,
        )
        if source.grading.embeddings and source.grading.embeddings.is_remote:
            context.stored_cosine = questions.cosine
        with activated(context):
            self._score, self._score_error = functions_of(source, root, context, questions.judge)

    def score(self, batch: Batch, entering: Callable[[int], None]) -> BatchScores:
        """`entering` gets each item's position, so that a crash or a hang can be pinned on it."""
        with activated(self._context):
            return self._scores(batch, entering)

    def _scores(self, batch: Batch, entering: Callable[[int], None]) -> BatchScores:
        rows, questions, facts = [], self._questions, self._context.facts
        questions.replies, questions.asked = batch.replies, []
        if batch.baselines is not None:
            theirs = _outputs.decode_lines(batch.baselines)
            self._context.baselines = {row.id: row.output for row in theirs}
        self._explains = batch.explains
        items, outputs = _items.decode_lines(batch.items), _outputs.decode_lines(batch.outputs)
        for position, (item, output) in enumerate(zip(items, outputs, strict=True)):
            entering(position)
            if item.id in batch.settled:
                rows.append(ScoreRow(item.id, "unevaluated", gap=batch.settled[item.id]))
                continue
            questions.item = item.id
            facts.clear()
            try:
                row = self._row(item, output)
            except NoEvidence as missing:
                row = to_row(item.id, missing.gap)
            except BaseException as error:  # sys.exit() in a scorer is a failure like any other.
                reason = printable(loading.describe(error))
                if "judge_skipped" in facts or item.golden_output_error:
                    row = ScoreRow(item.id, "unevaluated", gap=_cause(item, facts))
                elif batch.keep_going:
                    row = ScoreRow(item.id, "unevaluated", gap=Gap(EVALUATION_ERROR, reason))
                else:
                    return BatchScores(
                        failure=Failure(item.id, reason, loading.own_traceback(error))
                    )
            rows.append(_with_facts(row, item, facts) if facts or item.golden_output_error else row)
        return BatchScores(encode_rows(rows), asked=questions.asked)

    def _row(self, item: Item, output: OutputRow) -> ScoreRow:
        if output.error and output.failed and self._score_error:
            row = to_row(item.id, self._score_error(item, output.error))
            row.status = "error"
            return row
        if output.error or output.output is UNSET:
            return gap_row(output, Gap("no_output", "no output was stored"))
        if output.redacted and REDACTED in as_text(item.expected):
            return gap_row(output, _BOTH_REDACTED)
        context = self._context
        context.is_from_model = output.finish_reason is not None
        context.reasons = [] if self._explains or output.messages is not None else None
        row = to_row(item.id, self._score(item, output))
        # Of a scorer's own several measures, nothing says which one a built-in's result went into.
        is_plain = self._is_builtin or (len(row.measures) == 1 and not row.gaps)
        if context.reasons and row.measures and is_plain and not row.why:
            row.why = dict.fromkeys(row.measures, reason_text(context.take_reason()))
        return row


def _with_facts(row: ScoreRow, item: Item, facts: dict[str, Fact]) -> ScoreRow:
    """A scorer that gives only numbers, though its judge failed it, has hidden that failure."""
    if "judge_skipped" in facts and not (row.gap or row.gaps):
        row = ScoreRow(item.id, "unevaluated", gap=_cause(item, facts))
    row.diagnostics = dict(facts)
    if item.golden_output_error:
        row.diagnostics["golden_output_error"] = item.golden_output_error
        row.diagnostics["expected_text_present"] = item.expected_text_present
    return row


def _cause(item: Item, facts: dict[str, Fact]) -> Gap:
    if "judge_skipped" in facts:
        return Gap(str(facts["judge_skip_code"]), str(facts["judge_skip_reason"]))
    return Gap("golden_output_error", str(item.golden_output_error))


def printable(text: str) -> str:
    return reason_text(text)[:2000]
