"""Asking a judge for a number from 0 to 1, and reading its reply. Doubt is a gap, never a guess."""

import math
import re

from evh.graders.context import Context, Judge, NoEvidence, grader

_NUMBER = r"[-+]?(?:0,\d{1,9}|\d{1,9}(?:\.\d{1,20})?|\.\d{1,20})"
_RATING = (
    rf"(?P<number>{_NUMBER})"
    rf"(?: ?(?P<percent>%|percent)|,? ?\(?(?:/|out of|of) ?(?P<scale>{_NUMBER})\)?)?"
)
_ALONE = re.compile(rf"[\[(]{{0,2}}{_RATING}[\])]{{0,2}}\.?", re.IGNORECASE)
_NAME = "(?:score|rating|grade)"
_LABEL = rf"\b{_NAME}(?: ?[:=>] ?| is:? )\[{{0,2}}"
# "Maximum score: 1" and "a good score is 1" describe the scale, and rate nothing.
_ABOUT_THE_SCALE = (
    r"\b(?:max(?:imum)?|min(?:imum)?|perfect|full|top|best|worst|highest|lowest) (?:possible )?"
    rf"|\ban? (?:\w{{1,20}} )?(?={_NAME} is)"
)
_RUNS_ON = r" ?(?:[-\u2013/.,e]|to|or|and) ?-?\d|\w"
_WHOLE_AND_QUALIFIED = (
    r"(?<![.,]\d)(?<![.,]\d\d),? \(?(?:in|if|when|for|out|of|max|means|would|points?|stars?)\b"
)
_LABELLED = re.compile(
    rf"(?P<aside>{_ABOUT_THE_SCALE})?{_LABEL}(?>{_RATING})"
    rf"(?P<more>{_RUNS_ON}|{_WHOLE_AND_QUALIFIED})?",
    re.IGNORECASE,
)
_SPAN = r"(\d{1,3}) ?(?:[-\u2013]|to) ?(\d{1,3})"
_SCALE = re.compile(rf"scale:? (?:of |from )?\(?{_SPAN}|{_SPAN} scale", re.IGNORECASE)
_REASONING_ENDS = re.compile(r"</(?:think|thinking|reasoning)>", re.IGNORECASE)
_REASONING_BEGINS = re.compile(r"<(?:think|thinking|reasoning)>", re.IGNORECASE)


@grader
def rating(context: Context, judge: Judge, prompt: str, measure: str = "") -> float:
    """The judge's number for a prompt of your own. The reply is filed under `measure`."""
    return ask_for_rating(context, judge, prompt, measure)


def ask_for_rating(context: Context, judge: Judge, prompt: str, measure: str) -> float:
    outer, context.measure = context.measure, context.measure or measure
    try:
        reply = str(judge(prompt))
    except NoEvidence:
        raise
    except Exception as error:
        raise context.judge_skipped("judge_error", f"{type(error).__name__}: {error}") from None
    finally:
        context.measure = outer
    value = read_rating(reply)
    if value is None:
        raise context.judge_skipped(
            "unparseable", f"no one number is the rating in {reply[:200]!r}"
        )
    return context.clamped(value)


def read_rating(reply: str) -> float | None:
    """A number that is labelled, or alone on the first or last line. All such must agree."""
    verdict = _REASONING_ENDS.split(reply)[-1]
    if _REASONING_BEGINS.search(verdict):  # It was cut off while still thinking.
        return None
    plain = (" ".join(line.split()) for line in re.sub(r"[*_`\"#]", "", verdict).splitlines())
    lines = list(filter(None, plain))
    labelled = [found for line in lines for found in _LABELLED.finditer(line) if not found["aside"]]
    if any(found["more"] for found in labelled):  # Such as "Score: 0 to 1".
        return None
    alone = filter(None, map(_ALONE.fullmatch, lines[:1] + lines[-1:]))
    tops = {each[1] or each[3] for line in lines for each in _SCALE.findall(line)}
    values = {_value(found, tops <= {"1"}) for found in (*labelled, *alone)}
    return values.pop() if len(values) == 1 else None


def _value(found: re.Match[str], on_our_scale: bool) -> float | None:
    number, percent, scale = found.group("number", "percent", "scale")
    if not (percent or scale or on_our_scale):
        return None
    divisor = 100 if percent else float(scale.replace(",", ".")) if scale else 1
    return round(float(number.replace(",", ".")) / divisor, 12) if 0 < divisor < math.inf else None
