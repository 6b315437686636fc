"""The grader of mathematical expressions. Math-Verify does all the algebra."""

import logging
import re
from dataclasses import replace
from functools import cache, lru_cache
from types import ModuleType
from typing import Any

from evh.errors import missing_extra
from evh.graders.answers import LONGEST_MARK, Mark, Reply, without_text_commands
from evh.graders.context import Context, NoEvidence, grader
from evh.graders.numeric import number_in
from evh.project.items import Item

_MATH_MODE = re.compile(
    r"\$\$(.{1,2000}?)\$\$|\\\[(.{1,2000}?)\\\]|\\\((.{1,2000}?)\\\)"
    r"|(?<!\\)\$(?=\S)((?:\\\$|[^$\n]){1,2000}?)(?<![\s\\])\$(?!\d)",
    re.DOTALL,
)
_JOINT = re.compile(r" ?(?:,|,? ?(?:and|or(?: maybe| perhaps| possibly)?)) ?")
_TEXT = re.compile(r"\\(?:text\w*|mathrm|mbox|operatorname|begin|end) ?\{[^{}]*+\}|\\[A-Za-z]++")
_PROSE = re.compile(
    r"(?<![A-Za-z])(?!sqrt|a?(?:rc)?(?:sin|cos|tan)|cot|sec|csc|log|exp)"
    r"(?:[A-Za-z]{4}|[A-Za-z]{3} |(?:is|so|or|it|we)\b)|[\u0400-\u1fff\u3040-\ud7af]",
    re.IGNORECASE,
)
_LAST_CLAUSE = re.compile(r".*(?:\b(?:is|are|equals|get|gives)\b:?|[是为])(.+)", re.DOTALL)
_TYPED = [
    (re.compile(pattern), latex)
    for pattern, latex in [
        (r"(?:(?<![\\A-Za-z])sqrt|√) ?(?:\(([^()]*)\)|(\d+|[a-z]))", r"\\sqrt{\1\2}"),
        (r"(?<![\\A-Za-z])pi\b|π", r"\\pi "),
        (r"\^\(([^()]*)\)|\^(-?\d+)", r"^{\1\2}"),
        ("²", "^2"),
        ("³", "^3"),
        ("[\u2212\u2013]", "-"),
        ("∞", r"\\infty "),
    ]
]
_BASE = re.compile(r"\d_\{?(\d+)")
_WORD = re.compile("[a-z]{4,}|yes|no|odd|dne")
_PERCENT_OR_PAIR = re.compile(r"%|\d,\d\d?(?!\d)")
_SYMBOL = re.compile(rf"{_TEXT.pattern}|[A-Za-z]")
_VARIABLE = re.compile(r"[A-Za-z]|\\(?i:gamma|delta|theta|lambda|sigma|phi|psi|omega)")
_ENDS_IN_WORD = re.compile(r"\s[A-Za-z]{3,}\s*\Z")
_MULTIPLE = re.compile(r"\d[A-Za-z]\Z")
_EXPONENT = re.compile(r"(?<=\d)[eE][-+]?\d+")
_SPARE_LETTERS = "jkpquvwz"
_DIGITS = 60
"""To which Math-Verify evaluates a difference. With its default, 10^-20 equals 10^-27."""
_DECIMALS = 12
"""Math-Verify's default of 6 would take 0.0000672 for 0.0000673."""


@grader
def math(context: Context, item: Item, output: Any) -> bool:
    """Whether the answer is equivalent to `expected`, as an expression, set, interval or matrix."""
    labels = filter(
        None, (_expression(each, is_label=True) for each in context.accepted_texts(item))
    )
    wanted = [each for each in labels if _parsed(each)]
    if not wanted:
        reason = "the item's `expected` is not an expression; builtin:normalized compares text"
        raise NoEvidence("bad_expected", reason)
    given = _expression(context.answer_text(output))
    if not (given and _parsed(given)):
        return context.unreadable()
    context.explain_answer(given)
    return any(_are_equivalent(each, given) for each in wanted)


def _are_equivalent(label: str, given: str) -> bool:
    if "".join(label.split()) == "".join(given.split()):
        return True
    if len({*_BASE.findall(label), *_BASE.findall(given)}) > 1:  # Math-Verify drops a base.
        return False
    words = [without_text_commands(each).strip().casefold() for each in (label, given)]
    if all(map(_WORD.fullmatch, words)):  # As products of letters, "east" would equal "seat".
        return words[0] == words[1]
    # Math-Verify drops a last letter as a unit, and ignores case. In algebra, both count.
    is_algebra = bool(_variables(label) and (_variables(given) or _MULTIPLE.search(label)))
    # Plain numbers are compared exactly: rounded, 1e-20 would equal 2e-20.
    one, other = (number_in(rf"\boxed{{{each}}}") for each in (label, given))
    is_plain = not is_algebra or _unit(label) == _unit(given)
    if one and other and is_plain and not _PERCENT_OR_PAIR.search(f"{label} {given}"):
        return not set(one).isdisjoint(other)
    texts = _with_capitals_renamed(label, given) if is_algebra else (label, given)
    sides = (_parsed(each, drops_unit=not is_algebra or "\\text" in each) for each in texts)
    return bool(_math_verify().verify(*sides, _DECIMALS, _DIGITS, timeout_seconds=None))


