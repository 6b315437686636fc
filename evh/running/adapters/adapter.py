"""What every kind of arm offers: a call from an item to an Output, or a CallFailure."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from evh.providers.output import Output
from evh.records.rows import InputRow
from evh.usercode.file_use import UsedFiles

if TYPE_CHECKING:
    from evh.identity.instruments import ArmState
    from evh.project.arms import Arm
    from evh.scoring.executors import Executor

SHARED_WORKER = "adapter"


class ArmSetup(NamedTuple):
    arm: "Arm"
    state: "ArmState"
    place: str
    """For messages, such as "arm 'a' in data/goals/g.toml"."""
    root: Path
    timeout: float
    executor: "Executor"
    inputs: Iterable[Any] = ()
    """Those that will be sent, for a kind that can check them before any call."""
    conversations: bool = False
    """Whether a chat model gets an input that is a list of messages as that conversation."""
    worker: str = SHARED_WORKER
    """The role of the process that a Python adapter is loaded in. It holds one arm at a time."""


class Adapter(ABC):
    """Making one raises EvhError if the arm cannot be called. Many threads may then call it."""

    is_remote = False
    """Whether another machine does the work, so that several calls at once are safe."""
    stops_hung_calls = False
    """Whether it keeps the time-out itself, so that the runner need not."""

    def __init__(self, setup: ArmSetup) -> None:
        self.setup = setup

    @abstractmethod
    def __call__(self, item: InputRow) -> Output: ...

    @property
    def used(self) -> UsedFiles:
        """The repository's files that it has used so far, beyond its code and its `files`."""
        return UsedFiles()

    def close(self) -> None:  # noqa: B027
        """Let go of what the calls needed."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
