"""A Doc as lines for a terminal or a pipe. Names are never cut short, so they can be copied."""

import re
from collections.abc import Iterator, Sequence

from evh.analysis.numerals import Figure
from evh.phrases import one_line
from evh.render.doc import Block, Doc, Heading, Line, Quote, TextTable, Tone

_STYLES: dict[Tone, str] = {"strong": "1", "good": "32", "bad": "31", "faint": "2"}
_GUTTER = "  "
_PROSE_WIDTH = 100
_LEAST_NAME_WIDTH = 14
_WORD = re.compile(r" *(?:\(p [=<] )?[^ ]+")  # A p-value stays in one piece.


def terminal(doc: Doc, width: int | None, colour: bool) -> str:
    """With no width, as in a pipe, each row of a table stays on one line."""
    lines: list[str] = []
    previous: Block | None = None
    for block in doc.blocks:
        if previous and (isinstance(block, Heading | TextTable) or isinstance(previous, TextTable)):
            lines.append("")
        for text, tone in _lines(block, width):
            styled = colour and tone in _STYLES
            lines.append(f"\x1b[{_STYLES[tone]}m{text}\x1b[0m" if styled else text)
        previous = block
    return "".join(f"{line}\n" for line in lines)


def _lines(block: Block, width: int | None) -> Iterator[tuple[str, Tone]]:
    prose = min(width or 80, _PROSE_WIDTH)
    match block:
        case Heading(text):
            yield from ((line, "strong") for line in _wrapped(text, prose, "", ""))
        case Line(text, tone, bullet):
            indents = ("  - ", "    ") if bullet else ("", "")
            yield from ((line, tone) for line in _wrapped(text, prose, *indents))
        case Quote(label, text):
            first = f"{one_line(label)}: ".ljust(10) if label else ""
            for number, part in enumerate(text.expandtabs(4).splitlines() or [""]):
                lead = first if number == 0 else " " * min(len(first), 10)
                fitted = _wrapped(part, prose, lead, " " * 10) if label else [one_line(part)]
                yield from ((line, "plain") for line in fitted)
        case TextTable():
            yield from _table(block, width)


def _wrapped(text: str, width: int, first: str, later: str) -> list[str]:
    """Like textwrap, but a wide character counts as the two cells that it takes."""
    words = _WORD.findall(one_line(text)) or [""]
    lines = [first + words[0]]
    for word in words[1:]:
        if _cells(lines[-1] + word) <= width:
            lines[-1] += word
        else:
            lines.append(later + word.lstrip(" "))
    return [line.rstrip(" ") for line in lines]


def _table(table: TextTable, width: int | None) -> Iterator[tuple[str, Tone]]:
    header = [one_line(name.removeprefix(">")) for name in table.header]
    columns = zip(header, *(row.cells for row in table.rows), strict=True)
    rows = list(zip(*map(_numbers_aligned, columns), strict=True))
    tones: list[Tone] = ["faint", *(row.tone for row in table.rows)]
    widths = [max(map(_cells, column)) for column in zip(*rows, strict=True)]
    for part, kept in enumerate(_fitting(widths, width)):
        if part:
            yield "", "plain"
        # What did not fit is often about a few rows only, and the others need not come again.
        shown = [n for n, cells in enumerate(rows) if not part or any(cells[c] for c in kept)]
        rest = sum(widths[column] + len(_GUTTER) for column in kept)
        names = max(_cells(rows[n][0]) for n in shown)
        first = names if width is None else min(names, max(width - rest, 0))
        for cells, tone in ((rows[n], tones[n]) for n in shown):
            name = cells[0]
            if _cells(name) > first:  # A long name takes a line of its own.
                yield name, tone
                name = ""
            padded = (_padded(cells[n], widths[n], table.header[n][0] == ">") for n in kept)
            yield _GUTTER.join([_padded(name, first, False), *padded]).rstrip(), tone


def _numbers_aligned(column: Sequence[str]) -> list[str]:
    """Decimals and warnings are each padded to one width, so that the points stand in line."""
    parts = [
        (cell.number, cell.number.partition(".")[2], one_line(cell[len(cell.number) :]))
        if isinstance(cell, Figure)
        else (one_line(cell), None, "")
        for cell in column
    ]
    most_decimals = max(len(decimals or "") for _, decimals, _ in parts)
    longest_tail = max(len(tail) for *_, tail in parts)
    return [
        text + " " * (most_decimals - len(decimals) if decimals else 0) + tail.ljust(longest_tail)
        if text
        else ""
        for text, decimals, tail in parts
    ]


def _fitting(widths: Sequence[int], width: int | None) -> list[list[int]]:
    """The columns after the first, in as many tables as it takes for each to fit."""
    parts: list[list[int]] = [[]]
    used = start = min(widths[0], _LEAST_NAME_WIDTH)
    for column in range(1, len(widths)):
        needed = widths[column] + len(_GUTTER)
        if width and parts[-1] and used + needed > width:
            parts.append([])
            used = start
        parts[-1].append(column)
        used += needed
    return parts


def _padded(text: str, width: int, right: bool) -> str:
    room = " " * (width - _cells(text))
    return room + text if right else text + room


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
