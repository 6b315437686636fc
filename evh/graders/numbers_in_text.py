"""The numbers in a short text, each read whole, and whether it is a piece of something larger."""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from evh.graders.answers import without_text_commands

CURRENCY = "[$¢£¤¥\u20a0-\u20c0฿]"
_CODES = r"(?:Rs\.?|Rp|RM|USD|EUR|GBP|INR|JPY|CNY|CHF|(?:US|[RCA])(?=\$))"
_MONEY_AFTER = "(?:€|Euro|Dollar|dólares|dollari|reais|rupiah|đồng)"
_UNITS = r"(?:[^\W\d_]{2,12}|[mgsh])"

_SIMPLE = r"-?\d[\d.,]{0,40}"
_ARGUMENT = rf"(?:\{{ ?({_SIMPLE}) ?\}}|(\d))"
_FRACTION = re.compile(rf"(- ?)?\\frac ?{_ARGUMENT} ?{_ARGUMENT}")
_SUPERSCRIPT = re.compile("[⁻⁰¹²³⁴-⁹]+")
_SUBSCRIPT = re.compile("[₀-₉]+")
_VULGAR = re.compile("[¼-¾⅐-⅞]")
_SYMBOLS = str.maketrans(
    dict.fromkeys("\u2212\u2010\u2011\u2012\u2013", "-")
    | {"\u2044": "/", "\u066b": ".", "\u066c": ",", "\u2019": "'", "\u2014": " \u2014 "}
)
_REWRITES = [
    (sign, re.compile(pattern), plain)
    for sign, pattern, plain in [  # A text without the sign needs no search.
        ("<", r"<<[^<>]*+>>|</?(?:b|i|u|p|em|strong)>", ""),  # <<2*3=6>> is GSM8K's calculator.
        ("*", r"(?<![\d)])\*\*|\*\*(?![\d(])|(?<![^\s(])\*(?=\S)|(?<=\S)\*(?![^\s.,)])", ""),
        ("__", "__", ""),
        ("`", "`", ""),
        ("\\", r"\\(?:left|right|displaystyle|[bB]igg?[lr]?)\b|\\! ?", ""),
        ("\\", r"(?<!\\)\\[()\[\]]", "$"),
        ("\\", r"(?<!\\)\\([$%])", r"\1"),
        ("{", r"\{([,.])\}", r"\1"),
        ("\\", r"(?<!\\)\\(?:[,;: ]|q?quad\b)|(?<=\d)~", " "),
        ("\\", r"\\[dtc]frac", r"\\frac"),
        ("\\", r"\^ ?(?:\\circ|\{\\circ\})|\\degree", "°"),
        ("\\", r"\\(?:euro|pounds|yen)\b", "¤"),
        ("\\", r"\\(?:approx|simeq|sim)\b", "≈"),
        ("\\", r"\\times\b|\\cdot\b", "\u00d7"),
        ("\\", r"\\(?:mu|Omega)\b ?", "u"),
        ("to ", r"\bto \d\d? (?=decimal|significant|d\.?p\b|s\.?f\b)", "to "),
        # In a round sum of money, as in Rp 70.000 or 1.200 Euro, the point groups thousands.
        ("R", r"(\bR(?:p\.?|\$) ?[1-9]\d{0,2})\.(\d\d0)(?![.,]?\d)", r"\1\2"),
        ("0 ", rf"(?<![\d.,])([1-9]\d{{0,2}})\.(\d\d0)(?= {_MONEY_AFTER})", r"\1\2"),
        ("\t", "\t", " "),
        ("  ", "  +", " "),
        ("- ", r"(\A ?\$* ?|[=≈(] ?|(?<![^\s])\$+ ?)- (?=[\d\\])(?!.*\n)", r"\1-"),
        # The exponent of a unit, as in m^2, is no number.
        (
            "^",
            rf"(?<=[\d /])((?!sin|cos|tan|log|pi\b){_UNITS})\^(?:\{{-?[1-4]\}}|-?[1-4](?!\d))",
            r"\1",
        ),
    ]
]

