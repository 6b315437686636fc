"""What a suite's view has beyond a goal's: each part's value beside the score."""

from collections.abc import Iterator

from evh.analysis.numerals import Figure
from evh.analysis.view import ArmView, PartView, View
from evh.phrases import counted, listed
from evh.render import words
from evh.render.doc import Doc, Row

_MOST_COLUMNS = 10


def summary(view: View) -> str:
    return f"the {'weighted ' * _is_weighted(view)}mean of {counted(len(view.parts or ()), 'part')}"


def draw_parts(doc: Doc, view: View) -> None:
    """Arms by parts, or parts by arms where that takes fewer columns."""
    parts, arms = view.parts or [], view.arms
    titles = [title(view, part) for part in parts]
    cells = [[cell(arm, part) for part in parts] for arm in arms]
    corner, rows, columns = "arm", [arm.arm for arm in arms], titles
    if len(parts) > min(len(arms), _MOST_COLUMNS):
        corner, rows, columns = "part", columns, rows
        cells = [list(each) for each in zip(*cells, strict=True)]
    doc.table(
        [corner, *(f">{name}" for name in columns[:_MOST_COLUMNS])],
        (Row([name, *row[:_MOST_COLUMNS]]) for name, row in zip(rows, cells, strict=False)),
    )
    if more := len(columns[_MOST_COLUMNS:]):
        doc.line(f"--json and evh report have the other {counted(more, 'arm')}.", "faint")
    for sentence in how_parts_count(view):
        doc.line(sentence, "faint")


def title(view: View, part: PartView) -> str:
    """With its weight, where the weights differ."""
    return f"{part.goal} ({100 * part.weight:.3g}%)" if _is_weighted(view) else part.goal


def cell(arm: ArmView, part: PartView) -> Figure:
    value = (arm.parts or {}).get(part.goal)
    return words.with_warnings(value) if value else Figure(words.NONE, [])


def how_parts_count(view: View) -> Iterator[str]:
    parts = view.parts or []
    turned = [p for p in parts if p.axes[0].better != view.axes[0].better]
    if shares := [part.goal for part in turned if not part.scale]:
        yield f"Lower is better in {listed(shares)}, so 1 less the value counts."
    for part in parts:
        if part.scale:
            worst, best = part.scale[::-1] if part in turned else part.scale
            yield f"In {part.goal}, {worst:g} counts as 0 and {best:g} as 1."


def limits(view: View) -> list[tuple[str, str]]:
    """Each limit's place and words. One that several parts have alike is given once."""
    where: dict[tuple[str, str], list[str]] = {}
    for part in view.parts or ():
        for axis in (axis for axis in part.axes if axis.limit_words):
            where.setdefault((words.axis_name(axis), axis.limit_words or ""), []).append(part.goal)
    return [(f"{name} in {listed(parts)}", said) for (name, said), parts in where.items()]


def _is_weighted(view: View) -> bool:
    return len({part.weight for part in view.parts or ()}) > 1
