"""The grader of tool calls."""

import json
import re
from contextlib import suppress
from functools import partial
from typing import Any

from evh.graders.context import Context, NoEvidence, decoded, grader
from evh.project.items import Item
from evh.records.rows import REDACTED
from evh.records.transcripts import (
    Message,
    ToolCall,
    as_transcript,
    calls_of,
    is_conversation,
    text_of,
    tool_call,
)

_ORDERS = ("any", "in_order", "exact")
_ARGUMENTS_KEY = re.compile("arg|param|input", re.IGNORECASE)
_NO_CALLS_KEPT = (
    "no transcript was stored or passed, and the output has no `tool_calls`, so nothing shows "
    "which calls were made"
)


@grader
def tool_calls(
    context: Context,
    item: Item,
    output: Any,
    messages: list[Message] | None = None,
    *,
    order: str = "any",
    arguments: bool = True,
) -> bool:
    """Whether the calls in `expected` were made: in `any` order, `in_order`, or `exact`ly those.

    Without `arguments`, their names alone count.
    """
    if order not in _ORDERS:
        raise TypeError(f'`order` is "any", "in_order" or "exact", not {order!r}')
    if not isinstance(arguments, bool):
        raise TypeError(f"`arguments` is true or false, not {arguments!r}")
    wanted = _expected(context, item)
    if not wanted and order != "exact":
        raise NoEvidence("no_expected", 'no call is expected, which only order = "exact" checks')
    made = _made(context, item, output, messages)
    if not arguments:
        wanted = [ToolCall(call.name, None) for call in wanted]
    fault = _fault(wanted, made, order)
    if fault and not _fault(wanted, [_unredacted(call, wanted) for call in made], order):
        reason = "an argument was redacted, so it cannot be compared with the expected one"
        raise NoEvidence("redacted_label", reason)
    context.explain(
        fault or ("made every expected call" if wanted else "made no call, as expected")
    )
    return fault is None


def _expected(context: Context, item: Item) -> list[ToolCall]:
    expected = decoded(context.expected(item))
    if isinstance(expected, dict) and "tool_calls" in expected:
        expected = expected["tool_calls"] or []
    with suppress(ValueError):
        return list(map(_expected_call, expected if isinstance(expected, list) else [expected]))
    reason = "the item's `expected` is no list of calls, each a `name` with its `arguments`"
    raise NoEvidence("bad_expected", reason)


def _expected_call(value: Any) -> ToolCall:
    call = tool_call(value)
    if len(call.name.split()) != 1:  # It is an answer in words.
        raise ValueError
    if call.arguments is None and isinstance(value, dict):
        # Arguments under another key would go unchecked, and any call of the name would pass.
        inner = value["function"] if isinstance(value.get("function"), dict) else value
        if key := next(filter(_ARGUMENTS_KEY.search, filter(inner.get, inner)), None):
            reason = f"the expected call of {call.name} has `{key}`; name that `arguments`"
            raise NoEvidence("bad_expected", reason)
    return call


def _made(context: Context, item: Item, output: Any, messages: Any) -> list[ToolCall]:
    try:
        if messages is None:
            messages = _messages_in(context, decoded(context.answer(output)))
        turns, given = _turns(messages), _turns_in(item.input)
    except ValueError as error:
        raise NoEvidence("no_messages", f"the calls cannot be read: {error}") from None
    return [call for turn in _own_turns(turns, given) for call in calls_of(turn)]


def _own_turns(turns: list[Message], given: list[Message]) -> list[Message]:
    """The assistant's turns, less those that came with the input."""

    def outline(messages: list[Message]) -> list[Any]:  # Redaction may have changed the rest.
        return [(each["role"], [call.name for call in calls_of(each)]) for each in messages]

    def said(messages: list[Message]) -> list[Any]:
        return [(text_of(each), calls_of(each)) for each in messages]

    replies, earlier = ([m for m in each if m["role"] == "assistant"] for each in (turns, given))
    # An agent may have added turns of its own between those that it was given.
    is_echoed = outline(turns[: len(given)]) == outline(given) or (
        len(replies) > len(earlier) and said(replies[: len(earlier)]) == said(earlier)
    )
    return replies[len(earlier) :] if is_echoed else replies


