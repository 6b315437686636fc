"""POSTs of JSON to one address, from any thread. Retries are left to the runner.

The requests run on an event loop because only there can one be cancelled. httpx's own time-outs
apply to each read, so a server that trickles bytes would hold a call, and bill it, for ever.
"""

import asyncio
import ssl
import threading
from collections.abc import Mapping
from typing import NamedTuple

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
        self._url, self._timeout = url, timeout
        usual = httpx.Headers({"Content-Type": "application/json", "User-Agent": f"evh/{VERSION}"})
        usual.update(headers)
        self._client = httpx.AsyncClient(
            headers=usual,
            verify=ssl.create_default_context(),  # The system's certificates, not certifi's.
            timeout=None,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
        )
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Closes every connection, those of calls in flight too."""
        asyncio.run_coroutine_threadsafe(self._cancel_all(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def post(self, body: bytes) -> Response:
        """Any status is a response. No whole response in time is a CallFailure."""
        try:
            return asyncio.run_coroutine_threadsafe(self._post(body), self._loop).result()
        except TimeoutError:
            raise timed_out(self._timeout) from None
        except httpx.InvalidURL as error:
            raise CallFailure("rejected", f"not a valid address: {error}", fatal=True) from None
        except (httpx.RequestError, OSError) as error:
            said = f"{type(error).__name__}: {error}".removesuffix(": ")
            raise CallFailure("connection_error", said, retryable=True) from None

    async def _post(self, body: bytes) -> Response:
        url = httpx.URL(self._url)
        async with asyncio.timeout(self._timeout):
            for _ in range(_MOST_REDIRECTS + 1):
                async with self._client.stream("POST", url, content=body) as response:
                    content = await _bounded_body(response)
                if response.next_request is None:
                    return Response(response.status_code, response.headers, content)
                url = _redirect_target(response.status_code, url, response.next_request.url)
        raise CallFailure("redirected", f"the redirects to {url} do not end", fatal=True)

    async def _cancel_all(self) -> None:
        calls = asyncio.all_tasks() - {asyncio.current_task()}
        for call in calls:
            call.cancel()
        await asyncio.gather(*calls, return_exceptions=True)
        await self._client.aclose()
        await self._loop.shutdown_asyncgens()


async def _bounded_body(response: httpx.Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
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
