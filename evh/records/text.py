"""Format 2's rows. Each is split into a head, which views read, and text, which they need not.

A head is the row with its text left out, and with that text's digest in its place.
"""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

import msgspec
from blake3 import blake3
from msgspec import UNSET, Raw, Struct

from evh.records.rows import FLAGS, Classes, Fact, Gap, OutputRow, ReplyRow, ScoreRow
from evh.records.runs import BlobKind, TextKind

PutText = Callable[[TextKind, str, bytes | Raw], str]
"""Takes an item's id and some JSON, and gives the digest that it is stored under."""
GetText = Callable[[TextKind, str, str], Raw | None]
"""Takes an item's id and a digest, and gives the JSON. None for a kind that is not wanted."""

DIGITS = 16
CODE_FACTS = ("grade", "judge_skip_code")
"""The diagnostics that are one of a few words, and so are no text."""
_CLASS_NAME = re.compile(r"\s*([A-Za-z_-]{0,20}|[-.0-9]{1,4}|#[0-9a-f]{16})\s*")
"""A word, a small number, or a digest that stands for a class."""
_ABSENT: Any = UNSET
_encode = msgspec.json.Encoder(order="deterministic").encode


class TextRow(Struct, gc=False):
    """One piece of an item's text."""

    id: str
    digest: str
    text: Raw


class StoredInput(Struct, omit_defaults=True, gc=False):
    id: str
    input: Raw = _ABSENT
    text_digest: str | None = None
    """Of the input as it is stored, after redaction."""


class StoredOutput(OutputRow, omit_defaults=True, gc=False):
    output: Raw = _ABSENT
    messages: Raw = _ABSENT  # type: ignore[assignment]
    output_digest: str | None = None
    messages_digest: str | None = None
    reasons_digest: str | None = None


class StoredScore(ScoreRow, omit_defaults=True, gc=False):
    reasons_digest: str | None = None


class StoredReply(ReplyRow, frozen=True, omit_defaults=True):
    text_digest: str | None = None


class _Reasons(Struct, omit_defaults=True, gc=False):
    """All the text that explains one row."""

    gap: str = ""
    gaps: dict[str, str] = {}
    facts: dict[str, str] = {}
    why: dict[str, str] | None = None
    reasoning: str | None = None
    reply: str = ""
    predicted: dict[str, str] = {}


_reasons = msgspec.json.Decoder(_Reasons).decode


