"""From stored outputs and a dataset to scores. Items join by id and input, never by position."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec

import msgspec
from msgspec.structs import replace

from evh import findings
from evh.errors import EvhError, JudgeRequiredError, missing_extra
from evh.identity.scorers import ScorerSource
from evh.phrases import command, counted
from evh.progress import SILENT, Progress
from evh.project.datasets import Dataset
from evh.project.goals import Goal
from evh.project.project import Project
from evh.records.rows import Gap, OutputHead, OutputRow, ScoreRow
from evh.records.runs import Run, Scored
from evh.records.text import without_messages
from evh.redaction.redactor import Redactor
from evh.scoring.batch import Batch, Failure, gap_row
from evh.scoring.executors import Executor
from evh.scoring.questions import Question
from evh.scoring.replies import Fetcher, Replies, RunReplies
from evh.scoring.reply_check import ReplyCheck
from evh.scoring.scores import Collector, Scores
from evh.store.entry import Entry

_INPUT_CHANGED = Gap("rehydration_error", "the item's input has changed since the run")
_heads = msgspec.json.Decoder(OutputHead)
_outputs = msgspec.json.Decoder(OutputRow)
_rows = msgspec.json.Decoder(ScoreRow)
_Rows = dict[tuple[str, str], bytes]
"""Lines of a blob, by item and input digest."""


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
    fetcher: Fetcher | None = None
    """Asks for the replies that are not stored. Without one, scoring spends nothing."""

    @cached_property
    def replies(self) -> Replies:
        return Replies(self.project.store, self.goal.name, self.project.redactor(self.goal).text)

    @cached_property
    def reply_check(self) -> ReplyCheck:
        return ReplyCheck(self.goal.name)

    def score(
        self,
        source: ScorerSource,
        dataset: Dataset,
        arm: str,
        outputs: Iterable[bytes],
        count: int,
        read: Entry[Scored] | None = None,
    ) -> Scores:
        """`outputs` are the run's blobs, so the scorer sees each output as it is stored.

        `read` is the record that the run is now read from, whose replies go before others.
        """
        if not source.reads_messages:
            outputs = map(without_messages, outputs)
        for extra, package in source.extras.items():
            if find_spec(package) is None:
                raise missing_extra(extra, source.name)
        baseline = self._baseline_rows(source.grading.baseline)
        if not source.grading.asks_models:
            return self._checked_for_skips(
                self._score_once(source, _Join(dataset, None, baseline), arm, outputs, count)[0]
            )
        outputs = list(outputs)
        run_replies = RunReplies(self.replies, read, self.fetcher, self.reply_check)
        while True:
            scores, asked = self._score_once(
                source, _Join(dataset, run_replies, baseline), arm, outputs, count
            )
            if not run_replies.fill(source, asked):
                break
        scores.blobs["replies"] = run_replies.blobs(asked)
        return self._checked_for_skips(scores._replace(lacking=run_replies.lacking(asked)))

    def unevaluated(self, dataset: Dataset, outputs: Iterable[bytes], gap: Gap) -> Scores:
        """Scores for outputs that are stored with no scorer, or with one that would not load."""
        rows = [gap_row(row, gap) for blob in outputs for row in _outputs.decode_lines(blob)]
        collector = self.collector().take([rows])
        return collector.scores(None, dataset.reference(dataset.positions[row.id] for row in rows))

    def collector(self) -> Collector:
        return Collector(self.project.redactor(self.goal), str(self.project.root))

    def _baseline_rows(self, run_id: str | None) -> _Rows | None:
        run = self.project.store.ledger(self.goal.name).get(run_id, Run) if run_id else None
        if run is None:
            return None
        if run.has_expired:
            message = f"the scorer needs the baseline {run.record.arm}, whose text is erased"
            promote = command("promote", "--goal", self.goal.name, "--arm", "ARM")
            raise EvhError(findings.TEXT_ERASED, message, f"take a later run: {promote}")
        return {
            (row.id, row.input_digest): line
            for blob in run.blobs("outputs", messages=False)
            for line, row in zip(blob.splitlines(), _outputs.decode_lines(blob), strict=True)
            if row.output is not msgspec.UNSET and not row.error
        }

    def _score_once(
        self, source: ScorerSource, join: "_Join", arm: str, outputs: Iterable[bytes], count: int
    ) -> tuple[Scores, list[Question]]:
        self.progress.begin(f"scoring {arm}", count)
        # Small runs are cut finely too: an item may take a heavy scorer minutes.
        size, explains = max(1, min(count // 16, 2000)), self.project.store.format > 1
        batches = (
            replace(batch, explains=explains)
            for batch in join.batches(outputs, size, self.keep_going)
        )
        asked: list[Question] = []

        def scored() -> Iterator[list[ScoreRow]]:
            for answer in self.executor.map(source, batches):
                if answer.failure:
                    raise _failed(source, arm, answer.failure, self.project.redactor(self.goal))
                rows = _rows.decode_lines(answer.rows)
                asked.extend(answer.asked)
                self.progress.advance(len(rows))
                yield rows

        collector = self.collector().take(scored())
        reference = join.dataset.reference(join.joined)
        return collector.scores(source.describe(), reference, join.left_out), asked

    def _checked_for_skips(self, scores: Scores) -> Scores:
        skipped = scores.summary.flags.get("judge_skipped")
        if not (skipped and self.goal.judge_required):
            return scores
        rows = (row for blob in scores.blobs["scores"] for row in _rows.decode_lines(blob))
        facts = next(
            row.diagnostics
            for row in rows
            if row.diagnostics and "judge_skipped" in row.diagnostics
        )
        reason = (
            f"the goal sets judge_required, and the judge skipped {counted(skipped, 'item')} "
            f"({facts['judge_skip_code']}: {facts['judge_skip_reason']})"
        )
        return scores._replace(evaluation_error=Gap(findings.JUDGE_REQUIRED_UNMET, reason))


def judge_required_error(goal: Goal, arm: str, scores: Scores) -> JudgeRequiredError | None:
    cause = scores.evaluation_error
    if cause is None or cause.code != findings.JUDGE_REQUIRED_UNMET:
        return None
    fix = f"fix that, then: {command('judge', '--goal', goal.name)}"
    return JudgeRequiredError(findings.JUDGE_REQUIRED_UNMET, f"{arm}: {cause.reason}", fix)


class _Join:
    """Pairs outputs with the dataset's items, and cuts them into batches."""

    def __init__(
        self, dataset: Dataset, run_replies: RunReplies | None, baseline: _Rows | None
    ) -> None:
        self._baseline = baseline
        self.dataset = dataset
        self._run_replies = run_replies
        self.joined = array("Q")
        self.left_out = 0

    def batches(self, outputs: Iterable[bytes], size: int, keep_going: bool) -> Iterator[Batch]:
        for blob in outputs:
            lines = blob.splitlines()
            for start in range(0, len(lines), size):
                yield self._batch(lines[start : start + size], keep_going)

    def _batch(self, lines: list[bytes], keep_going: bool) -> Batch:
        dataset, outputs, settled = self.dataset, b"\n".join(lines), {}
        heads = _heads.decode_lines(outputs)
        ids = [head.id for head in heads]
        positions = joined = dataset.join_all(ids, [head.input_digest for head in heads])
        if positions is None or joined is None:
            outputs = b"\n".join(
                line for line, item in zip(lines, ids, strict=True) if item in dataset
            )
            kept = [head for head in heads if head.id in dataset]
            settled = {
                h.id: _INPUT_CHANGED for h in kept if dataset.join(h.id, h.input_digest) is None
            }
            positions = [dataset.positions[head.id] for head in kept]
            joined = [dataset.positions[head.id] for head in kept if head.id not in settled]
        self.joined.extend(joined)
        self.left_out += len(heads) - len(positions)
        replies = self._run_replies.for_items(ids) if self._run_replies else {}
        batch = Batch(dataset.spool.lines(positions), outputs, settled, keep_going, replies)
        if self._baseline is not None:
            theirs = (self._baseline.get((head.id, head.input_digest)) for head in heads)
            batch.baselines = b"\n".join(filter(None, theirs))
        return batch


def _failed(source: ScorerSource, arm: str, failure: Failure, redactor: Redactor) -> ScorerError:
    reason, traceback = map(redactor.text, (failure.reason, failure.traceback))
    if failure.item is None:
        message = f"the scorer {source.name} could not be loaded: {reason}"
        return ScorerError(findings.SCORER_FAILED, message, f"edit {source.name}", traceback)
    return ScorerError(
        findings.SCORER_FAILED,
        f"the scorer {source.name} failed on item {failure.item} of {arm}: {reason}",
        f"edit {source.name}, or add --keep-going to record such items as gaps",
        traceback,
    )
