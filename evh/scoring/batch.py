"""Scoring a batch of stored outputs: the only place where a scorer is called."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET, Struct

from evh.project import loading
from evh.project.items import Item
from evh.project.scorers import ScorerSource
from evh.records.codec import encode_rows
from evh.records.rows import Call, Gap, OutputRow, ScoreRow
from evh.scoring.measures import to_row

EVALUATION_ERROR = "evaluation_error"
NOT_RUN = "not_run"
"""The error of an output that was never asked for, which is no failure of the system."""

_items = msgspec.json.Decoder(Item)
_outputs = msgspec.json.Decoder(OutputRow)


class Batch(Struct):
    items: bytes
    outputs: bytes
    """JSON Lines, one for each line of `items`."""
    settled: dict[str, Gap]
    """Items that are gaps already, which the scorer is not asked about."""
    keep_going: bool


class Failure(Struct):
    item: str | None
    """None where the scorer could not be loaded."""
    reason: str
    traceback: str = ""


class BatchScores(Struct):
    rows: bytes = b""
    failure: Failure | None = None
    """What stopped the batch. There are then no rows."""


def gap_row(output: OutputRow, gap: Gap) -> ScoreRow:
    """The row of an output that no scorer looked at."""
    if output.error:
        return ScoreRow(output.id, "error", gap=output.error)
    return ScoreRow(output.id, "unevaluated", gap=gap)


class LoadedScorer:
    def __init__(self, source: ScorerSource, root: Path) -> None:
        module = loading.load(source.code, root, sealed=True)
        if not callable(getattr(module, "score", None)):
            raise TypeError(f"{source.name} has no function score(item, output)")
        self._score = module.score
        self._score_error = getattr(module, "score_error", None)
        self._wants_call = "call" in inspect.signature(module.score).parameters
        self._loop: Any = None

    def score(self, batch: Batch, entering: Callable[[int], None]) -> BatchScores:
        """`entering` gets each item's position, so that a crash or a hang can be pinned on it."""
        rows = []
        items, outputs = _items.decode_lines(batch.items), _outputs.decode_lines(batch.outputs)
        for position, (item, output) in enumerate(zip(items, outputs, strict=True)):
            entering(position)
            if item.id in batch.settled:
                rows.append(ScoreRow(item.id, "unevaluated", gap=batch.settled[item.id]))
                continue
            try:
                rows.append(self._row(item, output))
            except BaseException as error:  # sys.exit() in a scorer is a failure like any other.
                reason = printable(loading.describe(error))
                if not batch.keep_going:
                    return BatchScores(
                        failure=Failure(item.id, reason, loading.own_traceback(error))
                    )
                rows.append(ScoreRow(item.id, "unevaluated", gap=Gap(EVALUATION_ERROR, reason)))
        return BatchScores(encode_rows(rows))

    def _row(self, item: Item, output: OutputRow) -> ScoreRow:
        if output.error and output.error.code != NOT_RUN and self._score_error:
            row = to_row(item.id, self._result(self._score_error(item, output.error)))
            row.status = "error"
            return row
        if output.error or output.output is UNSET:
            return gap_row(output, Gap("no_output", "no output was stored"))
        extras = {"call": output.call or Call()} if self._wants_call else {}
        return to_row(item.id, self._result(self._score(item, output.output, **extras)))

    def _result(self, returned: Any) -> Any:
        if not hasattr(returned, "__await__"):
            return returned
        if self._loop is None:
            import asyncio

            self._loop = asyncio.new_event_loop()
        return self._loop.run_until_complete(returned)


def printable(text: str) -> str:
    """A lone surrogate in an error's text must not become a second error."""
    return text.encode(errors="backslashreplace").decode()[:2000]
