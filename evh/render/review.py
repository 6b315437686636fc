"""Draws what `evh review` prints: a sheet that was written, and the labels that were stored."""

from evh.actions.review.session import ReviewResult
from evh.actions.review.sheets import DrawnSheet
from evh.analysis.review.wrong_expected import WrongExpected
from evh.phrases import command, counted
from evh.records.ids import as_text
from evh.render.doc import Doc, Row

_MOST_PREFERENCES = 20


def draw_sheet(sheet: DrawnSheet) -> Doc:
    return (
        Doc()
        .line(f"Wrote {counted(sheet.rows, 'output')} of {sheet.goal} to {sheet.file}.", "strong")
        .line(f"For `{sheet.measure}`, fill in the column `label` with {sheet.answers}.")
        .line(f"Then: {command('review', '--from', sheet.file)}")
    )


def draw_reviewed(result: ReviewResult) -> Doc:
    doc = Doc().heading(f"{result.goal}: {counted(result.labels, 'label')}")
    if result.labels:
        doc.line(f"{result.random:,} drawn at random, {result.labels - result.random:,} picked.")
    if result.written:
        doc.line(f"Stored {result.stored:,} in:").bullets(result.written, "faint")
    else:
        doc.line("Nothing new to store.", "faint")
    most_judged = sorted(result.preferences, key=lambda each: -sum(each.wins, each.ties))
    doc.table(
        ["side by side", "arm", ">preferred", "other arm", ">preferred", ">ties"],
        (
            Row([p.measure, p.arms[0], str(p.wins[0]), p.arms[1], str(p.wins[1]), str(p.ties)])
            for p in most_judged[:_MOST_PREFERENCES]
        ),
    )
    return draw_wrong_expected(result.wrong_expected, doc)


def draw_wrong_expected(remarks: list[WrongExpected], doc: Doc) -> Doc:
    if remarks:
        doc.heading("Expected values to fix")
    return doc.bullets(
        f"{each.place}: item {each.id} expects {as_text(each.expected)[:60]!r}. "
        f"{each.who}: {each.note or 'this is wrong'}"
        for each in remarks
    )
