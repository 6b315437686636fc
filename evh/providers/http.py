"""POSTs of JSON to one address, from any thread. Retries are left to the runner."""

import math
import socket
import ssl
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from functools import cached_property
from typing import Any, NamedTuple

import httpx

from evh.providers.failures import CallFailure, from_status, timed_out
from evh.tables import MAX_ITEM_BYTES
from evh.version import VERSION

_MOST_REDIRECTS = 5


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    def failure(self) -> CallFailure:
        return from_status(self.status, self.headers, self.body.decode(errors="replace"))


class HttpClient:
    def __init__(self, url: str, headers: Mapping[str, str], timeout: float) -> None:
        self._address, self._timeout = url, timeout
        usual = {"Accept": "*/*", "Content-Type": "application/json"}
        self._headers = httpx.Headers(usual | {"User-Agent": f"evh/{VERSION}"})
        self._headers.update(headers)
        self._certificates = ssl.create_default_context()  # The system's, not certifi's.
        # One for each thread: httpx's pool takes time quadratic in its connections.
        self._connections: dict[int, _Connection] = {}
        self._closed = threading.Event()
        self._timer = threading.Thread(target=self._end_late_calls, daemon=True)
        self._timer.start()

    def close(self) -> None:
        """Closes every connection, those of calls in flight too."""
        self._closed.set()
        for connection in list(self._connections.values()):
            connection.hang_up()
            connection.client.close()
        self._timer.join()

    def post(self, body: bytes) -> Response:
        """Any status is a response. No whole response in time is a CallFailure."""
        connection = self._connection()
        connection.set_deadline(time.monotonic() + self._timeout)
        try:
            response = self._follow(connection, body)
        except httpx.InvalidURL as error:
            raise CallFailure("rejected", f"not a valid address: {error}", fatal=True) from None
        except (httpx.RequestError, OSError) as error:
            if connection.is_hung_up or isinstance(error, httpx.TimeoutException):
                raise timed_out(self._timeout) from None
            said = f"{type(error).__name__}: {error}".removesuffix(": ")
            raise CallFailure("connection_error", said, retryable=True) from None
        finally:
            connection.set_deadline(math.inf)
        if connection.is_hung_up:  # A body of no stated length seems to end there.
            raise timed_out(self._timeout)
        return response

    def _end_late_calls(self) -> None:
        """httpx's own time-out is for each read, which a server that trickles never reaches."""
        wake = time.monotonic() + self._timeout
        while not self._closed.wait(wake - time.monotonic()):
            now = time.monotonic()
            deadlines = [each.hang_up_if_late(now) for each in list(self._connections.values())]
            wake = min([now + self._timeout, *deadlines])  # A later call has a later deadline.

    @cached_property
    def _url(self) -> httpx.URL:
        return httpx.URL(self._address)

    def _connection(self) -> "_Connection":
        thread = threading.get_ident()
        connection = self._connections.get(thread)
        if connection and connection.is_hung_up:
            connection.client.close()
        if connection is None or connection.is_hung_up:
            client = httpx.Client(verify=self._certificates, timeout=self._timeout)
            connection = self._connections[thread] = _Connection(client)
        return connection

    def _follow(self, connection: "_Connection", body: bytes) -> Response:
        url, watch = self._url, {"trace": connection.trace}
        for _ in range(_MOST_REDIRECTS + 1):
            # Not built by the client, which would carry one item's cookies to the next.
            request = httpx.Request(
                "POST", url, headers=self._headers, content=body, extensions=watch
            )
            with closing(connection.client.send(request, stream=True)) as response:
                content = _bounded_body(response)
            if response.next_request is None:
                return Response(response.status_code, response.headers, content)
            url = _redirect_target(response.status_code, url, response.next_request.url)
        raise CallFailure("redirected", f"the redirects to {url} do not end", fatal=True)


class _Connection:
    """One thread's client, whose call another thread can end."""

    def __init__(self, client: httpx.Client) -> None:
        self.client = client
        self.is_hung_up = False
        self._socket: socket.socket | None = None
        self._deadline = math.inf
        self._timing = threading.Lock()

    def set_deadline(self, deadline: float) -> None:
        with self._timing:
            self._deadline = deadline

    def hang_up_if_late(self, now: float) -> float:
        """Returns the deadline that is still to come."""
        with self._timing:
            if self._deadline <= now:
                self._deadline = math.inf
                self.hang_up()
            return self._deadline

    def trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = details["return_value"].get_extra_info("socket")
            if self.is_hung_up:
                self.hang_up()

    def hang_up(self) -> None:
        """Closing a socket would not wake the thread that reads it, nor tell the server."""
        self.is_hung_up = True
        if self._socket:
            with suppress(OSError):  # It is closed already.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)  # Below any TLS.


def _bounded_body(response: httpx.Response) -> bytes:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MAX_ITEM_BYTES:
            raise CallFailure("bad_reply", f"the answer is over {MAX_ITEM_BYTES >> 20} MiB")
    return bytes(body)


def _redirect_target(status: int, asked: httpx.URL, offered: httpx.URL) -> httpx.URL:
    """Only 307 and 308 keep a POST a POST, and the key and the input stay on their origin."""
    if status in (307, 308) and _origin(offered) == _origin(asked):
        return offered
    raise CallFailure("redirected", f"HTTP {status}: the server points to {offered}", fatal=True)


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port  # httpx gives None for a scheme's usual port.
