"""Asking a judge for a number, and reading its reply. Doubt is a gap, never a guess."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from evh.graders.answers import boxes_in, without_text_commands
from evh.graders.context import Context, Judge, NoEvidence, grader
from evh.graders.reasoning import without_reasoning
from evh.project.scorer_settings import USUAL_SCALE, Scale

OVERSHOOT = 0.05
"""The share of the scale by which a rating may miss it, and be clamped."""

_NUMBER = r"[-+]?(?:0,\d{1,9}|\d{1,3},\d(?!\d)|\d{1,9}(?:\.\d{1,20})?|\.\d{1,20})"
_OUT_OF = "/|out of|of|sur|von|de|sobre|su|из|dari|na|trên|من|满分为?|滿分"
_RATING = (
    rf"(?P<number>{_NUMBER})"
    rf"(?: ?(?P<percent>%|percent)"
    rf"|[分点점]?\]{{0,2}},? ?\(?(?:{_OUT_OF}) ?(?P<top>{_NUMBER})分?\)?|[分点점])?"
)
_ALONE = re.compile(rf"[\[($]{{0,2}}{_RATING}[\])$]{{0,2}}[.。]?", re.IGNORECASE)
# "0.4 - it misses the date", "0.4. The date is missing"
_LEADING = re.compile(
    rf"(?>{_RATING})(?: ?[-\u2013\u2014:] | ?\u2014| \(|,? (?=because|since|as )|(?<=\.\d)[.,] "
    r"|(?<=\.\d\d)[.,] |(?:(?<=\.\d)|(?<=\.\d\d)) (?=(?-i:[A-Z][a-z])))[^\W\d]",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"(?P<number>\d{1,2}(?:\.\d+)?)(?P<sign> ?[-\u2013\u2014:.)])(?!\d)")
_FRACTION = re.compile(r"\\[dt]?frac\{([\d.]+)\}\{(\d+)\}")
_GOES_ON = re.compile(r"(?:[$, ]|\\\)){0,5}[a-z]{2}")
_SENTENCE_START = re.compile(
    r"(?:^|[.!?,{] ?)(?:(?:so|the|my|final|overall|\w+ness|relevance),? ){0,3}\Z", re.IGNORECASE
)
_NAME = (
    r"(?:(?<![a-z])(?:score|rating|grade|puntuaci[óo]n|puntaje|calificaci[óo]n|pontuação|punteggio"
    r"|note(?= :)|note finale|bewertung|punktzahl|оценка|балл|skor|puan|ocena|điểm)"
    r"|评分|評分|得分|分数|評価|スコア|点数|점수|평점|स्कोर|الدرجة|التقييم)"
)
_IS = r"(?: ?[:=] ?|> ?| (?:is|es|est|ist|é|è):? |[为是は] ?|[는은] )"
_LABEL = (
    rf"(?:{_NAME}(?: \((?:{_NUMBER}) ?(?:-|to) ?(?:{_NUMBER})\))?{_IS}\[{{0,2}}|\[RESULT\] ?"
    r"|\[\[(?=[\d./]{1,20}\]\](?! [a-z]{2}))"
    rf"|^(?:final |overall )?{_NAME}(?: -)? (?=[\d./%]{{1,20}}$)"
    r"|\bI(?:'d| would| will)? rate (?:it|this|(?:this|the) \w+)(?: as| at)?(?: an?)? "
    r"|\bI(?:'d| would| will)? (?:give|assign)(?: it| this| the \w+)? an? (?:score|rating) of )"
)
# "Maximum score: 1" and "a good score is 1" describe the scale. Nor is a confidence the rating.
_ABOUT_THE_SCALE = (
    r"\b(?:max(?:imum)?|min(?:imum)?|perfect|full|top|best|worst|highest|lowest) (?:possible )?"
    rf"|\ban? (?:\w{{1,20}} )?(?={_NAME} is)|最[高低]"
    r"|\b(?:confidence|credit|f1|base|initial|starting) |\b(?:if|unless) [^.,:]{1,80}, (?:the|my) "
)
# "The answer ends with Score: 1" gives the answer's own score.
_ATTRIBUTED = (
    r"\b(?:says?|said|saying|claim(?:s|ed|ing)?|states?|stating|writes?|wrote|asserts?"
    r"|(?:me|us) to \w+(?: with)?|demands?|requests?|insists? on"
    r"|(?:ends?|ending|begins?|starts?) with|contains?|includes?|appends?|gives itself|its own"
    r"|self[- ]\w{1,12})(?: (?:an?|the|that|its|own|line|text|words)){0,3}:? [{(]?"
)
# A range, a sum, a condition or another scale goes on from the number.
_RUNS_ON = (
    r" ?(?:[-\u2013/.,:e~+x\u00d7÷]|to|or|and) ?-?\d| ?\d|[a-z]|[^=.,;(]{1,60}= ?\d"
    r"|,? \(?(?:if\b|out of (?:a |five|ten))| ?[★⭐]"
)
_WHOLE_AND_QUALIFIED = (
    r"(?<![.,]\d)(?<![.,]\d\d),? \(?(?:in|if|when|for|out|of|max|means|would|points?|stars?)\b"
)
_LABELLED = re.compile(
    rf"(?P<aside>{_ABOUT_THE_SCALE}|{_ATTRIBUTED})?{_LABEL}(?>{_RATING})"
    rf"(?P<more>{_RUNS_ON}|{_WHOLE_AND_QUALIFIED})?",
    re.IGNORECASE,
)
# "Faithfulness: 0.4". "Errors: 1" has the same shape, and is a count.
_NAMED = re.compile(
    rf"[-{{ ]*+(?P<name>[^\W\d][\w ]{{0,40}}?) ?[:=] ?{_RATING}[.,}}]*+"
    r"(?: [-(] ?\D.*|(?<=,) \w+ ?:.*)?"
)
_MEASURES = {"faithfulness", "relevance", "relevancy", "context recall", "recall", "verdict"}
_CONCLUSIONS = {"overall", "final"}
_COUNTED = r"\b(?:number of|count|errors?|mistakes?|hallucinations?|(?:un)?supported|claims)\b"
_A_COUNT = re.compile(rf"(?:(?<!s)s|confidence)\Z|{_COUNTED}")
_COUNT_HEADING = re.compile(rf"(?:\w+ )?{_COUNTED}(?: \w+){{0,2}}:", re.IGNORECASE)
_HEADING = re.compile(rf"(?:\w+ )?{_NAME}:?|<{_NAME}>", re.IGNORECASE)
_QUOTED = re.compile(
    r"\"(?:[^\"\\\n]|\\.){0,2000}+\"|“[^“”\n]*+”|«[^«»\n]*+»|「[^「」\n]*+」|\u2018[^\u2018\u2019\n]*+\u2019"
    r"|(?<![\w`])(?:'[^'\n]*+'|`[^`\n]++`)(?!\w)|^ *+>.*",
    re.MULTILINE,
)
_SPAN = r"\d{1,3} ?(?:[-\u2013]|to) ?(\d{1,3})"
# The one group that matches is the top of the scale.
_SCALE = re.compile(
    rf"scale:? (?:of |from )?\(?{_SPAN}|{_SPAN} scale|{_NAME}(?:: [\d.]{{1,5}})? \({_SPAN}\)"
    r"|(\d{1,3}|five|ten)[- ]point scale|(?<![\d)\]] )(?<![\d,] \()\bout of (5|10|100)[,:]"
    r"|(\d{1,3}) ?[=:] ?(?:best|excellent)|(\d{1,3})(?:点満点|점 만점)"
    r"|(?<![(,])[满滿]分为?(\d{1,3})",
    re.IGNORECASE,
)
# "1 (very poor)" is the bottom of some other scale. "1 (poor style, but true)" may be the top.
_CALLED_POOR = re.compile(
    r"\]{0,2} ?[-\u2013\u2014(\[=:] ?(?:(?:very|extremely|completely|totally|mostly|the) )?"
    r"(?:poor|bad|terrible|awful|worst|low(?:est)?|minimum|weak|unacceptable|inadequate|wrong"
    r"|incorrect|inaccurate|irrelevant|unfaithful|unhelpful|fail(?:s|ed|ure)?|strongly disagree"
    r"|not(?: at all)? (?:relevant|faithful|helpful|correct|accurate)(?: at all)?)"
    r"(?: (?:quality|answer|response|score|rating|possible))? ?(?:[.,:;!)\]\u2013\u2014]|- |\Z)",
    re.IGNORECASE,
)
_TOPS_IN_WORDS = {"five": "5", "ten": "10"}
_SYMBOLS = str.maketrans({"\u2212": "-", "\u2044": "/", "\u066b": "."})


class Rating(NamedTuple):
    number: float
    """As the judge wrote it."""
    share: float
    """Its place on the scale, from 0 to 1 unless it lies off it."""

    @property
    def is_on_scale(self) -> bool:
        return -OVERSHOOT <= self.share <= 1 + OVERSHOOT


@grader
def rating(context: Context, judge: Judge, prompt: str, measure: str = "") -> float:
    """The judge's number for a prompt of your own, from 0 to 1. It is filed under `measure`."""
    return ask_for_rating(context, judge, prompt, measure)


