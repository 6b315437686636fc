"""The grader of numbers."""

import re
from decimal import Decimal
from typing import Any

from evh.graders.basis import NoEvidence, accepted_texts, answer_of, grader
from evh.project.goldens import output_text
from evh.project.items import Item

_NUMBER = re.compile(
    r"(?:(?<![\w)])-)?\$?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+)"
    r"(?:[eE][-+]?\d{1,3}(?!\d))?"
)


@grader
def number(item: Item, output: Any, *, tolerance: float = 0, relative: float = 0) -> bool:
    """Whether the answer's last number is within either tolerance of `expected`'s last."""
    wanted = [each for each in map(_last_number, accepted_texts(item)) if each is not None]
    if not wanted:
        raise NoEvidence("bad_expected", "the item's `expected` holds no number")
    given = _last_number(output_text(answer_of(output)))
    # In decimals, so that 1.1 is within 0.1 of 1.
    absolute, share = Decimal(str(tolerance)), Decimal(str(relative))
    return given is not None and any(
        abs(given - each) <= max(absolute, share * abs(each)) for each in wanted
    )


def _last_number(text: str) -> Decimal | None:
    found = _NUMBER.findall(text.replace("\u2212", "-"))
    return Decimal(re.sub("[$,]", "", found[-1])) if found else None
