"""Content ids, and the canonical JSON that digests of values are taken from."""

import re
import struct
from collections.abc import Callable, Sequence
from itertools import chain, count
from typing import Annotated, Any

import msgspec
from blake3 import blake3

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,47}(?![\s\S])"

Id = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}(?![\s\S])")]
"""A whole BLAKE3 hash."""
Name = Annotated[str, msgspec.Meta(pattern=NAME_PATTERN)]
"""A goal's, dataset's or round's name. It is part of paths, so it cannot climb or grow long."""

_WHOLE_FLOAT = re.compile(rb"\.0(?![0-9])|[0-9]e")
_sorting = msgspec.json.Encoder(order="sorted")


def hash_bytes(data: bytes) -> str:
    return blake3(data).hexdigest()


def short(full_id: str) -> str:
    return full_id[:12]


def canonical(value: Any) -> bytes:
    """JSON in which equal values are equal bytes: keys are sorted, and 1.0 is 1."""
    return _sorting.encode(_whole_floats_as_ints(value))


def as_text(value: Any) -> str:
    """Text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def hash_value(value: Any) -> str:
    return hash_bytes(canonical(value))


def digest(value: Any) -> str:
    """16 hex digits: enough to see that one item's value changed, and short enough for a row."""
    return blake3(canonical(value)).hexdigest(8)


def digest_numbers(values: Sequence[Any]) -> tuple[int, ...]:
    """Many values' digests, as numbers. Most hold no whole float, and need no walk to find one."""
    encoded = list(map(_sorting.encode, values))
    if not all(type(value) is str for value in values) and _WHOLE_FLOAT.search(b",".join(encoded)):
        encoded = list(map(canonical, values))
    return struct.unpack(f">{len(values)}Q", b"".join([blake3(each).digest(8) for each in encoded]))


def is_name(text: str) -> bool:
    return re.match(NAME_PATTERN, text) is not None


def slug(text: str, most: int = 32) -> str:
    """Free text as part of a file name that every file system takes."""
    return re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-_")[:most].rstrip("-") or "x"


def free_name(stem: str, is_free: Callable[[str], bool]) -> str:
    """The first of stem, stem-2, stem-3 and so on."""
    return next(filter(is_free, chain([stem], (f"{stem}-{number}" for number in count(2)))))


def _whole_floats_as_ints(value: Any) -> Any:
    kind = type(value)
    if kind is str or value is None:
        return value
    if kind is float:
        return int(value) if value.is_integer() else value
    if kind is dict:
        return {key: _whole_floats_as_ints(inner) for key, inner in value.items()}
    if kind is list or kind is tuple:
        return [_whole_floats_as_ints(inner) for inner in value]
    return value
