"""What a model answered in lm-evaluation-harness, and the label, as a scorer can use them."""

import ast
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from evh.importers.lm_eval.layout import Line, Task
from evh.importers.parsing import finite
from evh.tables import reach

_TEMPLATE = re.compile(r"\s*\{\{(.*)\}\}\s*", re.DOTALL)


class Answer(NamedTuple):
    outputs: list[Any]
    """One for each of the task's `repeats`."""
    expected: Any
    is_broken: bool = False
    """Whether the log-likelihoods are NaN, which the tool scores as the first such choice."""


def answer_of(line: Line, task: Task) -> Answer:
    """`resps` has a list for each request: texts, or [log-probability, is greedy] pairs."""
    firsts = [each[0] if isinstance(each, list) and each else each for each in line.resps]
    target = _target(line, task)
    if not firsts or not all(isinstance(first, list) and len(first) == 2 for first in firsts):
        return Answer(_generated(line.resps), _as_words(target, line, task))
    logprobs = [finite(first[0]) for first in firsts]
    is_broken = any(str(first[0]) == "nan" for first in firsts)
    if len(firsts) == 1:
        likelihood = {"logprob": logprobs[0], "greedy": str(firsts[0][1]) == "True"}
        return Answer([likelihood], line.target, is_broken)
    # Mutual information asks for each choice again, with no question before it.
    requests = line.requests
    asked = [each for each in requests if each and each[0]] or requests
    choices = [str(request[-1]).strip() for request in asked if request]
    if len(requests) == len(firsts):
        logprobs = logprobs[: len(choices) or None]
    known = {index: value for index, value in enumerate(logprobs) if value is not None}
    choice = max(known, key=known.__getitem__, default=None)
    if len(requests) != len(firsts):  # Early versions log the first request alone.
        expected, choices = _index_among(target, choices, len(firsts)), []
    elif len(set(choices)) == 1 and len({str(each[0]) for each in asked}) > 1:
        expected = _right_context(line, task, choice, len(choices))
    else:
        expected = _index(target, choices, line.doc, task.doc_to_target)
    output = {"choice": choice, "choices": choices, "logprobs": logprobs}
    return Answer([output], expected, is_broken or choice is None)


def _generated(responses: list[Any]) -> list[Any]:
    only = responses[0] if len(responses) == 1 else None
    if isinstance(only, list) and only and all(isinstance(each, str) for each in only):
        return only
    value: Any = responses or None
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    return [value]


def _target(line: Line, task: Task) -> Any:
    """The target is logged as text, even where it was a list of right answers."""
    text = line.target
    if not isinstance(text, str) or not (text.startswith("[") and text.endswith("]")):
        return text
    listed = _literal(text)
    if not isinstance(listed, list) or not all(type(each) in (str, int, float) for each in listed):
        return text
    recipe, held = str(task.doc_to_target), list(_values_in(line.doc))
    # The tool reads whatever a template gives as a list if it can.
    if "{{" in recipe and not recipe.lstrip().startswith("def "):
        return listed
    if text in held:
        return text
    is_list = listed in held or line.is_multiple_choice or all(type(e) is str for e in listed)
    return listed if is_list else text


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None


def _values_in(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _values_in(each)


def _as_words(target: Any, line: Line, task: Task) -> Any:
    """A task that generates text and has choices logs the index of the right one."""
    if task.doc_to_choice is None or not re.fullmatch(r"\d{1,6}", str(target)):
        return target
    choices = _evaluated(task.doc_to_choice, line.doc)
    if isinstance(choices, dict):
        choices = list(choices.values())
    # A label that is only an index would mark every right answer wrong.
    return (
        choices[int(target)] if isinstance(choices, list) and int(target) < len(choices) else None
    )


def _evaluated(recipe: Any, doc: dict[str, Any]) -> Any:
    """What a recipe gives, if it is a constant, a field or a list of those. No code is run."""
    if not isinstance(recipe, str):
        return recipe
    if recipe in doc:
        return doc[recipe]
    code = (match[1] if (match := _TEMPLATE.fullmatch(recipe)) else recipe).strip()
    if (constant := _literal(code)) is not None:
        return constant
    if code.startswith("[") and code.endswith("]"):
        parts = [_evaluated(part.strip(), doc) for part in code[1:-1].split(",")]
        return None if None in parts else parts
    return reach(doc, re.sub(r"""\[["']?([^]"']*)["']?\]""", r".\1", code))


def _index(target: Any, choices: list[str], doc: dict[str, Any], recipe: Any) -> Any:
    """The target is logged as text, whether it was the right choice's index or its words."""
    if isinstance(target, list) and str(target) not in choices:
        return target
    text = str(target).strip()
    is_words = text in choices and _gives_text(recipe, doc, text)
    if not is_words and text in map(str, range(len(choices))):
        return int(text)
    return choices.index(text) if choices.count(text) == 1 else target


def _gives_text(recipe: Any, doc: dict[str, Any], digits: str) -> bool:
    """Whether a target's digits were text. The tool makes a number of those from a template."""
    if not isinstance(recipe, str | None):
        return False
    if recipe is None or recipe.lstrip().startswith("def "):
        return digits in doc.values()
    return isinstance(doc.get(recipe), str)


def _index_among(target: Any, first_choices: list[str], count: int) -> int | None:
    text = str(target).strip()
    if isinstance(target, str) and text in first_choices:
        return first_choices.index(text)
    return int(text) if text in map(str, range(count)) else None


def _right_context(line: Line, task: Task, choice: int | None, count: int) -> int | None:
    """In tasks such as WinoGrande the choices are contexts, and the target is their shared end.

    `doc_to_text` gives the right one. Where that is code, the tool's own verdict shows it.
    """
    stated = _evaluated(task.doc_to_text, line.doc)
    if str(stated) in map(str, range(count)):
        return int(stated)
    if count != 2 or choice is None or line.acc not in (0, 1):
        return None
    return choice if line.acc else 1 - choice
