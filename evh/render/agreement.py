"""Draws how a scorer, or two people, agree with labels."""

from collections.abc import Iterable, Mapping

from evh.analysis.agreement import Agreement, Raters
from evh.phrases import counted, listed
from evh.records.labels import LabelValue
from evh.render import words
from evh.render.doc import Doc, Row, Tone

_MOST_MISSES = 10


def draw_agreement(doc: Doc, by_measure: Mapping[str, Agreement]) -> Doc:
    if by_measure:
        doc.heading("Agreement with labels")
    for measure, found in by_measure.items():
        tone: Tone = "bad" if found.after < found.before else "strong"
        doc.line(agreement_sentence(measure, found), tone)
        doc.table(
            ["disagrees on", "arm", f">{measure}", ">label", "by", "since"],
            (
                Row(
                    [
                        miss.id,
                        miss.arm,
                        spelt(miss.value),
                        spelt(miss.label),
                        miss.who,
                        "this change" if miss.is_new else "",
                    ]
                )
                for miss in found.misses[:_MOST_MISSES]
            ),
        )
        if len(found.misses) > _MOST_MISSES:
            doc.line(f"And {len(found.misses) - _MOST_MISSES:,} more; --json has each.")
    return doc


def agreement_sentence(measure: str, found: Agreement) -> str:
    was = counted(found.labels - found.before, "miss", "misses")
    now = f"{found.labels - found.after:,}" if found.after < found.labels else "none"
    said = f"{measure} agrees with {found.after:,} of {counted(found.labels, 'label')}"
    if found.before == found.after:
        return f"{said}, as many as before."
    return f"{said}, and with {found.before:,} before: from {was} to {now}."


def draw_raters(doc: Doc, raters: Iterable[Raters]) -> None:
    for each in raters:
        differ = f" They differ on {listed(each.differ_on, 5)}." if each.differ_on else ""
        doc.line(
            f"{' and '.join(each.who)} agree on {each.agreed:,} of {counted(each.n, 'output')} "
            f"that both labelled (kappa {words.number(each.kappa)}).{differ}"
        )


def spelt(value: LabelValue | None) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "no score" if value is None else value if isinstance(value, str) else f"{value:g}"
