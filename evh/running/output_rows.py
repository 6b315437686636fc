"""An output as it is stored: redacted, with its error and usage."""

from typing import Any

from msgspec import UNSET

from evh.records.rows import Call, Gap, OutputRow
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
) -> OutputRow:
    """`output` is a plain JSON value. It is redacted here, before anything is hashed or written."""
    kept = output if output is UNSET else redactor.value(output)
    return OutputRow(
        id=item_id,
        input_digest=input_digest,
        call=call,
        output=kept,
        error=error and Gap(error.code, redactor.text(error.reason)[:_LONGEST_REASON]),
        redacted=kept is not output,
        finish_reason=finish_reason and redactor.text(finish_reason),
        reasoning=reasoning and redactor.text(reasoning),
    )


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
    )
    again.redacted |= row.redacted
    return again


def is_answered(row: OutputRow) -> bool:
    """Asking again would pay for the same cut-off reply, or until the model gives in."""
    is_final = row.error is None or row.error.code in ("truncated", "filtered", "refused")
    return row.output is not UNSET and is_final
