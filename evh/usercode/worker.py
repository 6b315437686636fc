"""A process of its own for users' code, so that nothing the code does can harm evh's."""

import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from evh.usercode.channel import ChannelClosed
from evh.usercode.launch import launch

SECONDS_TO_LEAVE_PIPE = 1
"""For a thread at a dead worker's pipe, which a process that outlived it may hold open."""


class Worker:
    """Runs `service`, a function named as "module:function", with the other end of `channel`.

    It has the caller's environment and standard error as they are now, and `root` as its working
    folder. A service returns when it receives None. A worker ends with the process that made it.
    """

    def __init__(
        self, root: Path, service: str, environment: Mapping[str, str] = os.environ
    ) -> None:
        self._process = launch(root, service.partition(":")[0], environment)
        self.channel = self._process.channel
        self._killing = threading.Lock()
        self._ending: str | None = None
        with suppress(ChannelClosed):  # The next use of the channel tells.
            self.channel.send((service, str(root), dict(environment)))

    def kill(self) -> str:
        """End it now, with every process that it started. Returns how it ended, in words."""
        with self._killing:
            if self._ending is None:
                self._ending = _in_words(self._process.kill())
                self.channel.close()
            return self._ending

    def cause_of_death(self) -> str:
        """For a worker whose channel has closed."""
        self._process.wait(1)
        return self.kill()

    def close(self, patience: float) -> None:
        """Ask it to exit as Python does, with its exit handlers. Kill it after so many seconds."""
        # On a thread, since a worker that has hung may have left its pipe full.
        goodbye = threading.Thread(target=self._say_goodbye, daemon=True)
        try:
            goodbye.start()
            self._process.wait(patience)
        finally:
            self.kill()
        goodbye.join(SECONDS_TO_LEAVE_PIPE)

    def _say_goodbye(self) -> None:
        with suppress(ChannelClosed):
            self.channel.send(None)


def _in_words(status: int | None) -> str:
    if status is None:
        return "its process was lost"
    if status < 0:
        return f"its process was killed by signal {-status}"
    return f"its process exited with status {status}"
