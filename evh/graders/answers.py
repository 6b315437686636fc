"""Finding what a reply marks as its answer. What the answer says is for each grader to read."""

import re
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from evh.graders.json_objects import objects_in, parse_object
from evh.graders.reasoning import without_reasoning
from evh.project.goldens import output_text

# These bound the work on any one mark, so that the time is linear in the reply's length.
LONGEST_MARK = 2000
_MOST_MARKS = 20

_SPACED_WORDS = (
    "answers?|ans|r[ée]ponse|respuesta|resposta|risposta|antwort|antwoord|ответ|відповідь|odpowiedź"
    "|odpověď|răspuns(?:ul)?|válasz|svar(?:et)?|vastaus|απάντηση|jawaban(?:nya)?|jawapan|jibu"
    "|đáp án|đáp số|câu trả lời|الإجابة|الجواب|پاسخ|جواب|התשובה|תשובה"
)
_VERB_LAST_WORDS = "cevap|yan\u0131t|उत्तर|जवाब|উত্তর"
_UNSPACED_WORDS = "答案|答え|回答|正解|解答|答|정답|답|คำตอบ"
_FINAL = (
    "final|finale|correct|correcta|correcte|correta|corretta|actual|right|richtige|endgültige"
    "|definitiva|akhir|yang benar|đúng|cuối cùng|النهائية|الصحيحة|итоговый|окончательный|правильный"
)
_IS = (
    "is|are|(?:must|should|will|has to|(?P<would>would|seems to|appears to)) be|est|es|é|è|ist"
    "|lautet|sería|será|är|er|je|jest|este|adalah|ialah|là|ni|είναι|هي|هو|היא"
)
# "The final answer is", "**Answer:**", a heading "Answer", and GSM8K's "A:" and "####".
_LABEL = re.compile(
    rf"(?:(?<![^\W_])(?:{_SPACED_WORDS}|(?<=final )(?:result|solution))"
    rf"(?: (?:{_FINAL})| to (?:the|this|your) (?:\w{{1,12}} )?(?:question|problem)| here)?"
    r"(?:,? (?:therefore|then|thus),?)?[*_\"']{0,3}+"
    rf"(?: (?:{_IS})\b| ?[:\uff1a=]| [-\u2013\u2014] |(?P<heading>[ \r]*+(?=\n)))"
    rf"|(?:{_VERB_LAST_WORDS})(?:\*{{0,2}} ?:| है| হলো|(?= [\d(*$]| (?-i:[A-Z])\b))"
    rf"|(?:{_UNSPACED_WORDS})\*{{0,2}} ?(?:[:\uff1a】]|(?:应该?|就)?[是为為选選]|は、?|은|는|คือ)"
    r"|actually,? it(?:'s| is| should be)\b"
    r"|^(?P<gsm8k>(?-i:A):(?=[^\n]*+\s*+\Z)|####(?= ?[-$]?\d[\d,.]*+[ \r]*+$)))",
    re.IGNORECASE | re.MULTILINE,
)
_LABEL_START = re.compile(
    f"{_SPACED_WORDS}|{_VERB_LAST_WORDS}|{_UNSPACED_WORDS}|result|solution|actually|a:|####"
)
_IS_FINAL = re.compile(rf"\b(?:{_FINAL})\b|最终|最終|正确|正確|최종|अंतिम", re.IGNORECASE)
# What precedes a label in "if the answer is 5" and "a common wrong answer is 5".
_NOT_ITS_OWN = re.compile(
    r"\b(?:(?:if|whether|suppose|assume|assuming|think|thought)(?<!\bi think)(?<!\bwe think)"
    r"(?: that)? (?:the|my|our)(?: \w+)?|wrong|incorrect|tempting|naive|another|previous|earlier"
    r"|mauvaise|falsche) $",
    re.IGNORECASE,
)
_LINE_START = re.compile(r"(?:\A|\n)[\s#>*_-]*+(?:\w++ ){0,2}\Z")
_BEFORE_CONTENT = re.compile(r"(?:[\s:\uff1a]|[*_]{1,3}+(?=[\s:\uff1a])|```\w*+)*+")
_CONTENT = re.compile(r"\$\$.*?\$\$|\\\[.*?\\\]|[^\n]*", re.DOTALL)
# The "1." or "A." under "Answer:" is no answer where a "2." or "B." follows.
_FIRST_OF_LIST = re.compile(r"[*(]*+([1Aa])[.):].*?\n\W*+(?:2|[Bb])[.):]", re.DOTALL)
_SENTENCE_END = re.compile(r"(?<!\bRs)(?<!\bapprox)(?<!\bca)(?<!\\)[.!?][*_]*+(?:\s|\Z)|[。।]")
_REASON = re.compile(
    r",? (?:because|since|porque|parce|weil|perché|потому)\b|[,;] (?:as|which|not|car|da)\b"
    r"|[,\uff0c]?因为|(?:です|입니다)\Z"
)
ASIDE = re.compile(
    r"[\W_]*+(?:\Z|(?:let(?:'s| us| me) )?(?:to |quick |double-)?(?:check|verif|note|explanation"
    r"|reason|because|why|this is|that is|here|proof|work|steps|breakdown|calculation|i hope"
    r"|let me know|验证|检验|解析|解释))",
    re.IGNORECASE,
)
"""The start of what follows an answer without changing it."""