_SCALES = {
    **{"hundred": 2, "thousand": 3, "lakh": 5, "million": 6, "crore": 7, "billion": 9},
    **{"trillion": 12, "millionen": 6, "millones": 6, "milhões": 6, "milioni": 6, "млн": 6},
    **{"milliard": 9, "milliarden": 9, "тыс": 3, "千": 3, "万": 4, "萬": 4, "만": 4, "百万": 6},
    **{"千万": 7, "亿": 8, "億": 8, "억": 8, "mio": 6, "mrd": 9, "mil": 3, "mila": 3, "mille": 3},
    **{"millón": 6, "milhão": 6, "milione": 6, "тысяч": 3, "тысячи": 3, "тысяча": 3, "млрд": 9},
    **{"миллион": 6, "миллиона": 6, "миллионов": 6, "हजार": 3, "लाख": 5, "ألف": 3, "مليون": 6},
    **{"nghìn": 3, "triệu": 6, "ribu": 3, "juta": 6, "milyon": 6},
}
_MONEY_SCALES = {"k": 3, "m": 6, "b": 9, "bn": 9}
_SCALE = "|".join(
    rf"{word}(?![克米瓦卡])" if len(word) < 3 else rf"{word}s?\b"
    for word in sorted(_SCALES, key=len, reverse=True)
)
# 1.234,5; then 1,234.5 and 2,50,000; then 1 234; then 0,5 and plain digits.
_DIGITS = (
    r"(?P<dotted>[1-9]\d{0,2}(?:(?:\.\d{3})++,\d++|(?:\.\d{3}){2,}+))(?![.,]?\d)"
    r"|(?P<grouped>(?:(?!0)\d{1,3}(?:,\d{3})+|\d{1,2}(?:,\d\d)+,\d{3})(?:\.\d++)?)(?!\d)"
    r"|(?P<spaced>(?!0)\d{1,3}(?:[ ']\d{3})+(?:[.,]\d++)?)(?![\d/])"
    r"|(?<!\d,)\d++,\d++(?![.,]\d)|\d++(?:\.\d++)?|(?<![\w.])\.\d++"
)
_NUMBER = re.compile(
    rf"(?P<sign>(?<![A-Za-zÀ-\u052f\d)}}%-])-|(?i:\b(?:negative|minus|минус) )"
    r"|\A(?:menos|moins) |负|負|零下|マイナス)?"
    rf"(?P<money>(?:(?<![A-Za-z]){_CODES} ?)?{CURRENCY} ?|(?<![A-Za-z]){_CODES} ?)?"
    r"(?P<inner_sign>(?<=[^\w\s)}%-])-)?"
    r"(?:(?P<whole>\d++)(?: and | |-)(?=\d{1,3}/\d))?"
    rf"(?P<digits>{_DIGITS})"
    r"(?:[eE](?P<power>[-+]?\d{1,3})(?!\d)"
    r"| ?[\u00d7x*·] ?10\^[{(]?(?P<tens>[-+]?\d{1,3})(?!\d)[})]?)?"
    r"(?: ?/ ?(?P<below>(?!0)\d{1,3}(?:,\d{3})++|\d++(?:\.\d++)?))?"
    rf"(?: ?(?P<scale>(?i:{_SCALE}))|(?(money)(?P<short>[kKMB]|bn)\b|(?!)))?"
)

