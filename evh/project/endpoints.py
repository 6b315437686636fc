"""The tables of a goal file that name a model, and say how fast it may be called."""

import os
from typing import Annotated, Any
from urllib.parse import urlsplit

from msgspec import Meta

from evh.project.config import Section
from evh.records.ids import digest

USUAL_KEY_VARIABLE = "OPENAI_API_KEY"
ADDRESS_VARIABLE = "OPENAI_BASE_URL"
_USUAL_ADDRESS = "https://api.openai.com/v1"
LOCAL_EMBEDDINGS = "Xenova/all-MiniLM-L6-v2"
Positive = Annotated[float, Meta(gt=0, le=1e6)]
Dollars = Annotated[float, Meta(ge=0, le=1e6)]
Variable = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
"""The name of an environment variable. Keys themselves are never in a goal file."""


def check_address(url: str | None) -> None:
    parts = urlsplit(url or "")
    if url is not None and (parts.scheme not in ("http", "https") or not parts.hostname):
        raise ValueError("an address begins with http:// or https://")
    if parts.password:
        raise ValueError("an address cannot hold a password; name a variable in `api_key_env`")


class Endpoint(Section, frozen=True, kw_only=True):
    """A model behind an OpenAI-compatible API."""

    model: str
    base_url: str | None = None
    api_key_env: Variable | None = None
    """Left out: OPENAI_API_KEY for OpenAI's own API, and no key for a `base_url`."""
    parameters: dict[str, Any] = {}

    def __post_init__(self) -> None:
        check_address(self.base_url)

    @property
    def address(self) -> str:
        return self.base_url or os.environ.get(ADDRESS_VARIABLE, "").strip() or _USUAL_ADDRESS

    @property
    def key_variable(self) -> str | None:
        """OpenAI's key goes to a `base_url` only where the goal file asks for that by name."""
        return self.api_key_env or (None if self.base_url else USUAL_KEY_VARIABLE)

    def chosen_digest(self) -> str | None:
        """A digest of the address that the environment chooses.

        None where the goal file names the address. None too where there is no key: a checkout
        that can call no model, as in CI, has chosen nothing.
        """
        if self.base_url or not os.environ.get(self.key_variable or "", "").strip():
            return None
        return digest(self.address.rstrip("/"))


class Embeddings(Endpoint, frozen=True, kw_only=True):
    """With neither `base_url` nor `api_key_env`, the model runs on this machine."""

    model: str = LOCAL_EMBEDDINGS

    @property
    def is_remote(self) -> bool:
        return self.base_url is not None or self.api_key_env is not None


class Price(Section, frozen=True, kw_only=True):
    """US dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cached_input: Dollars | None = None
    """For input tokens that were read from the provider's cache. Left out: as `input`."""
    cache_write: Dollars | None = None
    """For input tokens that were written to that cache. Left out: as `input`."""
    reasoning: Dollars | None = None
    """For output tokens that were spent on reasoning. Left out: as `output`."""


class Pace(Section, frozen=True, kw_only=True):
    concurrency: Annotated[int, Meta(ge=1, le=1000)] | None = None
    """Left out: 4 for a model or an HTTP endpoint, and 1 for code, which may not be thread-safe."""
    rate: Positive | None = None
    """The most calls to start in a second."""
    timeout: Positive = 300
    """Seconds for each try."""
    retries: Annotated[int, Meta(ge=0, le=100)] = 3