_FIELD = re.compile(
    rf"(?P<final>final[_ -]?)?(?:{_SPACED_WORDS}|{_VERB_LAST_WORDS}|{_UNSPACED_WORDS})"
    r"|(?P<weak>(?:correct|selected|answer)[_ ]?(?:answer|option|choice|letter)|choice|result)",
    re.IGNORECASE,
)
_TAG = re.compile(
    r"[<\[](?P<closes>/?)(?:final[_ -]?)?answer[>\]]|<\|(?:begin|(?P<ends>end))_of_box\|>",
    re.IGNORECASE,
)
_BOX = re.compile(r"\\(?:boxed|fbox)(?: *+\{| ([^\s$]{1,99}))")
_BRACE = re.compile(r"\\.|[{}]")
_BETWEEN_BOXES = re.compile(r"(?:[\s$,;]|\\[()\[\], ]|\\q?quad|\\text\{|\}|or|and|或|和)*+")
_BOLD = re.compile(
    r"(?<![A-Za-z0-9)])(\*\*|__)(?=\S)(?P<text>[^\n]{1,200}?)(?<=\S)\1"
    r"|<(?:b|strong)>(?P<html>[^<\n]{1,200})</(?:b|strong)>"
)
_HEADING = re.compile(r"(?:step|part|case|method|paso|étape|schritt|шаг|步骤) ?\d|\d+[.)] ", re.I)
_DENIED_BEFORE = re.compile(r"(?:\bnot|n['\u2019]t|\bthan|instead of|不是) ?(?:be )?\Z", re.I)
DENIED_AFTER = re.compile(
    r"[\s*)]*+(?:is|are|was|would be)(?: not|n['\u2019]t"
    r"| (?:also )?(?:wrong|incorrect|false|unlikely))"
    r"| ?是?(?:错误|不正确|不对)"
)
_TEXT_COMMAND = re.compile(r"\\(?:text(?:bf|it|rm|normal)?|math(?:bf|rm|sf)|mbox) ?\{([^{}]*+)\}")


class Mark(NamedTuple):
    """A box's content, or the rest of the line after a label such as "Answer:"."""

    text: str
    start: int
    is_box: bool = False
    is_firm: bool = True
    """False for "the answer is" in passing, which a box before it overrules."""
    opens_work: bool = False
    """After a bare "Answer:" more text follows, so this may be only the first step."""

    @property
    def claim(self) -> str:
        """The first sentence, less any reason that it gives."""
        if self.is_box:
            return self.text
        return _REASON.split(_SENTENCE_END.split(self.text, maxsplit=1)[0], maxsplit=1)[0]


class Bold(NamedTuple):
    text: str
    start: int
    end: int


class Reply:
    """A reply's text without its reasoning, and the places in it that may hold the answer."""

    def __init__(self, raw: str) -> None:
        is_object = raw.lstrip().startswith("{") and parse_object(raw) is not None
        self.visible = raw if is_object else without_reasoning(raw)
        enclosed = _in_field(self.visible) if is_object else None
        if enclosed is None and any(sign in self.visible for sign in "<[{"):
            enclosed = _in_tag(self.visible) or _in_field(self.visible)
        self.is_enclosed = enclosed is not None
        self.text = self.visible if enclosed is None else enclosed
        """The answer tag's or JSON field's content where there is one, and else `visible`."""

    @cached_property
    def marks(self) -> list[Mark]:
        """The likeliest first: the last stands, unless it only mentions an answer after a box."""
        boxes = boxes_in(self.text)
        ranked = [(2, each.start, each) for each in boxes]
        for found in deque(matches_at(_LABEL, _LABEL_START, self.text), _MOST_MARKS):
            if (label := _label(found)) and not (boxes and _BOX.search(label.claim)):
                rank = 0 if found["would"] else 2 if label.is_firm or not boxes else 1
                ranked.append((rank, label.start, label))
        return [mark for *_, mark in sorted(ranked, reverse=True)]

    @cached_property
    def bold(self) -> list[Bold]:
        """In the reply's order, less headings and what it denies."""
        if not ("**" in self.text or "__" in self.text or "<" in self.text):
            return []
        found = deque(_BOLD.finditer(self.text), _MOST_MARKS)
        return [
            Bold(each["text"] or each["html"], *each.span()) for each in found if _is_claim(each)
        ]


