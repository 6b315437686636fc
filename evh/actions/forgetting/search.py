"""Looking for erased text in files that evh does not manage, however they escape it.

Both sides are brought down to their words, so JSON, CSV, HTML and Markdown all read alike.
"""

import gzip
import html
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from evh.errors import EvhError
from evh.records.erasures import ERASED_TEXT
from evh.tables import read_table

MOST_PHRASES = 200
_SHORTEST_INPUT, _SHORTEST_OTHER, _MOST_WORDS, _OPENING_WORDS = 8, 20, 300, 10
_SHORTEST_START = 24
_CHUNK_BYTES, _OVERLAP_BYTES = 16 << 20, 1 << 16
_ESCAPES = re.compile(rb"(?:\\+u[0-9a-fA-F]{4})+|\\+[nrt]|&#?\w{2,8};")
_ONLY_WORDS = bytes(b if b > 127 or chr(b).isalnum() else 32 for b in range(256))
_NOT_OURS = (".git", "node_modules", "__pycache__")


class Phrase(NamedTuple):
    """A piece of erased text, long enough that it would not turn up by chance."""

    words: bytes
    clue: bytes
    """Its longest word of ASCII, which no escape changes, and which is quick to look for."""
    whole_input: bytes | None
    """For a text in an item's input, its JSON."""


class Phrases:
    """What to look for. It is never printed or written."""

    def __init__(self) -> None:
        self._inputs: dict[Phrase, None] = {}
        self._others: dict[Phrase, None] = {}
        self._shared: set[Phrase] = set()

    @property
    def has_inputs(self) -> bool:
        return bool(self._inputs)

    def add_input(self, value: Any) -> None:
        for text in _texts(value):
            if len(self._inputs) < MOST_PHRASES:
                phrase = _phrase(text, _MOST_WORDS, msgspec.json.encode(text))
                if len(phrase.words.strip()) >= _SHORTEST_INPUT:
                    self._inputs[phrase] = None
                # A data frame, as a notebook keeps it, shows only the first characters of a cell.
                starts = (_phrase(text, count) for count in range(1, _OPENING_WORDS))
                if start := next((s for s in starts if len(s.words) >= _SHORTEST_START), None):
                    self._others[start] = None
        self.add(value)  # Pages and messages show only the opening of a long text.

    def add(self, value: Any) -> None:
        for text in _texts(value):
            if len(self._others) < MOST_PHRASES:
                phrase = _phrase(text, _OPENING_WORDS)
                is_code = len(phrase.clue) >= _SHORTEST_INPUT and not phrase.clue.isalpha()
                if is_code or len(phrase.words) >= _SHORTEST_OTHER:
                    self._others[phrase] = None

    def add_lost(self, before: bytes, after: bytes, *, as_input: bool) -> None:
        """What a blob of JSON Lines had, and its replacement lacks."""
        if len(self._inputs if as_input else self._others) >= MOST_PHRASES:
            return
        old, new = (dict.fromkeys(blob.splitlines()) for blob in (before, after))
        kept = {text for line in new if line not in old for text in _texts(_row_text(line))}
        lost = (text for line in old if line not in new for text in _texts(_row_text(line)))
        (self.add_input if as_input else self.add)([text for text in lost if text not in kept])

    def share_with(self, kept: bytes) -> None:
        """Text that other items have too, such as a system prompt or a refusal, is theirs."""
        self._shared.update(p for p in self._inputs if p.whole_input and p.whole_input in kept)
        self._shared.update(_found(self._others.keys() - self._shared, kept))

    def settle(self, *, by_item: bool) -> list[Phrase]:
        """Where other items have all of an item's input, it is still there, and must be named."""
        inputs = [each for each in self._inputs if each not in self._shared]
        if by_item and not inputs:
            inputs = sorted(self._inputs, key=lambda each: len(each.words))[-1:]
        return [*inputs, *(each for each in self._others if each not in self._shared)]


def holds(phrases: Iterable[Phrase], data: bytes) -> bool:
    return any(_found(phrases, data))


def file_holds(phrases: list[Phrase], file: Path) -> bool:
    return any(holds(phrases, data) for data in _contents(file))


def files_under(folder: Path) -> Iterator[Path]:
    """Installed packages and Git's own folder are left out."""
    for place, folders, names in os.walk(folder):
        is_environment = "pyvenv.cfg" in names or "conda-meta" in folders
        folders[:] = [] if is_environment else sorted(set(folders).difference(_NOT_OURS))
        yield from filter(Path.is_file, (Path(place, name) for name in sorted(names)))


def _found(phrases: Iterable[Phrase], data: bytes) -> list[Phrase]:
    likely = [each for each in phrases if each.clue in data]
    words = b" %b " % b" ".join(_words(data)) if likely else b""
    return [each for each in likely if each.words in words]


def _phrase(text: str, most: int, whole_input: bytes | None = None) -> Phrase:
    words = _words(text.encode(errors="replace"))[:most]
    joined = b" ".join(words)
    # "order 1" is not in "order 12". Some scripts have no spaces, so only ASCII needs an edge.
    edges = (b" " * end.isascii() for end in (joined[:1], joined[-1:]))
    clue = max(filter(bytes.isascii, words), key=len, default=b"")
    return Phrase(joined.join(edges), clue, whole_input)


def _words(data: bytes) -> list[bytes]:
    for _ in range(2):  # A page may hold JSON, and JSON a page.
        data = _ESCAPES.sub(_unescaped, data)
    if not data.isascii():
        data = unicodedata.normalize("NFC", data.decode(errors="replace")).encode()
    return data.translate(_ONLY_WORDS).split()


def _unescaped(escape: re.Match[bytes]) -> bytes:
    if escape[0].startswith(b"&"):
        return html.unescape(escape[0].decode()).encode()
    units = b"".join(re.findall(rb"u(....)", escape[0]))
    return bytes.fromhex(units.decode()).decode("utf-16-be", "replace").encode() or b" "


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from [value] if value != ERASED_TEXT else ()
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


def _row_text(line: bytes) -> Any:
    row = msgspec.json.decode(line)
    return row["text"] if "digest" in row else row


def _contents(file: Path) -> Iterator[bytes]:
    """Its bytes, and what it holds packed. Workbooks and Inspect's logs are ZIP files."""
    with file.open("rb") as opened:
        yield from _chunks(opened)
        opened.seek(0)
        start = opened.read(4)
        opened.seek(0)
        with suppress(EvhError, OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
            if start.startswith(b"PK"):
                archive = zipfile.ZipFile(opened)
                for name in archive.namelist():
                    yield from _chunks(archive.open(name))
            elif start.startswith(b"\x1f\x8b"):
                yield from _chunks(gzip.GzipFile(fileobj=opened))
            elif start == b"PAR1":
                yield from (msgspec.json.encode(row) for _, row in read_table(".x.parquet", opened))


def _chunks(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    tail = b""
    while data := file.read(_CHUNK_BYTES):
        yield tail + data
        tail = data[-_OVERLAP_BYTES:]
