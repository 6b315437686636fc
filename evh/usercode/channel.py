"""Messages between evh and a worker, over a pair of pipes."""

import pickle
import threading
from contextlib import suppress
from typing import IO, Any

_LENGTH_BYTES = 8


class ChannelClosed(Exception):
    """The other side has gone."""


class Channel:
    """Any thread may send. One at a time receives."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._sending = threading.Lock()

    def send(self, message: object) -> None:
        self.send_pickled(pickle.dumps(message))

    def send_pickled(self, data: bytes) -> None:
        try:
            with self._sending:
                self._outgoing.write(len(data).to_bytes(_LENGTH_BYTES))
                self._outgoing.write(data)
                self._outgoing.flush()
        except (OSError, ValueError):
            raise ChannelClosed from None

    def receive(self) -> Any:
        return pickle.loads(self._read(int.from_bytes(self._read(_LENGTH_BYTES))))

    def close(self) -> None:
        for pipe in (self._outgoing, self._incoming):
            with suppress(OSError):
                pipe.close()

    def _read(self, size: int) -> bytes:
        with suppress(OSError, ValueError):
            if len(data := self._incoming.read(size)) == size:
                return data
        raise ChannelClosed
