"""Graders that compare text."""

import re
from collections import Counter
from itertools import groupby
from typing import Any

from evh.graders.answers import Reply, without_text_commands
from evh.graders.context import Context, NoEvidence, grader, has_only_golden
from evh.graders.reasoning import names_reasoning_tag, without_reasoning
from evh.graders.words import has_whole, words_of
from evh.project.goldens import output_text
from evh.project.items import Item
from evh.records.ids import canonical

_NOT_ASCII_LETTERS = re.compile("[^A-Za-z]+")
_MATH_MODE = re.compile(r"\$++([^$]*+)\$++\W*+")


@grader
def exact(context: Context, item: Item, output: Any) -> bool:
    """Literal equality. Case, spaces and type all count."""
    expected, answer = context.expected(item), context.answer(output)
    if isinstance(expected, list) and isinstance(answer, str):  # No text can ever equal it.
        context.facts["expected_is_list"] = True
    given = output_text(answer) if has_only_golden(item) else answer
    return canonical(given) == canonical(expected)


@grader
def normalized(context: Context, item: Item, output: Any) -> bool:
    """Whether the reply, or what it marks as its answer, is `expected` apart from its spelling.

    That is, apart from case, spacing, punctuation and Unicode form.
    """
    answer, accepted = context.answer_text(output), _accepted_words(context, item)
    if _is_among(answer, accepted):
        return True
    reply = Reply(answer)
    if not reply.visible.strip():
        return context.unreadable()
    candidates = [reply.visible, reply.text]
    if reply.marks:
        candidates += [reply.marks[0].text, reply.marks[0].claim]
    bold = Reply(reply.marks[0].text).bold if reply.marks else reply.bold
    if len({each.text for each in bold}) == 1:
        candidates.append(bold[0].text)
    others = dict.fromkeys(each for each in candidates if each != answer)
    return any(_is_among(_without_latex(each), accepted) for each in others)


@grader
def contains(
    context: Context,
    item: Item,
    output: Any,
    *,
    ignore_case: bool = False,
    whole_words: bool = False,
) -> bool:
    """Whether `expected` is anywhere in the reply, outside its reasoning."""
    fold = str.casefold if ignore_case else str
    answer, accepted = context.answer_text(output), context.accepted_texts(item)
    text = fold(_searched(context, answer, accepted))
    return any(
        part in text and (not whole_words or has_whole(text, part)) for part in map(fold, accepted)
    )


@grader
def regex(context: Context, item: Item, output: Any, *, pattern: str | None = None) -> bool:
    """Whether the pattern, or else `expected` as one, is found outside the reply's reasoning.

    With a group named `answer`, the last match's group must equal `expected`, normalized.
    """
    answer = context.answer_text(output)
    patterns = [pattern] if pattern else context.accepted_texts(item)
    text = _searched(context, answer, patterns)
    if not pattern or "answer" not in re.compile(pattern).groupindex:
        is_cut_off = text != answer and not text
        return not is_cut_off and any(re.search(each, text) for each in patterns)
    accepted = _accepted_words(context, item)
    found = [match["answer"] or "" for match in re.finditer(pattern, text)]
    return _is_among(found[-1], accepted) if found else context.unreadable()


@grader
def token_overlap(context: Context, item: Item, output: Any) -> float:
    """The F1 of the words that `expected` shares with the marked answer, or else the reply."""
    reply, accepted = Reply(context.answer_text(output)), _accepted_words(context, item)
    if not reply.visible.strip():
        return context.unreadable()
    candidates = [reply.visible]
    if reply.is_enclosed or reply.marks:
        marked = [reply.text]
        if reply.marks:  # A label's answer may run over several lines.
            mark = reply.marks[0]
            marked = [mark.text] if mark.is_box else [mark.text, reply.text[mark.start :]]
        # A label that is itself a worked answer, or a passing "the answer is", narrows nothing.
        labels = map(Reply, context.accepted_texts(item))
        is_loose = any(each.is_enclosed or each.marks for each in labels) or not (
            reply.is_enclosed or reply.marks[0].is_firm
        )
        candidates = [*map(_without_latex, marked), *(candidates if is_loose else ())]
    return max(
        2 * (given & wanted).total() / (given.total() + wanted.total())
        for given in (Counter(words_of(each)) for each in candidates)
        for wanted in map(Counter, accepted)
    )


def _searched(context: Context, answer: str, sought: list[str]) -> str:
    text = without_reasoning(answer)
    if text != answer:
        text = answer if any(map(names_reasoning_tag, sought)) else text.strip()
    if not text.strip():
        context.unreadable()
    return text


def _without_latex(text: str) -> str:
    inside = _MATH_MODE.fullmatch(text)
    return without_text_commands(inside[1] if inside else text)


def _is_among(text: str, accepted: list[list[str]]) -> bool:
    if len(text) > 80:  # Most long replies can be ruled out by their first letters alone.
        longest = max(len("".join(each)) for each in accepted)
        if len(_NOT_ASCII_LETTERS.sub("", text[: 2 * longest + 20])) > longest:
            return False
    words = words_of(text)
    letters = "".join(words)
    return any(
        words == each or (letters == "".join(each) and _initialled(words) == _initialled(each))
        for each in accepted
    )


def _initialled(words: list[str]) -> list[str]:
    """J. K. is J.K., which is JK."""
    runs = groupby(words, lambda word: len(word) == 1 and word.islower())
    return [word for is_initial, run in runs for word in (["".join(run)] if is_initial else run)]


def _accepted_words(context: Context, item: Item) -> list[list[str]]:
    if accepted := list(filter(None, map(words_of, context.accepted_texts(item)))):
        return accepted
    reason = "the item's `expected` is only punctuation; builtin:exact compares that"
    raise NoEvidence("bad_expected", reason)