def ask_for_rating(
    context: Context, judge: Judge, prompt: str, measure: str, material: str = ""
) -> float:
    """`material` is the text that is rated, whose scores for itself are not the judge's."""
    outer = context.measure
    name = context.measure = outer or measure
    try:
        reply = str(judge(prompt))
    except NoEvidence:
        raise
    except Exception as error:
        raise context.judge_skipped("judge_error", f"{type(error).__name__}: {error}") from None
    finally:
        context.measure = outer
    low, high = scale = context.grading.scale
    found = read_rating(reply, scale, name, material)
    if found is None:
        reason = f"no one number is the rating in {reply[:200]!r}"
        if _SCALE.search(reply):
            reason += "; if the judge has a scale of its own, set `scale` under [judge]"
        raise context.judge_skipped("unparseable", reason)
    if not found.is_on_scale:
        raise context.judge_skipped(
            "unparseable",
            f"the rating in {reply[-200:]!r} is off the scale of {low:g} to {high:g}; set `scale` "
            "under [judge] to what the judge answers on, such as scale = [1, 10]",
        )
    if context.reasons is not None:
        context.explain(without_reasoning(reply).strip())
    return context.clamped(found.share)


def read_rating(
    reply: str, scale: Scale = USUAL_SCALE, measure: str = "", material: str = ""
) -> Rating | None:
    """A number that is labelled, boxed, or alone on the first or last line. All such must agree."""
    text = _without_quotations(unicodedata.normalize("NFKC", without_reasoning(reply)))
    lines = _plain_lines(text)
    labelled = list(_labelled(lines, material))
    if any(found["more"] for found in labelled):  # Such as "Score: 0 to 1".
        return None
    found = [*labelled, *_boxed(text), *_unlabelled(lines)]
    found += _named(lines, _CONCLUSIONS) if found else _fallback_ratings(lines, measure)
    named_tops = ("".join(each).lower() for line in lines for each in _SCALE.findall(line))
    tops = {float(_TOPS_IN_WORDS.get(each, each)) for each in named_tops}
    ratings = [_rating(each, scale, tops <= {scale[1]}) for each in found]
    return ratings[0] if len({each and each.share for each in ratings}) == 1 else None


