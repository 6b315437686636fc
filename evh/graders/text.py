"""Graders that compare text."""

import re
from collections import Counter
from itertools import groupby, takewhile
from typing import Any

from evh.graders.answers import Reply, without_text_commands
from evh.graders.context import Context, NoEvidence, grader, has_only_golden
from evh.graders.reasoning import names_reasoning_tag, without_reasoning
from evh.graders.words import has_whole, words_of
from evh.project.goldens import output_text
from evh.project.items import Item
from evh.records.ids import as_text, canonical

_NOT_ASCII_LETTERS = re.compile("[^A-Za-z]+")
_MATH_MODE = re.compile(r"\$++([^$]*+)\$++\W*+")


@grader
def exact(context: Context, item: Item, output: Any) -> bool:
    """Literal equality. Case, spaces and type all count."""
    expected, answer = context.expected(item), context.answer(output)
    if isinstance(expected, list) and isinstance(answer, str):  # No text can ever equal it.
        context.facts["expected_is_list"] = True
    given = output_text(answer) if has_only_golden(item) else answer
    if canonical(given) == canonical(expected):
        return True
    if context.reasons is not None:
        context.explain(_difference(as_text(given), as_text(expected)))
    return False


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
    found = next((each for each in others if _is_among(_without_latex(each), accepted)), None)
    context.explain_answer(found or (reply.marks[0].text if reply.marks else candidates[-1]))
    return found is not None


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
    if any(
        part in text and (not whole_words or has_whole(text, part)) for part in map(fold, accepted)
    ):
        return True
    context.explain("`expected` is not in the reply")
    return False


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
        match = (
            None if is_cut_off else next(filter(None, (re.search(p, text) for p in patterns)), None)
        )
        if match:
            context.explain_answer(match[0])
        else:
            context.explain("the pattern is not in the reply")
        return match is not None
    accepted = _accepted_words(context, item)
    found = [match["answer"] or "" for match in re.finditer(pattern, text)]
    if not found:
        return context.unreadable()
    context.explain_answer(found[-1])
    return _is_among(found[-1], accepted)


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
    shared, written, labelled = max(
        (
            ((given & wanted).total(), given.total(), wanted.total())
            for given in (Counter(words_of(each)) for each in candidates)
            for wanted in map(Counter, accepted)
        ),
        key=lambda counts: counts[0] / (counts[1] + counts[2]),
    )
    context.explain(f"words shared: {shared}; in the answer: {written}; in `expected`: {labelled}")
    return 2 * shared / (written + labelled)


def _difference(given: str, expected: str) -> str:
    if given == expected:
        return "has the same text as `expected`, but another type"
    if given.casefold().split() == expected.casefold().split():
        return "differs only in case or spacing"
    same = sum(takewhile(bool, map(str.__eq__, given, expected)))
    return f"differs from `expected` at character {same + 1}"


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
