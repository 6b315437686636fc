"""Which version of a system made each stored output, and whether a tree still has that version.

A record's `instrument` holds what can be read from the goal file and the adapter's source. What
shows only while an arm runs is in the output rows, as origins.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from evh.errors import EvhError
from evh.records.ids import hash_value
from evh.records.rows import Origin, OutputRow
from evh.records.runs import Run
from evh.store.entry import Entry
from evh.store.tree import Tree
from evh.usercode import syntax
from evh.usercode.code import file_digest

EDITED = "edited"
"""In place of a digest: the file changed while it was in use, so no version of it is the one."""
_DIGITS = 16


class TracedRow(NamedTuple):
    """An output with the version of the system that made it."""

    row: OutputRow
    origin: Origin


class _FirstRow(Struct):
    origins: tuple[Origin, ...] = ()


def source_digest(path: str, data: bytes) -> str:
    """`BYTES`, or for Python `BYTES:SYNTAX`: only a file whose bytes changed has to be parsed."""
    of_bytes = file_digest(data)[:_DIGITS]
    if path.endswith(".py"):
        with suppress(EvhError):
            return f"{of_bytes}:{syntax.syntax_digest(syntax.parse(data, path))[:_DIGITS]}"
    return of_bytes


def same_source(one: str, other: str) -> bool:
    """Whether two digests are of files that differ at most in comments and layout."""
    return one.rpartition(":")[2] == other.rpartition(":")[2]


class SourceFiles:
    """Compares the files that origins name with those of a tree."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._matches: dict[tuple[str, str], bool] = {}

    def changed(self, digests: Mapping[str, str] | None) -> list[str]:
        files = (digests or {}).items()
        for file in files - self._matches.keys():
            self._matches[file] = self._has(*file)
        return [file[0] for file in files if not self._matches[file]]

    def _has(self, path: str, stored: str) -> bool:
        if not self._tree.is_file(path):
            return False
        data = self._tree.read(path)
        is_untouched = stored.startswith(file_digest(data)[:_DIGITS])
        return is_untouched or same_source(stored, source_digest(path, data))


def origins_of(run: Entry[Run]) -> tuple[Origin, ...]:
    """More than one is a blend. Only the run's first row is decoded."""
    instrument = run.record.instrument
    if instrument.kind not in ("http", "import"):
        blob = next(run.heads("outputs"), b"")
        for row in run.decode(blob[: blob.find(b"\n") + 1], _FirstRow):
            if row.origins:
                return row.origins
    return (Origin(instrument.code),)


def traced_rows(run: Entry[Run]) -> Iterator[TracedRow]:
    origins = dict(enumerate(origins_of(run)))
    for row in run.rows("outputs", OutputRow):
        yield TracedRow(row, origins.get(row.origin) or Origin(EDITED))


def with_origins(
    traced: Sequence[TracedRow], is_current: Callable[[Origin], bool]
) -> tuple[list[OutputRow], str | None]:
    """The rows as they are stored, and the code id for their record.

    The id of a blend is that of no code, so a reader that knows only the record finds it stale.
    """
    origins: list[Origin] = []
    numbers: dict[int, int] = {}  # By identity: many rows share one origin, which has no hash.
    for row, origin in traced:
        if not row.uncalled and id(origin) not in numbers:
            numbers[id(origin)] = _file_under(origins, origin, is_current)
    rows = [
        replace(row, origin=0 if row.uncalled else numbers[id(origin)], origins=())
        for row, origin in traced
    ]
    if any(o.code or o.files or o.endpoint or o.written or o.conversations for o in origins):
        rows[0].origins = tuple(origins)
    codes = list(dict.fromkeys(origin.code for origin in origins or [traced[0].origin]))
    return rows, codes[0] if len(codes) == 1 else hash_value(codes)


def _file_under(origins: list[Origin], new: Origin, is_current: Callable[[Origin], bool]) -> int:
    """Add an origin to the list, as part of one that it agrees with if there is any."""
    for number, known in enumerate(origins):
        if is_current(known) == is_current(new) and (both := _merged(known, new, is_current(new))):
            origins[number] = both
            return number
    origins.append(new)
    return len(origins) - 1


def _merged(one: Origin, other: Origin, are_current: bool) -> Origin | None:
    """Current outputs whose files were not recorded are taken to rest on those of the others."""
    if one == other:
        return one
    if one.code != other.code or (None in (one.files, other.files) and not are_current):
        return None
    first, second = one.files or {}, other.files or {}
    if not all(same_source(first[path], second[path]) for path in first.keys() & second.keys()):
        return None
    opened = {p: it if one.opened.get(p, it) == it else EDITED for p, it in other.opened.items()}
    files = dict(sorted((first | second).items()))
    written = tuple(sorted({*one.written, *other.written}))
    endpoint, conversations = (
        one.endpoint or other.endpoint,
        one.conversations or other.conversations,
    )
    return Origin(one.code, files, endpoint, one.opened | opened, written, conversations)