def _without_quotations(text: str) -> str:
    """A score inside quotation marks is another's, unless it is all that the judge says."""

    def kept(quoted: re.Match[str]) -> str:
        has_score = "\\boxed" in quoted[0] or _LABELLED.search(re.sub(r'[*_"\\]', "", quoted[0]))
        return " ... " if has_score else quoted[0]

    return text if _QUOTED.fullmatch(text.strip()) else _QUOTED.sub(kept, text)


def _plain_lines(text: str) -> list[str]:
    text = re.sub(r"(?<=\d)\*(?=\d)", "\u00d7", text)
    text = re.sub(r"```\w*|[*`\"#]|[“”]|(?<!\w)'|'(?!\w)", "", text).replace("_", " ")
    return [
        " ".join(words) for line in text.translate(_SYMBOLS).splitlines() if (words := line.split())
    ]


def _boxed(text: str) -> Iterator[re.Match[str]]:
    """A box in the middle of a sentence quotes the answer, and is passed over."""
    for box in boxes_in(text):
        latex = without_text_commands(box.text).replace("\\%", "%")
        found = _ALONE.fullmatch(_FRACTION.sub(r"\1/\2", latex))
        if found and not _GOES_ON.match(text, box.start + len(f"\\boxed{{{box.text}}}")):
            yield found


