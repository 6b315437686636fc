"""Score rows, gathered into the blobs and the summary that a record holds."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec

from evh.records.codec import split_blobs
from evh.records.rows import FLAGS, Classes, Gap, ScoreRow
from evh.records.runs import BlobKind, Reference, Scorer, Summary, Tally
from evh.redaction.redactor import Redactor
from evh.scoring.batch import EVALUATION_ERROR
from evh.scoring.questions import Question

_encode = msgspec.json.Encoder(order="deterministic").encode_lines


class Scores(NamedTuple):
    scorer: Scorer | None
    reference: Reference
    summary: Summary
    evaluation_error: Gap | None
    blobs: dict[BlobKind, list[bytes]]
    lacking: Sequence[Question] = ()
    """What a judge or an embedding model has yet to answer."""


class Collector:
    """Redacts and encodes score rows, and counts what the summary holds."""

    def __init__(self, redactor: Redactor, root: str) -> None:
        self._redactor = redactor
        self._root = root
        self._items = 0
        self._whole_gaps = 0
        self._values: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._unscored: Counter[str] = Counter()
        self._codes: Counter[str] = Counter()
        self._flags: Counter[str] = Counter()
        self._first_error: Gap | None = None
        self._blobs: list[bytes] = []
        self._clean_reason = lru_cache(maxsize=1024)(self._clean)

    def take(self, batches: Iterable[list[ScoreRow]]) -> "Collector":
        self._blobs = split_blobs(self._lines(batches))
        return self

    def scores(self, scorer: Scorer | None, reference: Reference, left_out: int = 0) -> Scores:
        measures = {
            name: Tally(
                mean=_mean(values),
                n=len(values),
                unscored=self._unscored[name] + self._whole_gaps,
            )
            for name in {**self._values, **self._unscored}
            for values in [self._values[name]]
        }
        summary = Summary(
            items=self._items,
            measures=measures,
            gaps=dict(self._codes),
            flags=dict(self._flags),
            left_out=left_out,
        )
        return Scores(scorer, reference, summary, self._first_error, {"scores": self._blobs})

    def _lines(self, batches: Iterable[list[ScoreRow]]) -> Iterator[bytes]:
        values = self._values
        for rows in batches:
            self._items += len(rows)
            for row in rows:
                for name, value in row.measures.items():
                    if isinstance(value, Classes):
                        clean = Classes(self._clean(value.predicted), self._clean(value.actual))
                        row.measures[name] = clean
                        values[name].append(value.predicted == value.actual)
                    else:
                        values[name].append(value)
                if row.why:
                    row.why = {name: self._clean_reason(why) for name, why in row.why.items()}
                if row.gap or row.gaps or row.diagnostics:
                    self._count_problems(row)
            yield _encode(rows)

    def _count_problems(self, row: ScoreRow) -> None:
        if row.gap:
            row.gap = Gap(row.gap.code, self._clean(row.gap.reason))
            self._whole_gaps += 1
        if row.gaps:
            row.gaps = {name: Gap(g.code, self._clean(g.reason)) for name, g in row.gaps.items()}
            self._unscored.update(row.gaps.keys())
        if row.diagnostics:
            row.diagnostics = {
                name: self._clean(fact) if isinstance(fact, str) else fact
                for name, fact in row.diagnostics.items()
            }
            self._flags.update(filter(row.diagnostics.get, FLAGS))
        gaps = row.every_gap
        self._codes.update({gap.code for gap in gaps})
        for gap in gaps:
            if gap.code == EVALUATION_ERROR and self._first_error is None:
                self._first_error = Gap(gap.code, f"item {row.id}: {gap.reason}")

    def _clean(self, text: str) -> str:
        """A record holds no secret, and not the checkout's place."""
        return self._redactor.text(text.replace(self._root, "."))


def _mean(values: "array[float]") -> float | None:
    return math.fsum(values) / len(values) if values else None
