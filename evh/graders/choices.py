"""The grader of multiple choice."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterable
from typing import Any

from evh.graders.answers import DENIED_AFTER, LONGEST_MARK, Reply, matches_at, without_text_commands
from evh.graders.context import Context, NoEvidence, grader
from evh.project.items import Item

Letters = frozenset[str]
"""Empty where a reply hedges, or picks nothing. None stands for text that says nothing of it."""

_ALONE = re.compile(r"[\W_]*+([A-Za-z])[\W_]*+")
_USUAL_ENDING = re.compile(
    r"(?:\. |\n)(?:The|So the|Therefore, the) answer is \(([A-Z])\)\.?\s*+\Z"
)
_LAYOUT = re.compile(r"\\boxed|\\[()\[\],; ]|[*_`${}\"“”„«»「」]|(?<!\w)'|'(?!\w)")
_BRACKETS = str.maketrans("[]【】", "()()")
_OPTION = (
    r"(?:options?|choices?|letters?|answer|alternativa|opción|opção|opzione|letra|lettre|lettera"
    r"|l'option|вариант|选项|選項|選択肢|विकल्प|pilihan)"
)
# What may stand between a label and its letter: "is most likely option B".
_FILLERS = re.compile(
    rf"(?:[\s:,-]|(?i:{_OPTION}|the|therefore|thus|then|clearly|definitely|probably|most|likely"
    rf"|indeed|actually|still|both|la|el|die|a(?= {_OPTION}))(?![a-z])|a(?= \(?[A-Z]\b))*+"
)
_LINKS = (
    r"(?:or|and|because|since|as|is|which|given|seems|fits|matches|porque|pois|car|parce|weil"
    r"|perché|ist|est|es|y|o|ou|et|und|oder)\b"
)
_LETTER = re.compile(
    r"\( ?([A-Za-z]) ?\)"
    # A, I and a lower-case letter may be words, so no other word may follow them.
    rf"|(?:([B-HJ-Z])|([AI])(?! (?!{_LINKS})[a-zà-ÿ])|([a-z])(?! (?!{_LINKS})\w))"
    r"(?![A-Za-zÀ-ÿ\d+^(/]|'[a-z]{1,2}\b|[-.][A-Za-z]| ?[=+<>]|\. (?:coli|elegans)| cells?\b"
    r"|(?<=I)(?:,| and| or) I[IV]\b| \\c[au]p)"
    r"|([A-Z])(?=/[A-Z]\b)"
)
# "AC". The letters must be in order, so that "BAD" is a word.
_RUN_TOGETHER = re.compile(r"(?=[A-J]{2})A?B?C?D?E?F?G?H?I?J?(?![A-Za-z\d]| [A-Za-z\d=])")
# What stands between the letters of "A and C", or of the hedge "A or C".
_JOINT = re.compile(
    r"\)?(?:(?P<hedge>[ ,(]*+(?:(?:and/)?or\b|/|ou\b|oder\b|o\b|или|或者?|か|또는)"
    r"(?: maybe| perhaps| possibly)?)"
    r"|,? ?(?:and\b|&|und\b|et\b|y\b|и\b|和|与|と)|[,;、]|(?= \(?[A-Z]\)?(?: \(?[A-Z]\)?)*\.?$))"
    rf" ?(?i:{_OPTION} ?)?"
)
_OR_ANOTHER = re.compile(r"[^.;\n]{0,80}?\bor (?:maybe |perhaps |option )?\(?[A-Z]\)")
_SPEAKS_OF_IT = re.compile(r"\)? (?!(?:and|or|are|because|since|und|et|y|oder|ou)\b)[a-z]")
_CALLED_WRONG = re.compile(r"\)? is (?:wrong|incorrect|not (?:correct|right|the answer))")
_WITH_REASON = re.compile(r"[A-Z],? (?:because|since|as)\b")
_NONE = re.compile(r"(?:none|neither|not (?:among|listed|one of|in the|provided|given))\b", re.I)
_EITHER = re.compile(r"either ", re.IGNORECASE)

_BEST = (
    r"(?:correct|right|best|final|closest|true|most (?:\w+ )?(?:likely|accurate|appropriate"
    r"|suitable|plausible|reasonable))"
)
_PICKS = re.compile(
    rf"\b(?:{_BEST}|my) (?:\w+ )?"
    r"(?:options?|choices?|answers?|match|statement|one|pick|guess|letter)"
    r"[^.:\n]{0,60}?(?: is| are| would be|:)"
    r"|\b(?:I|we)(?:'d|'ll|'m| would| will| am)? (?:go(?:ing)? with|choose|chose|pick|select|say)"
    r"|\b(?:corresponds? to|matches|closest to)(?= (?:answer )?(?:option|choice))"
    r"|\bclosest is|^(?:choice|option|selection):|(?<![不能要])[选選][择擇]?(?=:? ?\(?[A-Z])"
    r"|正确的?选项[是为]|而是(?=[A-Z])"
    r"|\bboth (?=(?-i:\(?[A-Z]\)?(?:, | and )){1,5}\(?[A-Z]\)? are (?:both |all )?correct)"
    r"|(?:opción correcta|alternativa correta|richtige option|bonne option) (?:es|é|ist|est)",
    re.IGNORECASE | re.MULTILINE,
)
_PICK_STARTS = re.compile(
    r"correct|right|best|final|closest|true|most |my |i[ ']|we[ ']|correspond|matches|choice:"
    r"|option:|selection:|both |opción|alternativa|richtige|bonne|[选選正而]"
)
_CALLED_RIGHT = re.compile(
    r"(?=[A-Z(])(?<![A-Za-z(])(?<![ n]or )\(?([A-Z])\)?(?:(?: is| seems| would be)(?: therefore)?"
    rf" (?:(?:the )?{_BEST}|the answer)\b| ?(?:选?项)?[是为]?正确|が正解|입니다|です)"
)
_LISTED = re.compile(
    # In a long line, "(a)" is the first part of a worked answer.
    r"^[ \t>#-]*+(?=\(?[A-Z]|.{0,200}$)(?:\(([A-Za-z])\)|([A-Za-z])[.):、]|([A-Z]) [-\u2013\u2014])"
    r"(?![!-~]| coli)",
    re.MULTILINE,
)
_NAMED = re.compile(rf"(?<![A-Za-z])\(([A-Z])\)|(?i:{_OPTION}) ?([A-Z])(?![A-Za-z'])")
# "..., so B."
_CLOSES = re.compile(
    r"(?:\b(?:[Ii]t's|is|be|[Ss]o|[Tt]herefore|[Hh]ence|[Tt]hus),?|[.:→]) ([A-Z])[.)!]*\Z"
)
_PLURAL = re.compile(r"(?:answers|options|choices)(?: are)?[\s:*]*+\Z", re.IGNORECASE)
# The C of "A) Paris and C) Rome", or on a later line of the same list.
_FURTHER = re.compile(r"(?:\n[ -]*+|, | and )\(?([A-Z])(?:[.):]|$)", re.MULTILINE)
_NOT_PICKED = re.compile(
    r"(?:not|n't|rule out|eliminate|exclude|analy[sz]e|consider|look at|start with) \Z"
)
_ONLY_LETTERS = re.compile(r"(?:[A-Za-z](?![A-Za-z])|and\b|[A-J]++\b|\W)*+")


@grader
def choice(context: Context, item: Item, output: Any) -> bool:
    """Whether the answer picks just the expected letters. One that hedges picks none."""
    wanted = set(filter(None, map(_letters_picked, context.accepted_texts(item))))
    if not wanted:
        raise NoEvidence(
            "bad_expected",
            "the item's `expected` is not a letter, such as B or (B); builtin:normalized compares "
            "text, and builtin:number numbers",
        )
    given = _letters_picked(context.answer_text(output))
    if not given:
        return context.unreadable()
    context.explain(f"read {', '.join(sorted(given))}")
    return given in wanted


def _letters_picked(text: str) -> Letters | None:
    if alone := _ALONE.fullmatch(text):
        return frozenset(alone[1].upper())
    # The commonest ending needs no search, unless a tag, a box or a field could overrule it.
    ending = _USUAL_ENDING.search(text, max(0, len(text) - 48))
    if ending and not any(sign in text for sign in ("<", "[", "◁", "box", '"')):
        return frozenset(ending[1])
    reply = Reply(text)
    for mark in reply.marks:
        if (letters := _stated(_plain(mark.text), _plain(mark.claim))) is not None:
            return _with_further(letters, reply.text, mark.start)
    return _unmarked(reply)


def _with_further(letters: Letters, text: str, start: int) -> Letters:
    """After "the answers are", the rest of the list is picked too."""
    if not (letters and _PLURAL.search(text, max(0, start - 24), start)):
        return letters
    paragraph = _plain(text[start : start + LONGEST_MARK]).partition("\n\n")[0]
    return letters.union(_FURTHER.findall(paragraph))


def _stated(line: str, claim: str) -> Letters | None:
    """What follows a label: "B", "Paris (B)", or "not listed, but the closest is B"."""
    letters = _leading(line)
    if letters is None and claim.endswith(")"):
        return _only(_NAMED.finditer(claim)) or None
    return letters if letters != frozenset() else _picked_in_words(line) or letters


def _picked_in_words(text: str) -> Letters | None:
    """As in "the correct option is B" and "I would go with B"."""
    for pick in reversed(deque(matches_at(_PICKS, _PICK_STARTS, text), 20)):
        if (letters := _leading(text[pick.end() : pick.end() + LONGEST_MARK])) is not None:
            return _with_further(letters, text, pick.end())
    return None


def _unmarked(reply: Reply) -> Letters | None:
    """Signs from the surest to the weakest. A weak one counts only if it points one way."""
    text = _plain(reply.text)
    first, last = text.partition("\n")[0], text.rpartition("\n")[2]
    if (letters := _picked_in_words(text)) is not None:
        return letters
    listed = _only(_LISTED.finditer(text))
    bare = [_leading(line) for line in (last, first) if _ONLY_LETTERS.fullmatch(line)]
    bold = {_leading(_plain(each.text)) for each in reply.bold} - {None}
    return (
        (next(filter(None, bare), None) if listed != frozenset() or len(last) < 4 else None)
        or (bold.pop() if len(bold) == 1 else None)
        or _only(_CALLED_RIGHT.finditer(text))
        or (listed and _LISTED.match(first) and _leading(first))
        or (_WITH_REASON.match(first) and _leading(first))
        or _only([*_NAMED.finditer(text), *_LISTED.finditer(text)])
        or _concluded(text.rpartition("\n\n")[2])
    ) or None


def _concluded(paragraph: str) -> Letters | None:
    """What the last paragraph comes to, after others have gone through the options."""
    found = [*_LISTED.finditer(paragraph), *_CLOSES.finditer(paragraph[-40:])]
    if found or len(paragraph) < 400:
        return _only([*found, *_NAMED.finditer(paragraph)])
    return None


def _only(matches: Iterable[re.Match[str]]) -> Letters | None:
    """The one letter that these name and do not deny. Empty if they name several."""
    letters = {
        each[each.lastindex or 0].upper()
        for each in matches
        if not DENIED_AFTER.match(each.string, each.end(), each.end() + 40)
        and not _NOT_PICKED.search(each.string, max(0, each.start() - 12), each.start())
    }
    return frozenset(letters if len(letters) == 1 else ()) if letters else None


def _leading(text: str) -> Letters | None:
    """The letters that the text begins with."""
    fillers = _FILLERS.match(text)
    text = text[fillers.end() if fillers else 0 :].partition("\n")[0]
    if _NONE.match(text) or _EITHER.match(text):
        return frozenset()
    text = re.sub(r"^\((?=[A-Za-z],)", "", text)
    if run := _RUN_TOGETHER.match(text):
        return frozenset(run[0])
    found = _LETTER.match(text)
    if found is None or _CALLED_WRONG.match(text, found.end()):
        return None
    letters, end = {found[found.lastindex or 0].upper()}, found.end()
    while (joint := _JOINT.match(text, end)) and (found := _LETTER.match(text, joint.end())):
        if joint["hedge"]:
            return frozenset()
        if _SPEAKS_OF_IT.match(text, found.end()):  # As in "B, and C is wrong".
            break
        letters.add(found[found.lastindex or 0].upper())
        end = found.end()
    return frozenset() if _OR_ANOTHER.match(text, end) else frozenset(letters)


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("\u2019", "'").replace("\r", "")
    return _LAYOUT.sub("", without_text_commands(text)).translate(_BRACKETS).strip()
