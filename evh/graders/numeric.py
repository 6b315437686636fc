"""The grader of numbers."""

import re
from decimal import Decimal
from typing import Any

from evh.graders.context import Context, NoEvidence, grader
from evh.project.items import Item

_GROUPED = r"[1-9]\d{0,2}(?:(?:,\d{3})+|(?:[ \u00a0\u202f]\d{3})+)(?!\d)"
_NUMBER = re.compile(
    r"(?P<sign>(?<![\w)])-)?\$?(?:"
    r"(?P<comma>(?<![\d,])(?:0,\d+|\d+,\d\d?)(?![.,]?\d))"
    rf"|(?P<plain>(?:{_GROUPED}|\d+)(?:\.\d+)?|(?<![\w.])\.\d+)"
    r")(?P<power>[eE][-+]?\d{1,3}(?!\d))?"
    r"(?:/(?P<below>[1-9]\d{0,30})(?![.,/]?\d)|(?P<rest>(?:[:/.]\d+)+))?"
)


@grader
def number(
    context: Context, item: Item, output: Any, *, tolerance: float = 0, relative: float = 0
) -> bool:
    """Whether the answer's last number is within either tolerance of `expected`'s last."""
    wanted = [each for each in map(_last_number, context.accepted_texts(item)) if each is not None]
    if not wanted:
        raise NoEvidence("bad_expected", "the item's `expected` holds no number")
    given = _last_number(context.answer_text(output))
    # In decimals, so that 1.1 is within 0.1 of 1.
    absolute, share = Decimal(str(tolerance)), Decimal(str(relative))
    return given is not None and any(
        abs(given - each) <= max(absolute, share * abs(each)) for each in wanted
    )


def _last_number(text: str) -> Decimal | None:
    """None too where the last is a time, a date or a version, of which a part says nothing."""
    *_, found = None, *_NUMBER.finditer(text.replace("\u2212", "-"))
    if found is None or found["rest"]:
        return None
    digits = (
        found["comma"].replace(",", ".") if found["comma"] else re.sub(r"[,\s]", "", found["plain"])
    )
    value = Decimal(f"{found['sign'] or ''}{digits}{found['power'] or ''}")
    return value / int(found["below"]) if found["below"] else value
