"""An output as it is stored: redacted, with its error and usage."""

from typing import Any

from msgspec import UNSET

from evh.records.rows import Call, Gap, OutputRow
from evh.records.transcripts import Message, chat_call, tool_call
from evh.redaction.redactor import Redactor

_LONGEST_REASON = 2000


def output_row(
    redactor: Redactor,
    item_id: str,
    input_digest: str,
    output: Any = UNSET,
    error: Gap | None = None,
    call: Call | None = None,
    *,
    finish_reason: str | None = None,
    reasoning: str | None = None,
    messages: list[Message] | None = None,
) -> OutputRow:
    """`output` is a plain JSON value. It is redacted here, before anything is hashed or written."""
    kept = output if output is UNSET else redactor.value(output)
    transcript = messages and [_redacted_message(redactor, each) for each in messages]
    pairs = zip(messages or (), transcript or (), strict=True)
    return OutputRow(
        id=item_id,
        input_digest=input_digest,
        call=call,
        output=kept,
        error=error and Gap(error.code, redactor.text(error.reason)[:_LONGEST_REASON]),
        redacted=kept is not output
        or any(new is not old and old["role"] == "assistant" for old, new in pairs),
        finish_reason=finish_reason and redactor.text(finish_reason),
        reasoning=reasoning and redactor.text(reasoning),
        messages=transcript,
    )


def _redacted_message(redactor: Redactor, message: Message) -> Message:
    """A call's arguments are redacted as the value that they spell, so that they stay JSON."""
    calls = message.get("tool_calls") or []
    kept = [_redacted_call(redactor, each) for each in calls]
    redacted: Message = redactor.value(message if kept == calls else message | {"tool_calls": kept})
    return redacted


def _redacted_call(redactor: Redactor, call: dict[str, Any]) -> dict[str, Any]:
    name, arguments = tool_call(call)
    kept = redactor.value(arguments)
    return call if kept is arguments else chat_call(name, kept, call.get("id"))


def redacted_again(redactor: Redactor, row: OutputRow) -> OutputRow:
    """A reused output must meet today's rules, which may know more secrets."""
    again = output_row(
        redactor,
        row.id,
        row.input_digest,
        row.output,
        row.error,
        row.call,
        finish_reason=row.finish_reason,
        reasoning=row.reasoning,
        messages=row.messages,
    )
    again.redacted |= row.redacted
    again.crashes = row.crashes
    return again


def is_answered(row: OutputRow) -> bool:
    """Asking again would pay for the same cut-off reply, or until the model gives in."""
    is_final = row.error is None or row.error.code in ("truncated", "filtered", "refused")
    return row.output is not UNSET and is_final
