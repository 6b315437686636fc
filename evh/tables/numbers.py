"""Numbers as people and spreadsheets spell them."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

_WORDS: dict[str, float | None] = {
    **dict.fromkeys(("true", "yes", "pass", "passed"), 1.0),
    **dict.fromkeys(("false", "no", "fail", "failed"), 0.0),
    **dict.fromkeys(("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-"), None),
    **dict.fromkeys(("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"), None),
}
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,3})?", re.ASCII)
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}", re.ASCII)
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<mark>[.,' \u2019])\d{3}((?P=mark)\d{3})*"
    r"((?!(?P=mark))[.,]\d+)?",
    re.ASCII,
)


@lru_cache(maxsize=1024)  # Most columns of scores hold few distinct texts.
def parse_number(cell: str, decimal_mark: str) -> float | None:
    """None where the cell says that there is no value. A ValueError says what is wrong with it."""
    text = unicodedata.normalize("NFKC", cell).strip().lower().replace("\u2212", "-")
    if text in _WORDS:
        return _WORDS[text]
    digits = text.removesuffix("%").rstrip()
    if (unclear := _EITHER_WAY.fullmatch(digits)) and unclear["mark"] != decimal_mark:
        whole, fraction = digits.split(unclear["mark"])
        raise ValueError(f"could be {whole}{fraction} or {whole} and {fraction} thousandths")
    if not _PLAIN.fullmatch(digits):
        if not (grouped := _GROUPED.fullmatch(digits)):
            raise ValueError("is not a number")
        digits = digits.replace(grouped["mark"], "")
    digits = digits.replace(",", ".")
    # Dividing the float by 100 would make 0.7% differ from 0.007.
    return float(Decimal(digits).scaleb(-2) if text.endswith("%") else digits)


def decimal_mark_of(cells: Iterable[str], usual: str) -> str:
    """The mark that a file's unmistakable fractions use, where they agree."""
    marks = {
        mark
        for cell in cells
        if _PLAIN.fullmatch(cell) and not _EITHER_WAY.fullmatch(cell)
        for mark in ".,"
        if mark in cell
    }
    return marks.pop() if len(marks) == 1 else usual
