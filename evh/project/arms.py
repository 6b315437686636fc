"""The keys of a goal file that say what is run, and how."""

import math
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from msgspec.structs import astuple, replace

from evh import findings
from evh.errors import EvhError
from evh.project.config import Section
from evh.project.endpoints import USUAL_KEY_VARIABLE, Endpoint, Pace, Price, Variable, check_address
from evh.project.scorer_settings import ScoringFile
from evh.records.ids import canonical, digest

MOST_COMBINATIONS = 1000


class ArmKind(NamedTuple):
    """How a goal file writes a kind of arm. `evh/running/adapters/KIND.py` calls it."""

    key: str
    """The key that makes an arm of this kind."""
    label: Callable[[Any], str]
    """What a record calls the arm's system, from that key's value."""
    own_keys: tuple[str, ...] = ()
    """Keys that no other kind takes. A run records their values, and is stale once they change."""
    hidden_keys: tuple[str, ...] = ()
    """Those own keys that name a host or a path. A run records only their digests."""
    file_keys: tuple[str, ...] = ()
    """Those own keys that name a file of the project. It counts as one of the arm's `files`."""
    label_is_whole: bool = False
    """The label is the key's whole value, and identifies the system. Otherwise a run records that
    value's digest, and the arm needs files or a `version` for a change of the system to show."""
    grid_keys: tuple[str, ...] = ()
    """Keys that a grid sets on the arm itself. Any other goes into its `config`."""


KINDS = {
    "python": ArmKind("adapter", str, label_is_whole=True),
    "command": ArmKind("command", lambda words: PureWindowsPath(words[0]).name),
    "http": ArmKind("url", lambda url: "http"),
    "chat": ArmKind(
        "model",
        str,
        own_keys=("base_url", "prompt", "prompt_file", "system", "keep_truncated"),
        hidden_keys=("base_url",),
        file_keys=("prompt_file",),
        label_is_whole=True,
        grid_keys=("model", "prompt", "prompt_file", "system"),
    ),
}


class Arm(Section, frozen=True, kw_only=True):
    was: str | None = None
    """Its name before a rename. For an imported arm, this is the only key."""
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
    messages: bool = False
    """The answer of the command or the endpoint has its transcript in `messages`."""
    config: dict[str, Any] = {}
    """Passed to the adapter. For a chat model, the request's parameters."""
    grid: dict[str, list[Any]] = {}
    """Makes one arm for each combination of these values."""
    files: tuple[str, ...] = ()
    """What else the arm's behaviour rests on: paths or patterns."""
    version: str | int | None = None
    """Change it when the system changed in a way that no file shows."""

    def __post_init__(self) -> None:
        if self.is_only_renamed:
            return
        check_address(self.url)
        check_address(self.base_url)
        if len(self._kinds()) != 1:
            *others, last = (f"`{kind.key}`" for kind in KINDS.values())
            raise ValueError(f"an arm has exactly one of {', '.join(others)} and {last}")
        for name, kind in KINDS.items():
            if name != self.kind and (stray := [k for k in kind.own_keys if getattr(self, k)]):
                raise ValueError(f"`{stray[0]}` goes only with `{kind.key}`")
        if self.messages and not (self.command or self.url):
            raise ValueError(
                "`messages` goes only with `command` or `url`; an adapter returns "
                "evh.Output(value, messages=...), and a chat model's are kept with format = 2"
            )
        if self.prompt and self.prompt_file:
            raise ValueError("an arm has `prompt` or `prompt_file`, not both")
        if not 0 < math.prod(map(len, self.grid.values())) <= MOST_COMBINATIONS:
            raise ValueError(f"a `grid` makes from 1 to {MOST_COMBINATIONS:,} arms")

    @property
    def is_only_renamed(self) -> bool:
        return self.was is not None and not any(astuple(self)[1:])

    @property
    def kind(self) -> str:
        return self._kinds()[0]

    @property
    def label(self) -> str:
        """What a record calls the system: its file, its program or its model."""
        kind = KINDS[self.kind]
        return kind.label(getattr(self, kind.key))

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(
            model=self.model or "",
            base_url=self.base_url,
            api_key_env=self.api_key_env,
            parameters=self.config,
        )

    def _kinds(self) -> list[str]:
        """Those whose key is set, or failing that, whose key the grid will set."""
        return [name for name, kind in KINDS.items() if getattr(self, kind.key)] or [
            name
            for name, kind in KINDS.items()
            if kind.key in kind.grid_keys and kind.key in self.grid
        ]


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
        for suffix, chosen in () if arm.is_only_renamed else _combinations(arm):
            name = stem + suffix
            if name in arms or not name.strip():
                message = (
                    f"{path} has two arms named {name!r}"
                    if name.strip()
                    else f"{path} has an arm with no name"
                )
                raise EvhError(findings.BAD_VALUE, message, f"edit {path}")
            own = {k: str(chosen.pop(k)) for k in KINDS[arm.kind].grid_keys if k in chosen}
            try:
                arms[name] = replace(arm, grid={}, config=arm.config | chosen, **own)
            except ValueError as error:
                raise EvhError(
                    findings.BAD_VALUE, f"{path}: arm {name}: {error}", f"edit {path}"
                ) from None
    return arms


def old_arm_names(written: dict[str, Arm], path: str) -> dict[str, dict[str, str]]:
    """For each table with `was`, the old name of each arm that it makes."""
    found = {}
    for stem, arm in written.items():
        if arm.was is None:
            continue
        if arm.was == stem or not stem.strip():
            message = f"{path}: the arm {stem!r} needs a name other than its `was`"
            raise EvhError(findings.BAD_RENAME, message, f"edit {path}")
        found[stem] = {stem + suffix: arm.was + suffix for suffix, _ in _combinations(arm)}
    return found


def _combinations(arm: Arm) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each set of a grid's values, with what it adds to the name."""
    for values in product(*arm.grid.values()):
        chosen = dict(zip(arm.grid, values, strict=True))
        label = ",".join(f"{key}={_label(value)}" for key, value in chosen.items())
        yield (f"/{label}" if chosen else ""), chosen


def _label(value: Any) -> str:
    text = value if isinstance(value, str) else canonical(value).decode()
    return text if len(text) <= 48 and text.isprintable() else digest(value)[:8]
