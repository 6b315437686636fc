"""Any stored value in the form that a page shows it: prose, JSON or a conversation."""

import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from evh.records.transcripts import Message, as_transcript, is_conversation

_ONE_LINE = 60
"""JSON up to this many bytes is not indented."""
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\.")
_SYSTEM_ROLES = ("system", "developer")


class Block(Struct, frozen=True, omit_defaults=True, gc=False):
    """A part of a turn."""

    text: str | int
    """A number is a place in the list of system prompts that items share."""
    code: bool = False
    """Whether it is shown as it is, and not as Markdown."""
    caption: str = ""
    """What it is, unless it is what was said: `call`, `result`, `reasoning`, or a field's name."""
    tool: str = ""
    call_id: str = ""


class Turn(Struct, frozen=True, omit_defaults=True, gc=False):
    """One chat message."""

    role: str
    blocks: tuple[Block, ...]
    name: str = ""

    @property
    def is_system(self) -> bool:
        return self.role in _SYSTEM_ROLES


Conversation = tuple[Turn, ...]
Content = str | Block | Conversation


def content(value: Any) -> Content | None:
    if value is None or isinstance(value, str):
        return value
    if is_conversation(value) and any("content" in each or "tool_calls" in each for each in value):
        with suppress(ValueError):
            return conversation(as_transcript(value))
    return Block(readable(value), code=True)


def readable(value: Any) -> str:
    """JSON with its strings unescaped, so that they read, and are found, as they were written."""
    return value if isinstance(value, str) else _laid_out(msgspec.json.encode(value))


def conversation(messages: list[Message]) -> Conversation:
    """A field or a part of a message that has no drawing of its own is shown as JSON."""
    tools: dict[str, str] = {}
    return tuple(_turn(each, tools) for each in messages)


def _turn(message: Message, tools: dict[str, str]) -> Turn:
    """`tools` has the tool of each call so far, by the call's id."""
    rest = {key: value for key, value in message.items() if value not in (None, "", [], {})}
    role, name, thought = (readable(rest.pop(key, "")) for key in ("role", "name", "reasoning"))
    said = rest.pop("content", [])
    parts = [_text_or_part(part) for part in (said if isinstance(said, list) else [said])]
    blocks = [Block(thought, caption="reasoning")] if thought else []
    if role in ("tool", "function"):
        call_id = readable(rest.pop("tool_call_id", ""))
        caption = "error" if rest.pop("is_error", False) else "result"
        result = "\n".join(map(_payload, parts))
        blocks.append(Block(result, True, caption, name or tools.get(call_id, ""), call_id))
        name = ""
    else:
        blocks += (Block(readable(part), code=not isinstance(part, str)) for part in parts)
    if isinstance(rest.get("tool_calls"), list):
        blocks += (_call(each, tools) for each in rest.pop("tool_calls"))
    blocks += (Block(readable(value), code=True, caption=key) for key, value in rest.items())
    return Turn(role, tuple(blocks), name)


def _text_or_part(part: Any) -> Any:
    match part:
        case {"type": "text" | "input_text" | "output_text", "text": str(text)}:
            return text
    return part


def _call(call: Any, tools: dict[str, str]) -> Block:
    match call:
        case {"function": {"name": str(tool), "arguments": arguments}}:
            call_id = readable(call.get("id") or "")
            tools[call_id] = tool
            return Block(_payload(arguments), True, "call", tool, call_id)
    return Block(readable(call), code=True, caption="call")


def _payload(value: Any) -> str:
    """Tools are called with, and answer in, JSON inside a string."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(msgspec.DecodeError, RecursionError):
            return _laid_out(value.encode())
    return readable(value)


def _laid_out(encoded: bytes) -> str:
    text = msgspec.json.format(encoded, indent=2 if len(encoded) > _ONE_LINE else 0).decode()
    return _ESCAPE.sub(_unescaped, text)


def _unescaped(escape: re.Match[str]) -> str:
    return msgspec.json.decode(f'"{escape[0]}"', type=str)
