"""Draws a conversation, a block for each turn."""

import json
from typing import Any

from evh.phrases import counted
from evh.records.transcripts import Message, calls_of, other_parts, text_of
from evh.render.doc import Doc

_MOST_LINES, _MOST_CHARACTERS = 6, 400


def draw_transcript(doc: Doc, messages: list[Message], *, full: bool) -> None:
    def turn(label: str, text: str) -> None:
        doc.quote(label, text if full else folded(text))

    tools: dict[str, str] = {}
    for message in messages:
        role, calls = message["role"], calls_of(message)
        marks = [f"[{kind}]" for kind in other_parts(message)]
        text = "\n".join(filter(None, [text_of(message), *marks]))
        if reasoning := message.get("reasoning") or message.get("reasoning_content"):
            turn("thinks", _text(reasoning))
        if role in ("tool", "function"):
            name = message.get("name") or tools.get(str(message.get("tool_call_id")))
            turn(
                "failed" if message.get("is_error") else "result",
                f"{name}: {text}" if name else text,
            )
        elif text or not (calls or reasoning):
            turn(role, text)
        for call in calls:
            turn("calls", f"{call.name} {_text(call.arguments)}")
        named = zip(message.get("tool_calls") or (), calls, strict=False)
        tools |= {str(given["id"]): call.name for given, call in named if "id" in given}


def folded(text: str) -> str:
    """The start of a long text. One that is only a little too long stays whole."""
    if len(text) <= 1.5 * _MOST_CHARACTERS and text.count("\n") < 1.5 * _MOST_LINES:
        return text
    start = "\n".join(text[:_MOST_CHARACTERS].split("\n")[:_MOST_LINES])
    return f"{start.rstrip()}\n[{counted(len(text) - len(start), 'more character')}: --full]"


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
