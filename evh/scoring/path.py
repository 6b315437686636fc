"""From stored outputs and a dataset to scores. Items join by id and input, never by position."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec

from evh.errors import EvhError
from evh.progress import SILENT, Progress
from evh.project.datasets import Dataset
from evh.project.goals import Goal
from evh.project.project import Project
from evh.project.scorers import ScorerSource
from evh.records.rows import Gap, OutputHead, OutputRow, ScoreRow
from evh.scoring.batch import Batch, Failure, gap_row
from evh.scoring.executors import Executor
from evh.scoring.scores import Collector, Scores

_INPUT_CHANGED = Gap("rehydration_error", "the item's input has changed since the run")
_heads = msgspec.json.Decoder(OutputHead)
_outputs = msgspec.json.Decoder(OutputRow)
_rows = msgspec.json.Decoder(ScoreRow)


class ScorerError(EvhError):
    """The scorer raised, hung or died, or could not be loaded."""


@dataclass
class Scoring:
    """What stays the same while one command scores a goal's runs."""

    project: Project
    goal: Goal
    executor: Executor
    keep_going: bool = False
    """Record an item that the scorer fails on as a gap, in place of stopping."""
    progress: Progress = SILENT

    def score(
        self, source: ScorerSource, dataset: Dataset, arm: str, outputs: Iterable[bytes], count: int
    ) -> Scores:
        """`outputs` are the run's blobs, so the scorer sees each output as it is stored."""
        self.progress.begin(f"scoring {arm}", count)
        join = _Join(dataset)
        # Small runs are cut finely too: an item may take a heavy scorer minutes.
        batches = join.batches(outputs, max(1, min(count // 16, 2000)), self.keep_going)

        def scored() -> Iterator[list[ScoreRow]]:
            for answer in self.executor.map(source, batches):
                if answer.failure:
                    raise _failed(source, arm, answer.failure)
                rows = _rows.decode_lines(answer.rows)
                self.progress.advance(len(rows))
                yield rows

        collector = self.collector().take(scored())
        return collector.scores(source.describe(), dataset.reference(join.joined), join.left_out)

    def unevaluated(self, dataset: Dataset, outputs: Iterable[bytes], gap: Gap) -> Scores:
        """Scores for outputs that are stored with no scorer, or with one that would not load."""
        rows = [row for blob in outputs for row in _outputs.decode_lines(blob)]
        collector = self.collector().take([[gap_row(row, gap) for row in rows]])
        return collector.scores(None, dataset.reference(dataset.positions[row.id] for row in rows))

    def collector(self) -> Collector:
        return Collector(self.project.redactor(self.goal), str(self.project.root))


class _Join:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self.joined = array("Q")
        self.left_out = 0

    def batches(self, outputs: Iterable[bytes], size: int, keep_going: bool) -> Iterator[Batch]:
        for blob in outputs:
            lines = blob.splitlines()
            for start in range(0, len(lines), size):
                yield self._batch(lines[start : start + size], keep_going)

    def _batch(self, lines: list[bytes], keep_going: bool) -> Batch:
        dataset, kept, positions, settled = self._dataset, [], [], {}
        for line in lines:
            head = _heads.decode(line)
            position = dataset.join(head.id, head.input_digest)
            if position is not None:
                self.joined.append(position)
            elif head.id in dataset:
                position, settled[head.id] = dataset.positions[head.id], _INPUT_CHANGED
            else:
                self.left_out += 1
                continue
            kept.append(line)
            positions.append(position)
        return Batch(dataset.encoded(positions), b"\n".join(kept), settled, keep_going)


def _failed(source: ScorerSource, arm: str, failure: Failure) -> ScorerError:
    if failure.item is None:
        message = f"the scorer {source.name} could not be loaded: {failure.reason}"
        return ScorerError("scorer-failed", message, f"edit {source.name}", failure.traceback)
    return ScorerError(
        "scorer-failed",
        f"the scorer {source.name} failed on item {failure.item} of {arm}: {failure.reason}",
        f"edit {source.name}, or add --keep-going to record such items as gaps",
        failure.traceback,
    )