def text_digest(encoded: bytes | Raw) -> str:
    """Of a value's JSON exactly as it is stored."""
    return blake3(encoded).hexdigest(DIGITS // 2)


def output_digest(row: StoredOutput) -> str | None:
    """The same in both formats. None where the row has no output."""
    return row.output_digest if row.output is _ABSENT else text_digest(row.output)


def split(kind: BlobKind, blob: bytes, put: PutText) -> bytes:
    """The rows' heads, as JSON Lines."""
    if kind == "scores" and not may_have_reasons(blob):
        return blob
    form = _FORMS[kind]
    heads = [form.split(row, put) for row in form.decoder.decode_lines(blob)]
    return msgspec.json.Encoder(order="deterministic").encode_lines(heads)


def split_private_scores(blobs: Collection[bytes], put: PutText) -> bytes:
    """Like `split`, for a store whose text is private.

    A scorer often gives the output itself as the predicted class. Where that is neither a true
    class nor a word, it is text, and its digest takes its place.
    """
    rows = [row for blob in blobs for row in _FORMS["scores"].decoder.decode_lines(blob)]
    true = {v.actual for row in rows for v in row.measures.values() if isinstance(v, Classes)}
    heads = [_split_score(row, put, true) for row in rows]
    return msgspec.json.Encoder(order="deterministic").encode_lines(heads)


def class_digest(name: str) -> str:
    return f"#{text_digest(name.encode())}"


def is_class_name(name: str) -> bool:
    return _CLASS_NAME.fullmatch(name) is not None


def is_class_digest(name: str) -> bool:
    return name.startswith("#") and is_class_name(name)


def join(kind: BlobKind, heads: bytes, get: GetText) -> bytes:
    """Whole rows, as format 1 spells them."""
    if kind == "scores" and b'"reasons_digest"' not in heads:
        return heads
    form = _FORMS[kind]
    rows = [form.join(head, get) for head in form.decoder.decode_lines(heads)]
    return msgspec.json.Encoder().encode_lines(rows)


def needs_format_2(kind: BlobKind, blobs: Iterable[bytes]) -> bool:
    """Whether a row has a transcript or a reason, for which format 1 has no place."""
    field = {"outputs": "messages", "scores": "why"}.get(kind)
    likely = (blob for blob in blobs if field and f'"{field}":'.encode() in blob)
    rows = (row for blob in likely for row in _FORMS[kind].decoder.decode_lines(blob))
    return any(getattr(row, field or "") not in (None, UNSET) for row in rows)


def without_messages(outputs: bytes) -> bytes:
    """A blob of whole output rows, less their transcripts."""
    if b'"messages":' not in outputs:
        return outputs
    rows = _FORMS["outputs"].decoder.decode_lines(outputs)
    for row in rows:
        row.messages = _ABSENT
    return msgspec.json.Encoder().encode_lines(rows)


def may_have_reasons(scores: bytes) -> bool:
    """Quick, and never wrong when it says no."""
    return b'"reason' in scores or b'"why"' in scores or b'"diagnostics"' in scores


def values_of(row: StoredScore) -> StoredScore:
    """The row with no text, which is what decides whether two scores are the same."""
    head = _split_score(row, lambda *_: "", true_classes=())
    head.reasons_digest = None
    return head


def _split_input(row: StoredInput, put: PutText) -> StoredInput:
    return StoredInput(row.id, text_digest=put("inputs", row.id, row.input))


def _join_input(head: StoredInput, get: GetText) -> StoredInput:
    if head.input is not _ABSENT:  # It is marked as erased.
        return head
    return StoredInput(head.id, get("inputs", head.id, head.text_digest or "") or _ABSENT)


def _split_output(row: StoredOutput, put: PutText) -> StoredOutput:
    if row.output is not _ABSENT:
        row.output_digest, row.output = put("outputs", row.id, row.output), _ABSENT
    if row.messages is not _ABSENT:
        row.messages_digest, row.messages = put("messages", row.id, row.messages), _ABSENT
    if row.error or row.reasoning:
        reasons = _Reasons(gap=row.error.reason if row.error else "", reasoning=row.reasoning)
        row.reasons_digest = put("reasons", row.id, _encode(reasons))
        row.error, row.reasoning = _with_reason(row.error, ""), None
    return row


def _join_output(row: StoredOutput, get: GetText) -> StoredOutput:
    if digest := row.output_digest:
        row.output, row.output_digest = get("outputs", row.id, digest) or _ABSENT, None
    if digest := row.messages_digest:
        row.messages, row.messages_digest = get("messages", row.id, digest) or _ABSENT, None
    if row.reasons_digest and (text := get("reasons", row.id, row.reasons_digest)):
        reasons = _reasons(text)
        row.error, row.reasoning = _with_reason(row.error, reasons.gap), reasons.reasoning
    row.reasons_digest = None
    return row


def _split_score(
    row: StoredScore, put: PutText, true_classes: Collection[str] | None = None
) -> StoredScore:
    facts, gaps = row.diagnostics or {}, row.gaps or {}
    predicted = {} if true_classes is None else _take_predictions(row, true_classes)
    texts = {k: v for k, v in facts.items() if isinstance(v, str) and k not in CODE_FACTS}
    if row.gap or gaps or texts or row.why or predicted:
        reasons = _Reasons(
            gap=row.gap.reason if row.gap else "",
            gaps={name: gap.reason for name, gap in gaps.items()},
            facts=texts,
            why=row.why,
            predicted=predicted,
        )
        row.reasons_digest = put("reasons", row.id, _encode(reasons))
        row.gap, row.why = _with_reason(row.gap, ""), None
        row.gaps = {name: Gap(gap.code, "") for name, gap in gaps.items()} or None
        kept: dict[str, Fact] = {k: v for k, v in facts.items() if k not in texts}
        row.diagnostics = kept | dict.fromkeys(texts.keys() & FLAGS, True) or None
    return row


def _take_predictions(row: StoredScore, true_classes: Collection[str]) -> dict[str, str]:
    """By measure, the predicted classes that are text. The row is left with their digests."""
    taken = {}
    for name, value in row.measures.items():
        if not isinstance(value, Classes) or (said := value.predicted) == value.actual:
            continue
        if said not in true_classes and not is_class_name(said):
            taken[name], row.measures[name] = said, Classes(class_digest(said), value.actual)
    return taken


def _join_score(row: StoredScore, get: GetText) -> StoredScore:
    if row.reasons_digest and (text := get("reasons", row.id, row.reasons_digest)):
        reasons, gaps = _reasons(text), row.gaps or {}
        row.gap, row.why = _with_reason(row.gap, reasons.gap), reasons.why
        row.gaps = {n: Gap(gap.code, reasons.gaps.get(n, "")) for n, gap in gaps.items()} or None
        row.diagnostics = dict(sorted(((row.diagnostics or {}) | reasons.facts).items())) or None
        for name, said in reasons.predicted.items():
            if isinstance(value := row.measures.get(name), Classes):
                row.measures[name] = Classes(said, value.actual)
    row.reasons_digest = None
    return row


def _split_reply(row: StoredReply, put: PutText) -> StoredReply:
    text = _encode(_Reasons(gap=row.error.reason if row.error else "", reply=row.reply))
    digest, error = put("replies", row.id, text), _with_reason(row.error, "")
    return msgspec.structs.replace(row, reply="", error=error, text_digest=digest)


def _join_reply(head: StoredReply, get: GetText) -> StoredReply:
    if head.text_digest is None:  # It is marked as erased.
        return head
    said = _reasons(get("replies", head.id, head.text_digest) or b"{}")
    error = _with_reason(head.error, said.gap)
    return msgspec.structs.replace(head, reply=said.reply, error=error, text_digest=None)


def _with_reason(gap: Gap | None, reason: str) -> Gap | None:
    return gap and Gap(gap.code, reason)


class _Form(NamedTuple):
    decoder: "msgspec.json.Decoder[Any]"
    split: Callable[[Any, PutText], Any]
    join: Callable[[Any, GetText], Any]


_FORMS: dict[BlobKind, _Form] = {
    "inputs": _Form(msgspec.json.Decoder(StoredInput), _split_input, _join_input),
    "outputs": _Form(msgspec.json.Decoder(StoredOutput), _split_output, _join_output),
    "scores": _Form(msgspec.json.Decoder(StoredScore), _split_score, _join_score),
    "replies": _Form(msgspec.json.Decoder(StoredReply), _split_reply, _join_reply),
}
