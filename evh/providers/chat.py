"""One chat completion. Only a reply that the model finished is an answer."""

from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from evh.errors import EvhError
from evh.project.endpoints import Endpoint
from evh.providers.client import ModelClient
from evh.providers.failures import CallFailure, from_error_object
from evh.providers.output import ModelOutput
from evh.providers.usage import model_output
from evh.tables import check_nesting, parse_json

# Finish reasons, in lower case and up to any colon: "content_filter: SPII" is `content_filter`.
_FINISHED = {"", "stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete", "completed"}
_CALLED_TOOLS = {"tool_calls", "tool_call", "tool_use", "function_call"}
_TRUNCATED = {"length", "model_length", "max_tokens", "model_context_window_exceeded"}
_FILTERED = {"content_filter", "content_filtered", "guardrail_intervened", "sensitive"}
_FILTERED_BY_GEMINI = {"safety", "recitation", "blocklist", "prohibited_content", "spii"}
_BROKEN_OFF = {"error", "abort", "aborted", "insufficient_system_resource", "network_error"}


# Compatible servers leave out much that OpenAI always sends, so nearly every field is optional.
class _Part(Struct):
    type: str = "text"
    text: str | None = None
    refusal: str | None = None
    thinking: "str | list[_Part] | None" = None


class _Function(Struct):
    name: str
    arguments: Any = None
    input: Any = None
    """What a custom tool has in place of arguments."""


class _ToolCall(Struct):
    function: _Function | None = None
    custom: _Function | None = None


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None
    function_call: _Function | None = None
    reasoning_content: Any = None
    reasoning: Any = None

    def parts(self, kind: str) -> list[_Part]:
        parts = self.content if isinstance(self.content, list) else [_Part(text=self.content)]
        return [part for part in parts if part.type == kind]


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class ChatModel(ModelClient):
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        super().__init__(endpoint, "chat/completions", timeout)

    def reply(self, messages: list[dict[str, Any]]) -> ModelOutput:
        """A reply that is no answer is a CallFailure that holds what was paid for."""
        reply = self.post({"messages": messages})
        try:
            choice = msgspec.convert(reply.get("choices"), list[_Choice])[0]
        except (msgspec.ValidationError, IndexError):
            raise self.unreadable(reply, "a chat completion") from None
        return _answer(choice, model_output("", reply, self.endpoint))


def _answer(choice: _Choice, usage: ModelOutput) -> ModelOutput:
    message = choice.message or _Message()
    text = "".join(part.text or "" for part in message.parts("text"))
    refusal = message.refusal or "".join(part.refusal or "" for part in message.parts("refusal"))
    calls = _tool_calls(message)
    value = {"content": text, "tool_calls": calls} if calls else text or refusal
    output = replace(
        usage,
        value=value,
        finish_reason=choice.finish_reason,
        reasoning=_reasoning(message),
    )
    if unanswered := _why_no_answer(choice, refusal, is_empty=not (calls or text.strip())):
        unanswered.paid = output
        raise unanswered
    return output


def _why_no_answer(choice: _Choice, refusal: str, *, is_empty: bool) -> CallFailure | None:
    finish = (choice.finish_reason or "").partition(":")[0].strip().lower()
    said = f"its finish_reason is {choice.finish_reason}"
    if choice.error:
        return from_error_object(choice.error, {})
    if finish in _BROKEN_OFF:
        return CallFailure(
            "server_error", f"the server broke the reply off: {said}", retryable=True
        )
    if finish in _TRUNCATED:
        return CallFailure("truncated", "the token limit cut the reply off")
    if finish in _FILTERED | _FILTERED_BY_GEMINI:
        return CallFailure("filtered", f"a content filter cut the reply off: {said}")
    if refusal or finish == "refusal":
        return CallFailure("refused", f"the model refused: {refusal or said}")
    if is_empty:
        return CallFailure("empty_reply", f"the reply has no text: {said}")
    if finish not in _FINISHED | _CALLED_TOOLS:
        return CallFailure("truncated", f"the reply may be unfinished: {said}")
    return None


def _tool_calls(message: _Message) -> list[dict[str, Any]]:
    """Without their ids, which are random, and would make equal replies differ."""
    called = [call.function or call.custom for call in message.tool_calls or ()]
    return [
        {"name": function.name, "arguments": _arguments(function)}
        for function in filter(None, called or [message.function_call])
    ]


def _arguments(function: _Function) -> Any:
    """As a value, or as the model's own text where that is not JSON."""
    if not isinstance(function.arguments, str):
        return function.input if function.arguments is None else function.arguments
    try:
        arguments = parse_json(function.arguments.encode() or b"{}", "the arguments")
        check_nesting([[[arguments]]], "the arguments")  # As deep as they lie in the output.
    except EvhError:
        return function.arguments
    return arguments


def _reasoning(message: _Message) -> str | None:
    for given in (message.reasoning_content, message.reasoning):
        if isinstance(given, str) and given:
            return given
    return "".join(map(_thought, message.parts("thinking"))) or None


def _thought(part: _Part) -> str:
    text, inner = part.text or "", part.thinking or ""
    return text + (inner if isinstance(inner, str) else "".join(map(_thought, inner)))
