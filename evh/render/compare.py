"""Two arms, item by item."""

from evh.analysis.compare import Comparison, MeasureComparison
from evh.phrases import counted, listed
from evh.render import words
from evh.render.doc import Doc, Row


def draw_comparison(reply: Comparison) -> Doc:
    doc = Doc().heading(f"{reply.goal}: A = {reply.a}, B = {reply.b}")
    header = ["measure", ">A", ">B", ">A - B", ">95% interval", ">n", ">p"]
    doc.table(header, map(_compared, reply.measures))
    deciding = reply.measures[0]
    test = deciding.test
    a_ahead = ((test.difference or 0) > 0) == (deciding.better == "higher")
    if test.n == 0:
        verdict = f"The two share no item that is scored on {reply.decides}."
    elif test.p < 0.05:
        verdict = (
            f"{reply.a if a_ahead else reply.b} is better on {reply.decides} "
            f"({words.p_is(test.p)})."
        )
    else:
        verdict = (
            f"The paired test does not separate them on {reply.decides} ({words.p_is(test.p)})."
        )
    doc.line(verdict, "strong")
    for name, ids in ((reply.a, reply.a_better), (reply.b, reply.b_better)):
        doc.bullets(
            [f"{name} wins {counted(len(ids), 'item')}" + (f": {listed(ids, 3)}" if ids else "")]
        )
    if reply.provisional:
        doc.line(
            f"This is provisional: {listed({note.code: None for note in reply.notes})}.", "bad"
        )
    return doc


def _compared(each: MeasureComparison) -> Row:
    size = words.size_of([each.a.value, each.b.value])
    return Row(
        [
            each.measure if each.aggregate == "mean" else f"{each.measure} {each.aggregate}",
            words.with_gaps(each.a, size),
            words.with_gaps(each.b, size),
            words.signed(each.test.difference, size),
            words.interval(each.test.ci, of_difference=True, beside=size),
            str(each.test.n),
            words.p_value(each.test.p),
        ]
    )
