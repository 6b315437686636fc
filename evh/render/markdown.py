"""A Doc as GitHub's Markdown, short enough for a pull-request comment."""

import re
from collections.abc import Iterator

from evh.phrases import one_line
from evh.render.doc import Block, Doc, Heading, Line, Quote, TextTable

LONGEST_COMMENT = 65_536
_LONGEST_TEXT = 600
_CUT = "\n\n*Cut short to fit a comment; `--json` has everything.*\n"

_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^(?:[-+=>]|\d+[.)](?= ))")
# GitHub links mentions, references, emoji and addresses after it has read the escapes, so only a
# character in between stops it.
_LINKED = re.compile(r"@(?=\w)|#(?=\d)|\bGH-(?=\d)|:(?=//|[\w+-]+:)|\bwww(?=\.)", re.IGNORECASE)


def markdown(doc: Doc) -> str:
    """Long tables and lists lose rows first, so that each goal's decision survives."""
    for most_rows in (1000, 100, 25, 5):
        text, room = "", LONGEST_COMMENT - _size(_CUT) - 1
        for part in _parts(doc.blocks, most_rows):
            if (room := room - _size(part)) < 0:
                break
            text += part
        else:
            return text.strip() + "\n"
    return text.strip() + _CUT


def escaped(text: str) -> str:
    text = one_line(text).strip()
    text = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."
    text = _LINKED.sub(lambda found: f"{found[0]}\u200b", text)
    text = _MARKUP.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", text)
    return text.replace("&", "&amp;").replace("<", "&lt;")


def _parts(blocks: list[Block], most_rows: int) -> Iterator[str]:
    bullets = 0
    for block in blocks:
        bullets = bullets + 1 if isinstance(block, Line) and block.bullet else 0
        match block:
            case Heading(text):
                yield f"\n### {escaped(text)}\n"
            case Line(text, _, True) if bullets <= most_rows + 1:
                shown = escaped(text) if bullets <= most_rows else "and more"
                yield ("\n" if bullets == 1 else "") + f"- {shown}\n"
            case Line(text, tone, False):
                stress = "**" if tone in ("strong", "bad") else ""
                yield f"\n{stress}{escaped(text)}{stress}\n"
            case Quote(label, text):
                lines = "\n".join(map(one_line, text[: 4 * _LONGEST_TEXT].splitlines()))
                fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", lines))])
                yield (f"\n{escaped(label)}:\n" if label else "") + f"\n{fence}\n{lines}\n{fence}\n"
            case TextTable():
                yield _table(block, most_rows)


def _table(table: TextTable, most_rows: int) -> str:
    lines = [
        [escaped(name.removeprefix(">")) for name in table.header],
        ["--:" if name.startswith(">") else ":--" for name in table.header],
        *([_cell(cell) for cell in row.cells] for row in table.rows[:most_rows]),
    ]
    more = len(table.rows) - most_rows
    text = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
    return f"\n{text}" + (f"\n*And {more:,} more rows.*\n" if more > 0 else "")


def _cell(text: str) -> str:
    """A cell starts no list, so a number's sign needs no escape."""
    return re.sub(r"^\\([-+])", r"\1", escaped(text))


def _size(text: str) -> int:
    return len(text.encode())  # Bytes are never fewer than characters, however those are counted.