def _unit(number: str) -> str:
    """What follows the digits."""
    return "".join(_EXPONENT.sub("", number).split()).lstrip("0123456789.,-+$")


def _variables(latex: str) -> set[str]:
    """Those after any `=`. A text that ends in a word, such as "5 meters", has none."""
    value = _EXPONENT.sub("", _as_latex(latex).rpartition("=")[2])
    symbols = () if _ENDS_IN_WORD.search(value) else _SYMBOL.findall(value)
    return set(filter(_VARIABLE.fullmatch, symbols))


def _with_capitals_renamed(label: str, given: str) -> tuple[str, ...]:
    """Where both R and r occur, R becomes a letter that neither text has."""
    used = _variables(label) | _variables(given)
    capitals = sorted(each for each in used if each != each.lower() and each.lower() in used)
    spare = (each for each in _SPARE_LETTERS if each not in (label + given).lower())
    names = {capital: f" {letter} " for capital, letter in zip(capitals, spare, strict=False)}
    return tuple(
        _SYMBOL.sub(lambda found: names.get(found[0], found[0]), each) for each in (label, given)
    )


def _as_latex(typed: str) -> str:
    for pattern, replacement in _TYPED:
        typed = pattern.sub(replacement, typed)
    return typed


def _expression(text: str, *, is_label: bool = False) -> str | None:
    """The answer as LaTeX. Math-Verify's own search would take the 3 out of "5 sqrt(3)"."""
    reply = Reply(text)
    for mark in reply.marks:
        if mark.is_box:
            return mark.text
        if found := None if mark.opens_work and "=" in mark.text else _stated(mark):
            return found
    body = reply.text.strip()
    if is_label and len(body) <= LONGEST_MARK and not _MATH_MODE.search(body):
        return _whole(body) or (body if " " not in body else _as_number(body))
    if len(reply.bold) == 1 and not re.search(r"[\d$\\]", reply.text[reply.bold[0].end :]):
        body = reply.bold[0].text
    tail = body[-LONGEST_MARK:]
    spans = list(_MATH_MODE.finditer(tail))
    if spans and not re.search(r"\d", tail[spans[-1].end() :]):
        return _joined(spans)
    clause = _LAST_CLAUSE.match(tail.rpartition("\n")[2])
    return _whole(body) or (clause and _whole(clause[1])) or _as_number(reply.text)


def _stated(mark: Mark) -> str | None:
    claim = mark.claim.strip("* ")
    if spans := list(_MATH_MODE.finditer(claim)):
        return _joined(spans, from_first=True)
    if claim.isalpha() and claim.istitle() and not mark.opens_work:  # A name, such as Evelyn.
        return claim
    return _whole(claim) or (None if mark.opens_work else _as_number(f"The answer is {claim}"))


def _joined(spans: list[re.Match[str]], *, from_first: bool = False) -> str:
    """Formulas side by side, as in "$1$ and $2$", are one answer."""
    groups = [[spans[0]]]
    for span in spans[1:]:
        if _JOINT.fullmatch(span.string, groups[-1][-1].end(), span.start()):
            groups[-1].append(span)
        else:
            groups.append([span])
    group = groups[0 if from_first else -1]
    if group[0].string.endswith(("not ", "n't "), 0, group[0].start()):
        return ""
    return ", ".join(each[each.lastindex or 0].strip().rstrip(".,") for each in group)


def _whole(text: str) -> str | None:
    """The text itself, where it is a formula with no prose."""
    text = text.strip().rstrip(".。")
    if not text or len(text) > LONGEST_MARK or _PROSE.search(_TEXT.sub("", text)):
        return None
    return text


def _as_number(text: str) -> str | None:
    values = number_in(text)
    return rf"\frac{{{values[-1].numerator}}}{{{values[-1].denominator}}}" if values else None


@lru_cache(maxsize=1024)
def _parsed(latex: str, *, drops_unit: bool = True) -> list[Any]:
    """Math-Verify's expression, or the cleaned text where it has none, to be compared as text."""
    library, latex = _math_verify(), _as_latex(latex)
    if not without_text_commands(latex).strip():
        return []
    usual = library.LatexExtractionConfig(boxed_match_priority=0)
    cleaning = replace(usual.normalization_config, units=drops_unit)
    found: list[Any] = library.parse(
        rf"\boxed{{{latex}}}",
        [replace(usual, normalization_config=cleaning)],
        extraction_mode="first_match",
        parsing_timeout=None,
    )
    return found


@cache
def _math_verify() -> ModuleType:
    """Its own time limits are off: they would turn a slow machine into wrong answers."""
    try:
        import math_verify
    except ImportError:
        raise missing_extra("math", "builtin:math") from None
    logging.getLogger("math_verify").setLevel(logging.ERROR)  # It warns that they are off.
    library: ModuleType = math_verify
    return library
