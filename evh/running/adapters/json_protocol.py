"""What a command or an HTTP endpoint is sent, and how its answer is read."""

from typing import Any

import msgspec
from msgspec.structs import replace

from evh.errors import EvhError
from evh.providers.failures import CallFailure
from evh.providers.output import Output
from evh.records.rows import InputRow
from evh.tables import MAX_ITEM_BYTES, parse_json

_OWN_NAMES = ("model", "input_tokens", "output_tokens", "tokens", "cost_usd", "seconds")
_USAGE_FIELDS = {name: name for name in _OWN_NAMES} | {
    "prompt_tokens": "input_tokens",
    "completion_tokens": "output_tokens",
    "total_tokens": "tokens",
}


def request_for(item: InputRow, config: dict[str, Any]) -> bytes:
    return msgspec.json.encode({"id": item.id, "input": item.input, "config": config}) + b"\n"


def read_answer(body: bytes) -> Output:
    """Any JSON value is the output. `{"output": ..., "usage": {...}}` also reports what it took."""
    if len(body) > MAX_ITEM_BYTES:
        raise CallFailure("bad_reply", f"the answer is over {MAX_ITEM_BYTES >> 20} MiB")
    if not body.strip():
        raise CallFailure("empty_reply", "the answer is empty")
    try:
        value: Any = parse_json(body, "the answer")
    except EvhError as error:
        kept = Output(body.decode(errors="replace"))
        raise CallFailure("bad_reply", error.finding.message, paid=kept) from None
    if isinstance(value, dict) and value.keys() == {"output", "usage"}:
        usage = value["usage"] or {}
        if isinstance(usage, dict):
            known = {field: usage[key] for key, field in _USAGE_FIELDS.items() if key in usage}
            return replace(Output(value["output"]), **known)
    return Output(value)