_OPERATOR = r"[+\u00d7*/÷^±∓·⋅]"
_VARIABLE = r"(?<![A-Za-z'])[a-zA-Z]"
_OPERAND = re.compile(rf"(?:[\d)}}]|{_VARIABLE}) ?\Z")
_NAME_BEFORE = re.compile(r"(?:[A-Za-z]|[A-Z]{2}-|[A-Za-z]_\{?)\Z")
# An operator, a root, a function or a relation on either side makes a number a piece.
_PIECE_BEFORE = re.compile(
    rf"(?:(?:[\w)}}%°$!] ?{_OPERATOR}|[√∛±∓<≤≥≠&_^]|\w ?>|[\d)}}] ?-|{_VARIABLE} ?-"
    r"|\\(?!(?:to|[rR]ightarrow|implies|therefore)\b)[A-Za-z]+|\\\\"
    r"|\b(?:sqrt|root of|half of|log|ln|sin|cos|tan|not|isn't|is (?:less|more|greater) than)"
    r"|不是|分之) ?\$? ?|\d[:.]|[)}])\Z"
)
_PIECE_AFTER = re.compile(
    rf"[%°]?\$? ?(?:(?!/ ?{_UNITS}\b|/ ?[^\x00-\x7f]|\^ ?(?:th|st|nd|rd)){_OPERATOR} ?\S"
    r"|[π√∛∞&_<≤≥]|> ?\w|- ?[\\√π]|-[a-z]\b|- [a-z]\b(?! [a-z])|\\\\ ?\S"
    r"|\\(?!(?:end|[rR]ightarrow|implies)\b)[A-Za-z]|[a-z] ?[+^]"
    r"|(?:pi|sqrt|squared|cubed|factorial|and a half|thirds|fourths|fifths|(?:degrees )?below zero)"
    r"\b)|[\u03b1-\u03bb\u03c1-\u03c9](?!\w)|(?:abc|xyz|R)\b"
    r"|\.?\\(?:over|bar|dot)|[:./]\d|\(|[abcefijknpqrtuvwxyz](?![^\W_])|[A-Z]\^|\.\.\.\d"
)
_TIME_OR_LENGTH = r"(?:h|hours?|hrs?|minutes?|mins?|feet|foot|ft|pounds?|lbs?|'|小时|時間)"
# What ties two numbers into one thing: "3 or 5", "3, 5", "3-5", "2 hours 30".
_JOINT = re.compile(
    r"[%°]?\$? ?(?:"
    r"(?P<alternative>(?:[^\W\d]+ ?)?,? ?(?<![a-z\u0430-\u044f])(?:or|ou|oder|или|或者?)"
    r"(?: maybe| perhaps| possibly)?(?: \$?[a-z] ?=)?|and \$?[a-z] ?=)"
    r"|(?P<comma>[,;、]|(?:, )?(?:and|和))|(?P<to>to)"
    rf"|[-~x]|out of|plus|times|over|divided by|分之|mod|choose|to the power(?: of)?"
    rf"|{_TIME_OR_LENGTH}(?: and)?"
    r") ?\$?"
)
_OPENING = re.compile(r"[(\[{⟨]")
_EQUALS = re.compile(r"\$? ?[=≈] ?\$?")
_WORD_AFTER = re.compile(r"[%$]? ?[^\W\d_]")
WORD = re.compile(
    r"(?<![\\A-Za-z])(?:(?!sqrt|sin|cos|tan|log)[^\W\d_]{3}|(?i:it|is|so|we|or|es)\b)"
    r"|[\u0900-\u0eff\u3040-\ud7af]"
)
"""A sign that text is prose, and not a formula."""


class Number(NamedTuple):
    value: Fraction | None
    """None for a piece of an expression, a tuple, a range, a time or a date."""
    start: int
    end: int
    unrounded: Fraction | None = None
    """The 1/3 of "1/3 ≈ 0.33"."""
    is_aside: bool = False
    """It stands in brackets after another number, as in "18 eggs (3 boxes)"."""


def plain(text: str) -> str:
    """The text without LaTeX's and Markdown's layout, and with one sign for each meaning."""
    if not text.isascii():
        text = _SUPERSCRIPT.sub(r"^\g<0>", _SUBSCRIPT.sub(r"_\g<0>", text))
        text = _VULGAR.sub(r" \g<0>", text).replace("\uff0c", "; ")
        text = unicodedata.normalize("NFKC", text).translate(_SYMBOLS)
    text = without_text_commands(text, " ")
    for sign, pattern, replacement in _REWRITES:
        if sign in text:
            text = pattern.sub(replacement, text)
    return _FRACTION.sub(_with_slash, text)


def numbers_in(text: str) -> list[Number]:
    """`text` is plain. Digits that are part of a name, as in CO2, are left out."""
    found = [each for each in _NUMBER.finditer(text) if not _is_in_name(each)]
    numbers = [_number(each) for each in found]
    for place, (left, right) in enumerate(pairwise(found)):
        one, other = numbers[place].value, numbers[place + 1].value
        if _are_joined(left, right):
            for each in (place, place + 1):
                numbers[each] = numbers[each]._replace(value=None)
        elif _EQUALS.fullmatch(text, left.end(), right.start()) and one and other:
            places = len(right["digits"].partition(".")[2])
            if places and abs(one - other) < Fraction(1, 10**places):
                numbers[place + 1] = numbers[place + 1]._replace(unrounded=one)
    return numbers


def _with_slash(found: re.Match[str]) -> str:
    above, below = found[2] or found[3], found[4] or found[5]
    if found[1] and _OPERAND.search(found.string, max(0, found.start() - 3), found.start()):
        return f"- {above}/{below}"
    is_negative = (bool(found[1]) + above.count("-") + below.count("-")) % 2
    space = " " if found.start() and found.string[found.start() - 1].isalnum() else ""
    return f"{space}{'-' * is_negative}{above.lstrip('-')}/{below.lstrip('-')}"


