"""Transcripts: conversations as OpenAI chat messages, and how other shapes become those."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

Message = dict[str, Any]

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_TEXT_PARTS = ("text", "input_text", "output_text")
_TOOL_USES = ("tool_use", "server_tool_use", "mcp_tool_use")


class ToolCall(NamedTuple):
    name: str
    arguments: Any
    """Parsed, or the model's own text where that is not JSON. None where none are stated."""


def as_transcript(value: Any) -> list[Message]:
    """OpenAI chat messages stay as they are. Raises ValueError for what is no conversation.

    It also takes Anthropic's messages, the items of OpenAI's Responses API, and a request's body.
    """
    if isinstance(value, dict) and isinstance(value.get("messages"), list):
        system = [{"role": "system", "content": value["system"]}] if value.get("system") else []
        value = [*system, *value["messages"]]
    if not isinstance(value, list):
        raise ValueError(f"it is {_kind(value)}, not a list of messages")
    messages: list[Message] = []
    for number, each in enumerate(value, 1):
        try:
            messages += _converted(each)
        except ValueError as error:
            raise ValueError(f"message {number} {error}") from None
    return messages


def is_conversation(value: Any) -> bool:
    """Whether an input or an output is a list of messages."""
    return isinstance(value, list) and bool(value) and all(map(_is_message, value))


def text_of(message: Message) -> str:
    """What it says. A part that is not text, such as an image, is left out."""
    content = message.get("content")
    if content is None:
        content = message.get("refusal")
    if isinstance(content, list):
        return "\n".join(text for text in map(_text_in, content) if text is not None)
    return "" if content is None else content if isinstance(content, str) else _json(content)


def other_parts(message: Message) -> list[str]:
    """The kinds of its parts that are not text."""
    parts = (part for part in _parts(message) if _text_in(part) is None)
    return [str(part.get("type")) if isinstance(part, dict) else "part" for part in parts]


def calls_of(message: Message) -> list[ToolCall]:
    legacy = [message["function_call"]] if message.get("function_call") else []
    return [tool_call(each) for each in [*(message.get("tool_calls") or ()), *legacy]]


def tool_call(value: Any) -> ToolCall:
    """A call as a provider, a benchmark or a person writes it. Raises ValueError for others."""
    if isinstance(value, str) and value.strip():
        return ToolCall(value, None)
    call = value if isinstance(value, dict) else {}
    call = next((call[k] for k in ("function", "custom") if isinstance(call.get(k), dict)), call)
    name = call.get("name", call.get("function"))
    if not isinstance(name, str):
        raise ValueError("has a tool call with no `name`")
    keys = ("arguments", "args", "kwargs", "input")
    given = next((call[key] for key in keys if call.get(key) is not None), None)
    return ToolCall(name, _parsed(given) if isinstance(given, str) else given)


def last_reply(messages: list[Message]) -> Any:
    """The last text that the assistant wrote; if it wrote none, its last calls; else None."""
    replies = [each for each in reversed(messages) if each["role"] == "assistant"]
    if text := next((text for text in map(text_of, replies) if text.strip()), None):
        return text
    if calls := next(filter(None, map(calls_of, replies)), None):
        return {"content": None, "tool_calls": [call._asdict() for call in calls]}
    return "" if replies else None


def chat_call(name: str, arguments: Any, call_id: Any = None) -> dict[str, Any]:
    """One entry of a message's `tool_calls`."""
    text = (
        arguments if isinstance(arguments, str) else _json({} if arguments is None else arguments)
    )
    own_id = {"id": call_id} if call_id else {}
    return own_id | {"type": "function", "function": {"name": name, "arguments": text}}


def plain_content(parts: list[Any]) -> Any:
    """A message's `content` for these parts: one text, where they are all text."""
    if any(_text_in(part) is None for part in parts):
        return parts
    return text_of({"content": parts}) if parts else None


def with_call_ids(messages: list[Message]) -> Iterator[Message]:
    """An API wants each call and its result to share an id. Those that lack one pair in order."""
    unanswered: list[str] = []
    for number, message in enumerate(messages):
        if calls := message.get("tool_calls"):
            calls = [{"id": f"call{number:03}{n:02}"} | call for n, call in enumerate(calls)]
            unanswered = [call["id"] for call in calls]
            yield message | {"tool_calls": calls}
        elif message["role"] == "tool" and unanswered:
            yield {"tool_call_id": unanswered.pop(0)} | message
        else:
            yield message


