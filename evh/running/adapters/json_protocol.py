"""What a command or an HTTP endpoint is sent, and how its answer is read."""

from typing import Any

import msgspec
from msgspec.structs import replace

from evh.errors import EvhError
from evh.providers.failures import CallFailure
from evh.providers.output import Output
from evh.records.rows import InputRow
from evh.records.transcripts import as_transcript, last_reply
from evh.tables import MAX_ITEM_BYTES, parse_json

_OWN_NAMES = ("model", "input_tokens", "output_tokens", "tokens", "cost_usd", "seconds")
_USAGE_FIELDS = {name: name for name in _OWN_NAMES} | {
    "prompt_tokens": "input_tokens",
    "completion_tokens": "output_tokens",
    "total_tokens": "tokens",
}


def request_for(item: InputRow, config: dict[str, Any]) -> bytes:
    return msgspec.json.encode({"id": item.id, "input": item.input, "config": config}) + b"\n"


def read_answer(body: bytes, has_messages: bool = False) -> Output:
    """Any JSON value is the output. `{"output": ..., "usage": {...}}` also reports what it took.

    With `has_messages`, it is such an object, with the transcript in `messages`.
    """
    if len(body) > MAX_ITEM_BYTES:
        raise CallFailure("bad_reply", f"the answer is over {MAX_ITEM_BYTES >> 20} MiB")
    if not body.strip():
        raise CallFailure("empty_reply", "the answer is empty")
    try:
        value: Any = parse_json(body, "the answer")
    except EvhError as error:
        kept = Output(body.decode(errors="replace"))
        raise CallFailure("bad_reply", error.finding.message, paid=kept) from None
    if has_messages:
        return _with_messages(value)
    has_usage = isinstance(value, dict) and value.keys() == {"output", "usage"}
    if has_usage and isinstance(value["usage"] or {}, dict):
        return _with_usage(value)
    return Output(value)


def with_transcript(output: Output, messages: Any) -> Output:
    try:
        return replace(output, messages=as_transcript(messages))
    except ValueError as error:
        reason = f"`messages` is no transcript: {error}"
        raise CallFailure("bad_output", reason, paid=output) from None


def _with_messages(answer: Any) -> Output:
    if not isinstance(answer, dict) or "messages" not in answer:
        reason = "the arm sets `messages = true`, and its answer is no object with `messages`"
        raise CallFailure("bad_reply", reason, paid=Output(answer))
    output = with_transcript(_with_usage(answer), answer["messages"])
    return (
        output if "output" in answer else replace(output, value=last_reply(output.messages or []))
    )


def _with_usage(answer: dict[str, Any]) -> Output:
    usage = answer["usage"] if isinstance(answer.get("usage"), dict) else {}
    known = {field: usage[key] for key, field in _USAGE_FIELDS.items() if key in usage}
    return replace(Output(answer.get("output")), **known)
