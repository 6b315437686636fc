"""A reply as headings, lines and tables, which the terminal and Markdown each lay out."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

Tone = Literal["plain", "strong", "good", "bad", "faint"]


class Heading(NamedTuple):
    text: str


class Line(NamedTuple):
    text: str
    tone: Tone
    bullet: bool


class Quote(NamedTuple):
    """Text whose line breaks matter, such as an output."""

    label: str
    text: str


class Row(NamedTuple):
    cells: Sequence[str]
    tone: Tone = "plain"


class TextTable(NamedTuple):
    header: Sequence[str]
    """A column whose name begins with `>` holds numbers, and is set flush right."""
    rows: Sequence[Row]


Block = Heading | Line | Quote | TextTable


class Doc:
    """All text in a Doc is plain: each layout escapes it, so users' text stays text."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []

    def heading(self, text: str) -> "Doc":
        self.blocks.append(Heading(text))
        return self

    def line(self, text: str, tone: Tone = "plain") -> "Doc":
        self.blocks.append(Line(text, tone, bullet=False))
        return self

    def bullets(self, texts: Iterable[str], tone: Tone = "plain") -> "Doc":
        self.blocks += (Line(text, tone, bullet=True) for text in texts)
        return self

    def quote(self, label: str, text: str) -> "Doc":
        self.blocks.append(Quote(label, text))
        return self

    def table(self, header: Sequence[str], rows: Iterable[Row]) -> "Doc":
        """Columns that are empty throughout are dropped."""
        every = list(rows)
        kept = [n for n in range(len(header)) if any(row.cells[n] for row in every)]
        if kept:
            narrowed = [Row([row.cells[n] for n in kept], row.tone) for row in every]
            self.blocks.append(TextTable([header[n] for n in kept], narrowed))
        return self
