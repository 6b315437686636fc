"""The grader of numbers."""

import decimal
import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any

from evh.graders.answers import ASIDE, LONGEST_MARK, Mark, Reply
from evh.graders.context import Context, NoEvidence, grader
from evh.graders.numbers_in_text import WORD, Number, numbers_in, plain
from evh.project.items import Item

Values = tuple[Fraction, ...]
"""One number, in each form that the text gives: "1/3 ≈ 0.33" has two. Empty if it is unreadable."""

_SHOWN = decimal.Context(prec=20, traps=[])
_ONLY_DIGITS = re.compile(r"-?[0-9]{1,4000}(?:\.[0-9]{1,4000})?")
_DIGIT = re.compile(r"[\d¼-¾⅐-⅞]")
_UP_TO_LAST_DIGIT = re.compile(f".*{_DIGIT.pattern}", re.DOTALL)
_TITLE = re.compile(r"[^\W\d]++ \d\d?")
_EXPLAINS = re.compile(r"\(|because|since|Check")
_MATH = re.compile(r"\\[A-Za-z]|[π√∞^]")
_MORE_THAN_A_NUMBER = re.compile(r"\\[A-Za-z]|[π√∞^+<>≤≥!|_]|(?<![A-Za-z])[ijknxyz](?![A-Za-z])")
_UNKNOWNS = re.compile(  # The letters of 2ab or "2 a", which are no unit.
    r"(?![cmkdn]m|[km][gl]|mi|ft|in|lb|oz|hr|[mn]s|st|nd|rd|th|[ap]m|yd|cc|ha)[a-z]{2}\b"
    r"| ?(?![mgshlu])[a-z] ?\Z"
)
# The left of "x = 5" or "2 + 3 = 5", and not that of "2x + 1 = 5".
_ONE_UNKNOWN = re.compile(r"[^=+*/^\d-]*+(?:(?<=[_({])\d[)}]?)? ?|[^A-Za-z]*+")
# "x = 2, y = 3"
_SECOND_UNKNOWN = re.compile(r"=[^=]*?(?:[,;]|\band|\bor) ?\$?[A-Za-z](?:_\w)? ?=")
_CONCLUDES = re.compile(
    r"[=≈]|\b(?:so|thus|therefore|hence|total|leaving|leaves|giving|gives|finally|actually)\b"
    r"|所以|因此|总共|一共",
    re.IGNORECASE,
)
_CONFIDENCE = re.compile(r"\n[*# ]*+Confidence(?: \w+)?[*: ]++[\d.]++ ?%?[*.\s]*+\Z")
_SETS_THE_SCENE = re.compile(r"\W*+(?:After|In|For|With|On|At|By|Over|During) ")
_PAIR = re.compile(r"\$-?\d++,\d\d?\$")  # LaTeX writes a decimal comma as {,}.
_NAME_WITH_NUMBER = re.compile(
    r"(?:\\text\{)?(?!About|Approx|Around|Roughly|Negative|Minus)(?:[A-Z][a-z]{2,} )++\d++\}?"
)
_DENIES = re.compile(r"\W*(?:not|less than|more than|greater than|at least|at most)\b")


@grader
def number(
    context: Context, item: Item, output: Any, *, tolerance: float = 0, relative: float = 0
) -> bool:
    """Whether the answer is a number within either tolerance of `expected`'s."""
    wanted = [value for each in context.accepted_texts(item) for value in _label_values(each)]
    if not wanted:
        raise NoEvidence(
            "bad_expected",
            "the item's `expected` is not one number; builtin:math compares expressions and "
            "tuples, and builtin:normalized text",
        )
    given = number_in(context.answer_text(output))
    if not given:
        return context.unreadable()
    if context.reasons is not None:
        shown = (_SHOWN.divide(each.numerator, each.denominator) for each in given)
        context.explain(f"read {' or '.join(map(str, shown))}")
    if not (tolerance or relative):
        return any(each in wanted for each in given)
    # As written, so that 1.1 is within 0.1 of 1.
    absolute, share = Decimal(str(tolerance)), Decimal(str(relative))
    return any(
        abs(one - each) <= absolute or (each != 0 and abs(one / each - 1) <= share)
        for one in given
        for each in wanted
    )


def number_in(text: str) -> Values:
    """The number that a reply marks as its answer, or else its last."""
    if _ONLY_DIGITS.fullmatch(text):
        return (Fraction(Decimal(text)),)
    reply = Reply(text)
    for mark in reply.marks:
        values = _alone(plain(mark.text)) if mark.is_box else _stated(mark)
        if values is not None:
            return values
    first, _, rest = reply.text.strip().partition("\n")
    if rest and _ONLY_DIGITS.fullmatch(first.strip()) and ASIDE.match(rest):
        return number_in(first.strip())
    bold = _bold(reply)
    return _last(_CONFIDENCE.sub("", reply.text)) if bold is None else bold