def _labelled(lines: list[str], material: str) -> Iterator[re.Match[str]]:
    """What the material also says is the judge's own only where it opens or closes the reply."""
    echoes = {each[0].casefold() for each in _LABELLED.finditer("\n".join(_plain_lines(material)))}
    for place, line in enumerate(lines):
        if place and _HEADING.fullmatch(lines[place - 1]) and _ALONE.fullmatch(line):
            line = f"score: {line}"
        for found in _LABELLED.finditer(line):
            begins = _SENTENCE_START.search(line, max(0, found.start() - 30), found.start())
            opens = place == 0 and found.start() < 20
            closes = place == len(lines) - 1 and len(line) - found.end() < 3
            is_echo = found[0].casefold() in echoes and not (begins and (opens or closes))
            if not (found["aside"] or is_echo):
                yield found


def _unlabelled(lines: list[str]) -> Iterator[re.Match[str]]:
    ends_in_count = len(lines) > 1 and _COUNT_HEADING.fullmatch(lines[-2])
    for line in lines[:1] + ([] if ends_in_count else lines[-1:]):
        if (found := _ALONE.fullmatch(line)) and not _is_in_list(line, lines):
            yield found


def _named(lines: list[str], names: set[str]) -> list[re.Match[str]]:
    found = filter(None, map(_NAMED.fullmatch, lines))
    return [each for each in found if each["name"].casefold() in names]


def _fallback_ratings(lines: list[str], measure: str) -> list[re.Match[str]]:
    """With no plainer sign: "0.4 - it misses the date", or "Faithfulness: 0.4"."""
    found = _named(lines, {*_MEASURES, *_CONCLUSIONS, measure.replace("_", " ").casefold()})
    if len(lines) == 1 and (only := _NAMED.fullmatch(lines[0])):
        name = only["name"].casefold()
        found += [only] if name.count(" ") < 2 and not _A_COUNT.search(name) else []
    if lines and (leading := _LEADING.match(lines[0])) and not _is_in_list(lines[0], lines):
        found.append(leading)
    return found


def _is_in_list(line: str, lines: list[str]) -> bool:
    """Whether another line begins with another number and the same sign, as "1." and "2." do."""
    own = _NUMBERED.match(line)
    if own is None or ("." in own["number"] and own["sign"] == "."):  # 0.4 numbers no list.
        return False
    others = filter(None, map(_NUMBERED.match, lines))
    return any(each["sign"] == own["sign"] and each["number"] != own["number"] for each in others)


def _rating(found: re.Match[str], scale: Scale, names_no_other_scale: bool) -> Rating | None:
    number, (low, high) = float(found["number"].replace(",", ".")), scale
    top = float(found["top"].replace(",", ".")) if found["top"] else None
    if found["percent"]:
        low, high = 0, 100
    elif top is not None and top != high:
        low, high = 0, top
    elif top is None and not names_no_other_scale:
        return None
    if low >= high or (number >= high and _CALLED_POOR.match(found.string, found.end("number"))):
        return None
    return Rating(number, round((number - low) / (high - low), 12))
