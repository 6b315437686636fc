"""A client of an OpenAI-compatible API, which leaves retries to evh's runner."""

import os
from typing import TYPE_CHECKING

from evh import findings
from evh.errors import EvhError, missing_extra
from evh.project.endpoints import USUAL_KEY_VARIABLE, Endpoint

if TYPE_CHECKING:
    from openai import OpenAI


def key_from(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key or not (key.isascii() and key.isprintable()):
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


def client_for(endpoint: Endpoint, timeout: float) -> "OpenAI":
    check_models_allowed()
    # OpenAI's key goes to another server only where the goal file asks for that by name.
    variable = endpoint.api_key_env or (None if endpoint.base_url else USUAL_KEY_VARIABLE)
    key = key_from(variable) if variable else "none"
    try:
        from openai import OpenAI
    except ImportError:
        raise missing_extra("llm", f"calling {endpoint.model}") from None
    return OpenAI(api_key=key, base_url=endpoint.base_url, timeout=timeout, max_retries=0)
