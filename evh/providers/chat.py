"""One chat completion."""

from typing import Any

import msgspec
from msgspec import Struct

from evh.errors import EvhError
from evh.project.endpoints import Endpoint
from evh.providers.client import client_for
from evh.providers.failures import CallFailure, from_exception
from evh.providers.output import Output
from evh.tables import parse_json


# The SDK does not check replies, and compatible servers leave out much that it takes for granted.
class _Part(Struct):
    type: str = "text"
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


class ChatModel:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._endpoint = endpoint
        self._create = client_for(endpoint, timeout).chat.completions.with_raw_response.create

    def reply(self, messages: list[Any]) -> Output:
        """An empty or cut-off reply is a CallFailure that holds what was paid for."""
        model = self._endpoint.model
        try:
            body = self._create(
                model=model, messages=messages, extra_body=self._endpoint.parameters
            ).content
        except Exception as error:
            failure = from_exception(error)
            failure.fatal |= getattr(error, "status_code", None) == 404  # No such model.
            raise failure from None
        try:
            completion = msgspec.convert(parse_json(body, "the reply"), _Completion)
            choice = completion.choices[0]
        except (EvhError, msgspec.ValidationError, IndexError):
            said = body[:500].decode(errors="replace")
            raise CallFailure(
                "bad_reply", f"not a chat completion: {said}", retryable=True
            ) from None
        usage, text = completion.usage or _Usage(), choice.message.text
        output = Output(text, model, usage.prompt_tokens, usage.completion_tokens)
        if choice.finish_reason == "length":
            raise CallFailure("truncated", "the token limit cut the reply off", paid=output)
        if not text.strip():
            why = choice.message.refusal or f"its finish_reason is {choice.finish_reason}"
            raise CallFailure("empty_reply", f"the reply has no text: {why}", paid=output)
        if choice.finish_reason == "content_filter":
            raise CallFailure("filtered", "a content filter cut the reply off", paid=output)
        return output