@lru_cache(maxsize=1024)
def _label_values(label: str) -> Values:
    """A label leaves no room for doubt: "$1,2$" is two roots, and "June 20" is a date."""
    label = label.strip()
    if _PAIR.fullmatch(label) or _NAME_WITH_NUMBER.fullmatch(label):
        return ()
    return number_in(label)


def _alone(text: str) -> Values:
    """Of text that is to hold the answer and nothing else, bar a unit and a name, as `x = 5 cm`."""
    numbers = [each for each in numbers_in(text) if not each.is_aside]
    *sides, last = re.split("[=≈]", text)
    start = len(text) - len(last)
    if sum(each.start >= start for each in numbers) != 1:
        return ()
    found = numbers[-1]
    rest = f"{text[start : found.start].strip(' +')} {text[found.end :].partition(' (')[0]}"
    is_equation = sides and not _ONE_UNKNOWN.fullmatch(sides[0])
    is_more = is_equation or _MORE_THAN_A_NUMBER.search(rest) or _SECOND_UNKNOWN.search(text)
    return () if is_more or _UNKNOWNS.match(text, found.end) else _values(found)


def _stated(mark: Mark) -> Values | None:
    """What follows a label. None where that is no statement of a number, so that others count."""
    text = plain(mark.claim)
    if _ONLY_DIGITS.fullmatch(text) and not mark.opens_work:
        return number_in(text)
    numbers = [each for each in numbers_in(text) if not each.is_aside]
    if not numbers or _DENIES.match(text):
        return () if _MATH.search(text) and not WORD.search(text) else None
    first = numbers[0]
    is_leading = len(text[: first.start].split()) < 2 or not WORD.search(text, 0, first.start)
    is_leading = is_leading and not (len(numbers) > 1 and _SETS_THE_SCENE.match(text))
    if mark.opens_work and not (is_leading and "=" not in text[first.end :]):
        return None
    if not WORD.search(text) or _SECOND_UNKNOWN.search(text):
        return _alone(text)
    if (bold := _bold(Reply(mark.claim))) is not None:
        return bold
    between = text[first.end : numbers[-1].start]
    concludes = _CONCLUDES.search(between) if mark.is_firm else "=" in between
    return _values(first if is_leading and not concludes else numbers[-1])


def _bold(reply: Reply) -> Values | None:
    """The last bold number, unless it is a title, or the reply goes on to work out another."""
    bold = next((each for each in reversed(reply.bold) if _DIGIT.search(each.text)), None)
    if bold is None:
        return None
    # It is read in its place, so that the 5 of "**3** or **5**" is seen to be a piece.
    text, values = reply.text, _last(reply.text, bold.end)
    rest = _UP_TO_LAST_DIGIT.match(text, bold.end)
    if rest is None:
        return values
    line, _, later = rest[0].partition("\n")
    if not (line.strip(" .\r") or text[: bold.start].rpartition("\n")[2].strip("#- ")):
        is_first = not (_DIGIT.search(text, 0, bold.start) or _TITLE.fullmatch(bold.text))
        return values if is_first or ASIDE.match(later) else None
    _, equals, result = rest[0].rpartition("=")
    if equals and any(_values(each) == values for each in numbers_in(plain(result[:80]))[:1]):
        return values
    work = _EXPLAINS.split(line, maxsplit=1)[0] + ("" if ASIDE.match(later) else later)
    return None if _CONCLUDES.search(work) else values


def _last(text: str, end: int | None = None) -> Values:
    """The last number before `end`. Only the text around it is looked at."""
    digits = _UP_TO_LAST_DIGIT.match(text, 0, len(text) if end is None else end)
    if digits is None:
        return ()
    start = max(0, digits.end() - LONGEST_MARK)
    start = max(start, text.rfind("\n", start, max(0, digits.end() - 40)))
    window = plain(text[start : digits.end() + 200])
    if not (start or WORD.search(window) or "\n" in window.strip()):
        return _alone(window)
    limit = len(window) if end is None else len(plain(text[start:end]))
    numbers = [each for each in numbers_in(window) if each.start < limit]
    numbers = [each for each in numbers if not each.is_aside or end is not None] or numbers
    is_cut = bool(start and numbers) and numbers[-1].start == 0
    return _values(numbers[-1]) if numbers and not is_cut else ()


def _values(found: Number) -> Values:
    if found.value is None:
        return ()
    return (found.value,) if found.unrounded is None else (found.value, found.unrounded)