def _messages_in(context: Context, output: Any) -> Any:
    if isinstance(output, dict) and "tool_calls" in output:
        return [{"role": "assistant", "tool_calls": output["tool_calls"]}]
    if context.is_from_model:  # What looks like a call in its text is none.
        return []
    if is_conversation(output) or (isinstance(output, dict) and "messages" in output):
        return output
    if is_conversation([output]):
        return [output]
    if isinstance(output, list) and all(isinstance(each, dict) for each in output):
        return [{"role": "assistant", "tool_calls": output}]
    if isinstance(output, dict) and "name" in output:
        return [{"role": "assistant", "tool_calls": [output]}]
    raise NoEvidence("no_messages", _NO_CALLS_KEPT)


def _turns(messages: Any) -> list[Message]:
    return [each for each in as_transcript(messages) if each["role"] in ("user", "assistant")]


def _turns_in(given: Any) -> list[Message]:
    """Those of an input that is a conversation, or has one among its fields."""
    values = given.values() if isinstance(given, dict) else [decoded(given)]
    return _turns(next(filter(is_conversation, values), []))


def _unredacted(call: ToolCall, wanted: list[ToolCall]) -> ToolCall:
    """The expected call that this one may have been before redaction, or else itself."""
    alike = (each for each in wanted if each.name == call.name and each.arguments is not None)
    return next(
        (each for each in alike if _is_same(each.arguments, call.arguments, or_redacted=True)), call
    )


def _fault(wanted: list[ToolCall], made: list[ToolCall], order: str) -> str | None:
    spare, missing = list(made), []
    # Those that state their arguments choose first, as the others take any call of their name.
    for call in sorted(wanted, key=lambda call: call.arguments is None):
        found = next((n for n, each in enumerate(spare) if _matches(call, each)), None)
        if found is None:
            missing.append(call)
        else:
            del spare[found]
    if missing:
        return "; ".join(_missing(call, spare, made) for call in missing)
    if order == "exact" and spare:
        return f"called more than expected: {', '.join(call.name for call in spare)}"
    rest = iter(made)
    for number, call in enumerate(wanted if order != "any" else ()):
        if not any(_matches(call, each) for each in rest):
            return f"out of order: {call.name} was not called after {wanted[number - 1].name}"
    return None


def _missing(call: ToolCall, spare: list[ToolCall], made: list[ToolCall]) -> str:
    near = [_differences(call, each) for each in spare if each.name == call.name]
    if near:
        nearest = min(near, key=len)
        return f"{call.name} was called with {', '.join(nearest)}"
    if any(each.name == call.name for each in made):
        given = f" with {_shown(call.arguments)}" if call.arguments else ""
        return f"one more call of {call.name}{given} was expected"
    return f"{call.name} was not called"


def _differences(wanted: ToolCall, made: ToolCall) -> list[str]:
    one, other = wanted.arguments, made.arguments or {}
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return [f"the arguments {_shown(other)}, not {_shown(one)}"]
    changed = (k for k in one if k in other and not _is_same(one[k], other[k], or_redacted=True))
    return [
        # Each value keeps its key, by which redaction knows a secret.
        *(f"{k} = {_shown(other[k])} (expected {_shown({k: one[k]})})" for k in changed),
        *(f"no {key}" for key in one if key not in other),
        *(f"an unexpected {key}" for key in other if key not in one),
    ]


def _matches(wanted: ToolCall, made: ToolCall) -> bool:
    given = {} if made.arguments is None else made.arguments
    return wanted.name == made.name and (
        wanted.arguments is None or _is_same(wanted.arguments, given)
    )


def _is_same(one: Any, other: Any, *, or_redacted: bool = False) -> bool:
    """As JSON values: 1 is 1.0, and is neither true nor "1"."""
    if or_redacted and isinstance(other, str) and REDACTED in other:
        return True
    same = partial(_is_same, or_redacted=or_redacted)
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