def _is_in_name(found: re.Match[str]) -> bool:
    start = found.start()
    is_bare = start == found.start("whole" if found["whole"] else "digits")
    return is_bare and _NAME_BEFORE.search(found.string, max(0, start - 3), start) is not None


def _number(found: re.Match[str]) -> Number:
    text, (start, end) = found.string, found.span()
    opening, closing = _brackets_around(text, start, end)
    is_piece = (
        _PIECE_BEFORE.search(text, max(0, start - 16), start)
        or _PIECE_AFTER.match(text, end)
        or (opening is not None and _is_in_structure(found, opening, closing))
    )
    line = "" if opening is None else text[max(0, opening - 80) : opening].rpartition("\n")[2]
    is_aside = line.endswith(" ") and re.search(r"\d[^=+*/\u00d7:-]*+\Z", line) is not None
    is_aside = is_aside and not re.match(r" ?[=≈]", text[closing + 1 : closing + 3])
    return Number(None if is_piece else _value(found), start, end, is_aside=is_aside)


def _value(found: re.Match[str]) -> Fraction | None:
    if found[0].isdecimal():
        return Fraction(int(found[0]))
    digits = found["digits"].replace(".", "") if found["dotted"] else found["digits"]
    digits = re.sub("[ ']", "", digits.replace(",", "" if found["grouped"] else "."))
    power = int(found["power"] or found["tens"] or 0)
    if scale := (found["scale"] or "").lower():
        power += _SCALES.get(scale) or _SCALES.get(scale[:-1], 0)
    value = Fraction(
        Decimal(f"{digits}e{power + _MONEY_SCALES.get((found['short'] or '').lower(), 0)}")
    )
    if found["below"]:
        if not (below := Fraction(Decimal(found["below"].replace(",", "")))):
            return None
        value /= below
    if found["whole"]:
        if value >= 1 or not found["below"]:
            return None
        value += int(found["whole"])
    return -value if found["sign"] or found["inner_sign"] else value


def _are_joined(left: re.Match[str], right: re.Match[str]) -> bool:
    text = left.string
    between = text[left.end() : right.start()]
    if not between.strip(" $"):  # "10 -5" is a difference, and "2 $5 bills" two numbers.
        return bool(right["sign"]) or not (between and right["money"])
    joint = _JOINT.fullmatch(between)
    if joint is None:
        return between.endswith(("dollars and ", "dollar and ")) and text.startswith(
            " cent", right.end()
        )
    if joint["alternative"]:  # "1/2, or 50%" is one answer.
        one, other = _value(left), _value(right)
        return not (
            one == other or (one and other and "%" in text and 100 in (one / other, other / one))
        )
    if joint["comma"]:  # "By day 3, 18 remain" is no list.
        is_range = text.endswith("between ", 0, left.start())
        return is_range or not _WORD_AFTER.match(text, right.end())
    return not (joint["to"] and text.endswith("from ", 0, left.start()))


def _brackets_around(text: str, start: int, end: int) -> tuple[int | None, int]:
    """The innermost pair on the number's line. Kinds may differ, as in the interval [1, 5)."""
    if not _OPENING.search(text, max(0, start - 200), start):
        return None, end
    opening = _unmatched(text, range(start - 1, max(-1, start - 200), -1), "([{⟨", ")]}⟩")
    if opening is None:
        return None, end
    closing = _unmatched(text, range(end, min(len(text), end + 200)), ")]}⟩", "([{⟨")
    return opening, end if closing is None else closing


def _unmatched(text: str, places: range, wanted: str, opposite: str) -> int | None:
    depth = 0
    for place in places:
        if text[place] == "\n":
            return None
        depth += (text[place] in opposite) - (text[place] in wanted)
        if depth < 0:
            return place
    return None


def _is_in_structure(found: re.Match[str], opening: int, closing: int) -> bool:
    """Whether the brackets are a tuple's, a function's or an expression's."""
    text = found.string
    inside, before = text[opening + 1 : closing], text[max(0, opening - 16) : opening]
    if WORD.search(inside):
        return False
    is_tuple = re.search("[,;]", inside) and not (found["money"] and inside == found[0])
    is_argument = re.search(r"[A-Za-z\d\]]\Z", before) or _PIECE_BEFORE.search(before)
    return bool(is_tuple or is_argument or _PIECE_AFTER.match(text, closing + 1))
