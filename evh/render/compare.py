"""Two arms, item by item."""

from collections.abc import Iterator
from itertools import groupby

from evh import findings
from evh.analysis.compare import Comparison, Detection, MeasureComparison, SliceComparison
from evh.phrases import counted, listed
from evh.render import words
from evh.render.doc import Doc, Row
from evh.stats import ALPHA, DEFAULT_AGGREGATE

_COLUMNS = (">A", ">B", ">A - B", ">95% interval", ">n", ">p")


def draw_comparison(reply: Comparison) -> Doc:
    doc = Doc().heading(f"{reply.goal}: A = {reply.a}, B = {reply.b}")
    doc.table(["measure", *_COLUMNS], map(_compared, reply.measures))
    deciding = reply.measures[0]
    test = deciding.test
    a_ahead = ((test.difference or 0) > 0) == (deciding.better == "higher")
    if test.n == 0 and deciding.corrected:
        verdict = f"The two have too few labels to be compared on {reply.decides}."
    elif deciding.average_over and None in (deciding.a.value, deciding.b.value):
        lacking = reply.a if deciding.a.value is None else reply.b
        verdict = f"{lacking} has no score in some {deciding.average_over}, so neither is better."
    elif test.n == 0:
        verdict = f"The two share no item that is scored on {reply.decides}."
    elif test.p < ALPHA:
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
        wins = "wins, by the scorer," if deciding.corrected else "wins"
        doc.bullets(
            [f"{name} {wins} {counted(len(ids), 'item')}" + (f": {listed(ids, 3)}" if ids else "")]
        )
    if reply.detect:
        for sentence in _detection_sentences(reply.detect, deciding):
            doc.line(sentence)
    if reply.slices:
        _draw_slices(doc, reply)
    if causes := findings.having(findings.PROVISIONAL, reply.notes):
        doc.line(f"This is provisional: {listed({note.code: None for note in causes})}.", "bad")
    return doc


def _draw_slices(doc: Doc, reply: Comparison) -> None:
    deciding, shown = reply.measures[0], []

    def better_in(part: SliceComparison) -> str:
        if part.test.p_holm is None or part.test.p_holm >= ALPHA:
            return ""
        is_a = ((part.test.difference or 0) > 0) == (deciding.better == "higher")
        return "A" if is_a else "B"

    for field, group in groupby(reply.slices, lambda part: part.field):
        rows = []
        for part in group:
            name, better = "(none)" if part.value is None else part.value, better_in(part)
            cells = [name, *_side_by_side(part), words.p_value(part.test.p_holm), better]
            rows.append(Row(cells, "strong" if better else "plain"))
            shown.append((better, f"{field} = {name}"))
        doc.heading(f"{reply.decides}{' corrected' * deciding.corrected} by {field}")
        doc.table([field, *_COLUMNS, ">p (Holm)", "better"], rows)
    tested = counted(sum(part.test.p_holm is not None for part in reply.slices), "slice")
    leads = [
        f"{arm} is better where {listed(names)}"
        for side, arm in (("A", reply.a), ("B", reply.b))
        if (names := [name for better, name in shown if better == side])
    ]
    said = "; ".join(leads) or "no slice separates them"
    doc.line(f"Allowing for {tested}, {said}.", "strong")


def _detection_sentences(detect: Detection, deciding: MeasureComparison) -> Iterator[str]:
    have = counted(deciding.test.n, "shared item")
    clusters = f" in {counted(detect.clusters, 'cluster')}" if detect.clusters else ""
    yield (
        f"To find a gap of {detect.gap:g} in {deciding.measure} four times in five takes about "
        f"{detect.items:,} items{clusters}."
    )
    if detect.detectable is None:
        yield f"The {have} are too few to find any gap that often."
    else:
        enough = "are enough: they " if detect.items <= deciding.test.n else ""
        yield f"The {have} {enough}can find a gap of about {words.number(detect.detectable)}."
    if detect.repeats:
        yield f"On these items it takes {counted(detect.repeats, 'pass', 'passes')} of each arm."
    elif detect.items > deciding.test.n and detect.repeats_help is False:
        yield "More passes would not do: too little of the spread is between passes."
    elif detect.items > deciding.test.n and deciding.aggregate == DEFAULT_AGGREGATE:
        yield "If outputs vary, repeats may do instead: with two passes of an arm, evh can tell."


def _compared(each: MeasureComparison) -> Row:
    how = words.how_summed(each.aggregate, each.average_over)
    return Row([each.measure + (" corrected" if each.corrected else how), *_side_by_side(each)])


def _side_by_side(each: MeasureComparison | SliceComparison) -> list[str]:
    size = words.scale_of(each.a, each.b)
    return [
        words.with_warnings(each.a),
        words.with_warnings(each.b),
        words.signed(each.test.difference, size),
        words.interval(each.test.ci, of_difference=True, beside=size),
        str(each.test.n),
        words.p_value(each.test.p),
    ]