def _converted(message: Any) -> Iterator[Message]:
    if not isinstance(message, dict):
        raise ValueError(f"is {_kind(message)}, not an object with a `role`")
    if "role" not in message:
        yield _from_response_item(message)
    elif not isinstance(message["role"], str) or not message["role"]:
        raise ValueError("has a `role` that is not a word")
    elif not message.get("tool_calls") and any(map(_is_anthropic_block, _parts(message))):
        yield from _from_blocks(message)
    elif not isinstance(message.get("tool_calls") or [], list):
        raise ValueError("has `tool_calls` that are not a list")
    else:
        calls_of(message)  # Refuses a call with no name.
        calls = message.get("tool_calls")
        yield message | {"tool_calls": list(map(_as_chat_call, calls))} if calls else message


def _is_message(value: Any) -> bool:
    """Other things have a `role` too, such as the people in a list."""
    has_role = isinstance(value, dict) and value.get("role") in _ROLES
    return has_role and ("content" in value or "tool_calls" in value)


def _as_chat_call(call: Any) -> Any:
    given = call if isinstance(call, dict) else {}
    function = given.get("function")
    if "custom" in given or (isinstance(function, dict) and _is_text(function.get("arguments"))):
        return call
    return chat_call(*tool_call(call), given.get("id"))


def _from_blocks(message: Message) -> Iterator[Message]:
    """Anthropic has calls and their results among a message's content."""
    parts: list[Any] = []
    reply: Message = {"role": message["role"]}

    def finished() -> Iterator[Message]:
        if parts or len(reply) > 1:
            yield reply | {"content": plain_content(parts.copy())}
        parts.clear()
        reply.pop("tool_calls", None)
        reply.pop("reasoning", None)

    for block in _parts(message):
        kind = block.get("type") if _is_anthropic_block(block) else None
        if kind is None:
            parts.append(block)
        elif kind in _TOOL_USES:
            reply.setdefault("tool_calls", []).append(chat_call(*tool_call(block), block.get("id")))
        elif kind == "thinking":
            thoughts = (reply.get("reasoning"), block.get("thinking"))
            reply["reasoning"] = "\n".join(str(each) for each in thoughts if each)
        elif kind.endswith("tool_result"):
            yield from finished()
            result = _tool_message(block.get("tool_use_id"), block.get("content"))
            yield result | {"is_error": True} if block.get("is_error") else result
    yield from finished()


def _from_response_item(item: dict[str, Any]) -> Message:
    kind = str(item.get("type"))
    if kind.endswith("_call_output"):
        return _tool_message(item.get("call_id"), item.get("output"))
    if kind.endswith("_call"):  # The provider's own tools, such as web_search, have no name.
        named = {"name": kind.removesuffix("_call"), "input": item.get("action")} | item
        call = chat_call(*tool_call(named), item.get("call_id") or item.get("id"))
        return {"role": "assistant", "content": None, "tool_calls": [call]}
    if kind == "reasoning":
        summary = _parts({"content": item.get("summary")})
        thoughts = (str(part.get("text")) for part in summary if isinstance(part, dict))
        return {"role": "assistant", "content": None, "reasoning": "\n".join(thoughts)}
    raise ValueError("has no `role`")


def _tool_message(call_id: Any, content: Any) -> Message:
    content = plain_content(content) if isinstance(content, list) else content
    return {"role": "tool", "tool_call_id": call_id, "content": content or ""}


def _parts(message: Message) -> list[Any]:
    content = message.get("content")
    return content if isinstance(content, list) else []


def _is_anthropic_block(part: Any) -> bool:
    kind = part.get("type") if isinstance(part, dict) else None
    return _is_text(kind) and (
        kind in _TOOL_USES or str(kind).endswith(("tool_result", "thinking"))
    )


def _text_in(part: Any) -> str | None:
    if isinstance(part, dict) and part.get("type", "text") in _TEXT_PARTS:
        part = part.get("text")
    elif isinstance(part, dict) and part.get("type") == "refusal":
        part = part.get("refusal")
    return part if isinstance(part, str) else None


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _parsed(arguments: str) -> Any:
    try:
        return json.loads(arguments) if arguments.strip() else {}
    except (ValueError, RecursionError):
        return arguments


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _kind(value: Any) -> str:
    kinds = {dict: "an object", list: "a list", str: "a text", type(None): "null"}
    return kinds.get(type(value), "a single value")
