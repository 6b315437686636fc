"""Comparing blobs of scores by their values. Neither spelling nor text, such as reasons, counts."""

from collections.abc import Container, Iterable, Iterator
from itertools import chain
from operator import not_

import msgspec

from evh.records.text import StoredScore, may_have_reasons, values_of

_rows = msgspec.json.Decoder(StoredScore)


def same_scores(one: Iterable[bytes], other: Iterable[bytes]) -> bool:
    """Neither the order of the rows nor the cuts between blobs count."""
    one, other = list(one), list(other)
    return one == other or _by_item(one) == _by_item(other)


def count_changed(before: Iterable[bytes], after: Iterable[bytes]) -> int:
    """How many of the rows in `after` are new, or differ from their item's row in `before`."""
    before, after = list(before), list(after)
    if not any(map(may_have_reasons, (*before, *after))):
        # evh spells such a row in one way, and lines are quicker to compare.
        known = set(_line_hashes(before))
        return sum(map(not_, map(known.__contains__, _line_hashes(after))))
    earlier = _by_item(before)
    return sum(earlier.get(item) != row for item, row in _by_item(after).items())


def without_items(blobs: Iterable[bytes], items: Container[str]) -> list[bytes]:
    if not items:
        return list(blobs)
    lines = chain.from_iterable(blob.splitlines(keepends=True) for blob in blobs)
    return [b"".join(line for line in lines if _rows.decode(line).id not in items)]


def _line_hashes(blobs: Iterable[bytes]) -> Iterator[int]:
    return map(hash, chain.from_iterable(map(bytes.splitlines, blobs)))


def _by_item(blobs: Iterable[bytes]) -> dict[str, StoredScore]:
    return {row.id: values_of(row) for blob in blobs for row in _rows.decode_lines(blob)}
