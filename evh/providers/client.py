"""A client of an OpenAI-compatible API: where it calls, with which credentials, and its errors."""

import os
from typing import Any
from urllib.parse import urlsplit

import msgspec

from evh import findings
from evh.errors import EvhError
from evh.project.endpoints import ADDRESS_VARIABLE, USUAL_KEY_VARIABLE, Endpoint, check_address
from evh.providers.failures import CallFailure, from_error_object
from evh.providers.usage import model_output
from evh.records.ids import as_text
from evh.tables import parse_json

_ID_HEADERS = {"OPENAI_ORG_ID": "openai-organization", "OPENAI_PROJECT_ID": "openai-project"}
_HEADERS_VARIABLE = "OPENAI_CUSTOM_HEADERS"


def key_from(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key or not _fits_a_header(key):
        state = "does not hold a key" if key else "is not set"
        raise EvhError(
            findings.NO_KEY,
            f"the environment variable {variable} {state}",
            f"export {variable}=...",
        )
    return key


def check_models_allowed() -> None:
    if os.environ.get("EVH_NO_LLM", "") not in ("", "0"):
        raise EvhError(
            findings.NO_LLM, "EVH_NO_LLM is set, so no model is called", "unset EVH_NO_LLM"
        )


class ModelClient:
    """One route of the API, such as `chat/completions`. Close it when the calls are over."""

    def __init__(self, endpoint: Endpoint, route: str, timeout: float) -> None:
        from evh.providers.http import HttpClient  # httpx is slow to import.

        check_models_allowed()
        self.endpoint = endpoint
        self._http = HttpClient(url_for(endpoint, route), headers_for(endpoint), timeout)

    def close(self) -> None:
        self._http.close()

    def post(self, fields: dict[str, Any]) -> dict[str, Any]:
        """The reply's JSON object. An error is raised as a CallFailure."""
        request = {"model": self.endpoint.model, **fields, **self.endpoint.parameters}
        response = self._http.post(msgspec.json.encode(request))
        if response.status >= 300:
            failure = response.failure()
            failure.fatal |= response.status == 404  # No such model, or no such API.
            raise failure
        try:
            reply = parse_json(response.body, "the reply")
        except EvhError:
            reply = response.body.decode(errors="replace")
        if not isinstance(reply, dict):
            raise self.unreadable(reply, "a JSON object")
        if reply.get("error"):  # A gateway sends its 200 before the model has begun.
            raise self._with_usage(from_error_object(reply["error"], response.headers), reply)
        return reply

    def unreadable(self, reply: Any, wanted: str) -> CallFailure:
        failure = CallFailure("bad_reply", f"not {wanted}: {as_text(reply)}", retryable=True)
        return self._with_usage(failure, reply)

    def _with_usage(self, failure: CallFailure, reply: Any) -> CallFailure:
        if isinstance(reply, dict) and reply.get("usage"):
            failure.paid = model_output("", reply, self.endpoint)
        return failure


def url_for(endpoint: Endpoint, route: str) -> str:
    try:
        check_address(endpoint.address)
    except ValueError as error:  # The goal file's own address was checked when it was read.
        raise _bad_variable(ADDRESS_VARIABLE, str(error)) from None
    parts = urlsplit(endpoint.address)
    return parts._replace(path=f"{parts.path.rstrip('/')}/{route}").geturl()


def headers_for(endpoint: Endpoint) -> dict[str, str]:
    """What the environment holds for OpenAI goes only where OpenAI's key may go."""
    variable = endpoint.key_variable
    headers = {"authorization": f"Bearer {key_from(variable) if variable else 'none'}"}
    if endpoint.base_url and variable != USUAL_KEY_VARIABLE:
        return headers
    lines = [(name, f"{header}:{os.environ.get(name, '')}") for name, header in _ID_HEADERS.items()]
    lines += [(_HEADERS_VARIABLE, line) for line in os.getenv(_HEADERS_VARIABLE, "").splitlines()]
    for source, line in lines:
        name, _, value = (part.strip() for part in line.partition(":"))
        if not _fits_a_header(name + value):
            raise _bad_variable(source, "a header holds only printable ASCII")
        if name and value:
            headers[name.lower()] = value
    return headers


def _fits_a_header(text: str) -> bool:
    return text.isascii() and text.isprintable()


def _bad_variable(name: str, why: str) -> EvhError:
    message = f"the environment variable {name} cannot be used: {why}"
    return EvhError(findings.BAD_ENVIRONMENT, message, f"correct it, or run: unset {name}")
