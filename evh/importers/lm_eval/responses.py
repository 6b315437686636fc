"""What a model answered in lm-evaluation-harness, in a form that a scorer can use."""

from typing import Any

from evh.importers.parsing import finite


def output_and_target(
    arguments: dict[str, dict[str, Any]] | list[list[Any]],
    responses: list[Any],
    target: Any,
    doc: dict[str, Any],
) -> tuple[Any, Any]:
    """`responses` has a list for each request: texts, or [log-probability, is greedy] pairs."""
    firsts = [each[0] if isinstance(each, list) and each else each for each in responses]
    if not firsts or not all(isinstance(first, list) and len(first) == 2 for first in firsts):
        return _unwrapped(responses) if responses else None, target
    logprobs = [finite(first[0]) for first in firsts]
    if len(firsts) == 1:
        return {"logprob": logprobs[0], "greedy": str(firsts[0][1]) == "True"}, target
    requests = (
        [list(each.values()) for each in arguments.values()]
        if isinstance(arguments, dict)
        else arguments
    )
    # Mutual information asks for each choice again, with no question before it.
    asked = [request for request in requests if request and request[0]] or requests
    choices = [str(request[-1]).strip() for request in asked if request]
    logprobs = logprobs[: len(choices) or None]
    known = {index: value for index, value in enumerate(logprobs) if value is not None}
    choice = max(known, key=known.__getitem__, default=None)
    return {"choice": choice, "choices": choices, "logprobs": logprobs}, _index(
        target, choices, doc
    )


def _unwrapped(value: Any) -> Any:
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    return value


def _index(target: Any, choices: list[str], doc: dict[str, Any]) -> Any:
    """The target is logged as text, whether it was the right choice's index or its words."""
    text = str(target).strip()
    # Where the choices are digits, only the document shows which of the two it was.
    is_words = text in choices and text in doc.values()
    if not is_words and text in map(str, range(len(choices))):
        return int(text)
    return choices.index(text) if choices.count(text) == 1 else target
