"""Comparing blobs of scores by their values, since two formats may spell equal scores apart."""

from collections.abc import Iterable

import msgspec

from evh.records.rows import ScoreRow

_rows = msgspec.json.Decoder(ScoreRow)


def same_scores(one: Iterable[bytes], other: Iterable[bytes]) -> bool:
    """Neither the order of the rows nor the cuts between blobs count."""
    one, other = list(one), list(other)
    return one == other or _by_item(one) == _by_item(other)


def count_changed(before: Iterable[bytes], after: Iterable[bytes], *, same_format: bool) -> int:
    """How many of the rows in `after` are new, or differ from their item's row in `before`."""
    if same_format:  # One format spells a row in one way, and lines are quicker to compare.
        known = {hash(line) for blob in before for line in blob.splitlines()}
        return sum(hash(line) not in known for blob in after for line in blob.splitlines())
    earlier = _by_item(before)
    return sum(earlier.get(item) != row for item, row in _by_item(after).items())


def _by_item(blobs: Iterable[bytes]) -> dict[str, ScoreRow]:
    return {row.id: row for blob in blobs for row in _rows.decode_lines(blob)}
