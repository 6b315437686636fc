"""The keys of a goal file that say what is run, and how."""

import math
from itertools import product
from typing import Any

from msgspec.structs import replace

from evh import findings
from evh.errors import EvhError
from evh.project.config import Section
from evh.project.endpoints import USUAL_KEY_VARIABLE, Endpoint, Pace, Price, Variable, check_address
from evh.project.scorer_settings import ScoringFile
from evh.records.ids import canonical, digest

MOST_COMBINATIONS = 1000
_KINDS = {"adapter": "python", "command": "command", "url": "http", "model": "chat"}
_CHAT_KEYS = ("model", "prompt", "prompt_file", "system")


class Arm(Section, frozen=True, kw_only=True):
    adapter: str | None = None
    """A Python file with `run(item, config)`, from the project's root."""
    command: tuple[str, ...] | None = None
    """A program and its arguments. It reads one JSON object and prints one JSON value."""
    url: str | None = None
    """An endpoint that takes that object by POST."""
    model: str | None = None
    """A chat model behind an OpenAI-compatible API."""
    base_url: str | None = None
    api_key_env: Variable | None = None
    prompt: str | None = None
    prompt_file: str | None = None
    system: str | None = None
    keep_truncated: bool = False
    """Score a reply that the token limit cut off, in place of counting it as a gap."""
    config: dict[str, Any] = {}
    """Passed to the adapter. For a chat model, the request's parameters."""
    grid: dict[str, list[Any]] = {}
    """Makes one arm for each combination of these values."""
    files: tuple[str, ...] = ()
    """What else the arm's behaviour rests on: paths or patterns."""
    version: str | int | None = None
    """Change it when the system changed in a way that no file shows."""

    def __post_init__(self) -> None:
        check_address(self.url)
        check_address(self.base_url)
        if sum(self._has(key) for key in _KINDS) != 1:
            raise ValueError("an arm has exactly one of `adapter`, `command`, `url` and `model`")
        chat_only = ("base_url", "prompt", "prompt_file", "system", "keep_truncated")
        if stray := [key for key in chat_only if getattr(self, key) and self.kind != "chat"]:
            raise ValueError(f"`{stray[0]}` goes only with `model`")
        if self.prompt and self.prompt_file:
            raise ValueError("an arm has `prompt` or `prompt_file`, not both")
        if not 0 < math.prod(map(len, self.grid.values())) <= MOST_COMBINATIONS:
            raise ValueError(f"a `grid` makes from 1 to {MOST_COMBINATIONS:,} arms")

    @property
    def kind(self) -> str:
        return next(kind for key, kind in _KINDS.items() if self._has(key))

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(
            model=self.model or "",
            base_url=self.base_url,
            api_key_env=self.api_key_env,
            parameters=self.config,
        )

    def _has(self, key: str) -> bool:
        if key == "model" and self.model is None:
            return "model" in self.grid and not (self.adapter or self.command or self.url)
        return bool(getattr(self, key))


class ArmsFile(ScoringFile, frozen=True, kw_only=True):
    arms: dict[str, Arm] = {}
    run: Pace = Pace()
    prices: dict[str, Price] = {}
    """By model. They go before those that `genai-prices` knows."""

    def arm_secrets(self) -> list[str]:
        """The environment variables that hold keys for running."""
        return [USUAL_KEY_VARIABLE, *filter(None, (arm.api_key_env for arm in self.arms.values()))]


def expand_arms(written: dict[str, Arm], path: str) -> dict[str, Arm]:
    """A grid's arms are named like `rules/cut_off=2,strict=true`."""
    arms: dict[str, Arm] = {}
    for stem, arm in written.items():
        for values in product(*arm.grid.values()):
            chosen = dict(zip(arm.grid, values, strict=True))
            label = ",".join(f"{key}={_label(value)}" for key, value in chosen.items())
            name = f"{stem}/{label}" if chosen else stem
            if name in arms or not name.strip():
                message = (
                    f"{path} has two arms named {name!r}"
                    if name.strip()
                    else f"{path} has an arm with no name"
                )
                raise EvhError(findings.BAD_VALUE, message, f"edit {path}")
            own = {k: str(chosen.pop(k)) for k in _CHAT_KEYS if k in chosen and arm.kind == "chat"}
            try:
                arms[name] = replace(arm, grid={}, config=arm.config | chosen, **own)
            except ValueError as error:
                raise EvhError(
                    findings.BAD_VALUE, f"{path}: arm {name}: {error}", f"edit {path}"
                ) from None
    return arms


def _label(value: Any) -> str:
    text = value if isinstance(value, str) else canonical(value).decode()
    return text if len(text) <= 48 and text.isprintable() else digest(value)[:8]