def boxes_in(text: str) -> list[Mark]:
    """Boxes side by side are one answer. A box that never closes is an empty one."""
    boxes: list[Mark] = []
    end = 0
    for found in deque(_BOX.finditer(text), _MOST_MARKS) if "\\" in text else ():
        if found.start() < end:
            continue
        closing = found.end() if found[1] else _closing_brace(text, found.end())
        if closing is None:
            boxes.append(Mark("", found.start(), is_box=True))
        elif content := (found[1] or text[found.end() : closing]).strip():
            between = boxes and _BETWEEN_BOXES.fullmatch(text, end, found.start())
            if between and between[0].strip(" \r\n$\\[]()") and boxes[-1].text != content:
                joint = " or " if "or" in between[0] or "或" in between[0] else ", "
                content = boxes.pop().text + joint + content
            boxes.append(Mark(content, found.start(), is_box=True))
            end = closing + 1
    return boxes


def without_text_commands(latex: str, space: str = "") -> str:
    for _ in range(2 if "\\" in latex else 0):  # As in \text{\textbf{B}}.
        latex = _TEXT_COMMAND.sub(rf"{space}\1", latex)
    return latex


def matches_at(
    pattern: re.Pattern[str], starts: re.Pattern[str], text: str
) -> Iterator[re.Match[str]]:
    """A slow pattern, tried only where a quick one finds its first word in the lower-case text."""
    lower = text.replace("\u0130", "i").lower()  # The one letter that grows in lower case.
    return filter(None, (pattern.match(text, word.start()) for word in starts.finditer(lower)))


def _closing_brace(text: str, start: int) -> int | None:
    depth = 1
    for brace in _BRACE.finditer(text, start, start + LONGEST_MARK):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if depth == 0:
            return brace.start()
    return None


def _label(found: re.Match[str]) -> Mark | None:
    text = found.string
    before = text[max(0, found.start() - 40) : found.start()]
    is_bare = found["heading"] is not None or found[0].endswith((":", "\uff1a"))
    begins_line = is_bare and _LINE_START.search(before) is not None
    if _NOT_ITS_OWN.search(before) or (found["heading"] is not None and not begins_line):
        return None
    gap = _BEFORE_CONTENT.match(text, found.end(), found.end() + LONGEST_MARK)
    assert gap
    rest = text[gap.end() : gap.end() + LONGEST_MARK]
    content = _CONTENT.match(rest)
    if not (content and content[0]) or ("\n" in gap[0] and _FIRST_OF_LIST.match(rest)):
        return None
    if len(content[0]) == LONGEST_MARK and not _SENTENCE_END.search(rest[:-1]):
        return None
    is_final = bool(found["gsm8k"] or _IS_FINAL.search(before[-16:] + found[0]))
    sentence_end = _SENTENCE_END.search(content[0])
    goes_on = not ASIDE.match(rest, sentence_end.end() if sentence_end else content.end())
    return Mark(
        content[0].strip(),
        gap.end(),
        is_firm=is_final or begins_line,
        opens_work=is_bare and goes_on and not is_final,
    )


def _in_tag(text: str) -> str | None:
    content, start = None, None
    for tag in _TAG.finditer(text):
        if not (tag["closes"] or tag["ends"]):
            start = tag.end()
        elif start is not None:
            content, start = text[start : tag.start()].strip() or content, None
    return content


def _in_field(text: str) -> str | None:
    """An object counts where no label or box follows it."""
    for found in reversed(deque(objects_in(text), _MOST_MARKS)):
        keys = [key for key in map(_FIELD.fullmatch, found.value) if key]
        if not keys:
            continue
        rest = text[found.end :]
        if any(matches_at(_LABEL, _LABEL_START, rest)) or _BOX.search(rest):
            return None
        best = max(keys, key=lambda key: (bool(key["final"]), not key["weak"]))
        return _field_text(found.value[best[0]])
    return None


def _field_text(value: object) -> str:
    try:
        return output_text(value)
    except (UnicodeEncodeError, RecursionError):
        return ""


def _is_claim(bold: re.Match[str]) -> bool:
    text, content = bold.string, bold["text"] or bold["html"]
    return not (
        content.endswith((":", "\uff1a"))
        or text.startswith((":", "\uff1a"), bold.end())
        or _HEADING.match(content)
        or _DENIED_BEFORE.search(text, max(0, bold.start() - 16), bold.start())
        or DENIED_AFTER.match(text, bold.end(), bold.end() + 40)
    )
