"""A Doc as HTML for a notebook's cell, and the Python API's results drawn that way."""

from collections.abc import Callable, Iterator
from html import escape
from itertools import groupby
from typing import Any

from evh.phrases import one_line
from evh.render.doc import Block, Doc, Heading, Line, Quote, Row, TextTable, Tone
from evh.render.terminal import terminal

# Jupyter would typeset what stands between two dollar signs.
_NO_MATH = "tex2jax_ignore mathjax_ignore"
_STYLES: dict[Tone, str] = {
    "plain": "",
    "strong": "font-weight:bold",
    "good": "font-weight:bold",
    "bad": "font-weight:bold;color:#d1242f",
    "faint": "opacity:.7",
}


def show_as(kind: type, draw: Callable[[Any], Doc]) -> None:
    """Have a type of result draw itself, with its notes, in a notebook and under `print`.

    The types lie in layers that know nothing of drawing, so they get these methods here.
    """

    def drawn(result: Any) -> Doc:
        notes = dict.fromkeys(result.notes)
        return draw(result).bullets(f"[{n.code}] {n.message} (fix: {n.fix})" for n in notes)

    methods = {
        "_repr_html_": lambda result: html(drawn(result)),
        "_repr_pretty_": lambda result, printer, cycle: printer.text(str(result)),
        "__str__": lambda result: terminal(drawn(result), None, colour=False).rstrip(),
    }
    for name, method in methods.items():
        setattr(kind, name, method)


def html(doc: Doc) -> str:
    parts = []
    for is_list, blocks in groupby(doc.blocks, lambda each: isinstance(each, Line) and each.bullet):
        drawn = "".join(map(_block, blocks))
        parts.append(f"<ul>{drawn}</ul>" if is_list else drawn)
    return f'<div class="{_NO_MATH}">{"".join(parts)}</div>'


def _block(block: Block) -> str:
    match block:
        case Heading(text):
            return _element("h4", text)
        case Line(text, tone, bullet):
            return _element("li" if bullet else "p", text, _STYLES[tone])
        case Quote(label, text):
            return f"{_element('p', label)}<pre>{escape(text)}</pre>"
        case TextTable(header, rows):
            names = Row([name.removeprefix(">") for name in header])
            body = "".join(f"<tr>{''.join(_cells('td', row, block))}</tr>" for row in rows)
            head = "".join(_cells("th", names, block))
            return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _cells(tag: str, row: Row, table: TextTable) -> Iterator[str]:
    for name, cell in zip(table.header, row.cells, strict=True):
        side = "right" if name.startswith(">") else "left"
        yield _element(tag, cell, f"text-align:{side};{_STYLES[row.tone]}")


def _element(tag: str, text: str, style: str = "") -> str:
    styled = f' style="{style}"' if style else ""
    return f"<{tag}{styled}>{escape(one_line(text))}</{tag}>"
