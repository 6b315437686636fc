"""The app's server. It answers this machine alone, and only those who have its token."""

import asyncio
import secrets
import socket
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from evh import findings
from evh.actions.review.session import ReviewSession
from evh.errors import EvhError
from evh.findings import Finding
from evh.review.keys import Key, act

_LOOPBACK = "127.0.0.1"
_IDLE_SECONDS = 120
"""After so long a pause, labels move from the journal into a record, where views read them."""


class Server:
    """Handlers run one at a time on the event loop, so the session needs no lock of its own."""

    def __init__(self, session: ReviewSession, port: int) -> None:
        try:
            self._socket = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            message = f"port {port} cannot be used: {error.strerror}"
            raise EvhError(
                findings.PORT_TAKEN, message, "give another --port, or leave it out"
            ) from None
        port = self._socket.getsockname()[1]
        self._session = session
        self._token = secrets.token_urlsafe(24)
        self._hosts = {f"{_LOOPBACK}:{port}", f"localhost:{port}"}
        self._page, self._policy = _page()
        self._idle: asyncio.TimerHandle | None = None
        self.address = f"http://{_LOOPBACK}:{port}/?token={self._token}"

    def run(self) -> None:
        """Until a signal, which is raised again once the server has stopped."""
        routes = [
            Route("/", self._index),
            Route("/key", self._key, methods=["POST"]),
            Route("/store", self._store, methods=["POST"]),
            Route("/expected", self._expected, methods=["POST"]),
        ]
        app = Starlette(
            routes=routes,
            middleware=[Middleware(BaseHTTPMiddleware, dispatch=self._guard)],
            exception_handlers=dict.fromkeys((EvhError, OSError, msgspec.DecodeError), _failure),
        )
        config = uvicorn.Config(
            app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=2
        )
        uvicorn.Server(config).run([self._socket])

    async def _guard(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        """A web page could otherwise reach the server by rebinding a name, or post to it."""
        host, origin = request.headers.get("host"), request.headers.get("origin")
        token = request.query_params.get("token", "")
        if host not in self._hosts or origin not in (None, f"http://{host}"):
            response: Response = PlainTextResponse("evh review answers only its own page.\n", 403)
        elif not secrets.compare_digest(token.encode(), self._token.encode()):
            response = PlainTextResponse("Open the whole address that evh review printed.\n", 403)
        else:
            response = await call_next(request)
        response.headers.update(
            {
                "Content-Security-Policy": self._policy,
                "Cache-Control": "no-store",
                "Referrer-Policy": "same-origin",
                "X-Content-Type-Options": "nosniff",
            }
        )
        return response

    async def _index(self, request: Request) -> Response:
        return HTMLResponse(self._page)

    async def _key(self, request: Request) -> Response:
        shown = act(self._session, msgspec.json.decode(await request.body(), type=Key))
        if self._idle:
            self._idle.cancel()
        if shown.card is None:
            self._session.store()
        else:
            self._idle = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._session.store)
        return _json(shown)

    async def _store(self, request: Request) -> Response:
        self._session.store()
        return _json({})

    async def _expected(self, request: Request) -> Response:
        return _json(self._session.wrong_expected())


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, EvhError):
        finding = error.finding
    elif isinstance(error, OSError):
        finding = Finding(findings.FILE_ERROR, str(error), "fix that, and press the key again")
    else:
        finding = Finding(findings.USAGE, str(error), "load the page again")
    return _json({"error": finding}, 400)


def _page() -> tuple[str, str]:
    """The page, which holds no data, and the policy that lets no other script run in it."""
    shared, own = (files(package) / "static" for package in ("evh.render.html", "evh.review"))
    styles = shared / "page.css", shared / "item.css", own / "review.css"
    style = "".join(file.read_text(encoding="utf-8") for file in styles)
    script = "".join(f.read_text(encoding="utf-8") for f in (shared / "item.js", own / "review.js"))
    html = (own / "review.html").read_text(encoding="utf-8")
    html = html.replace("<style>", f"<style>{style}").replace("<script>", f"<script>{script}")
    script_hash = b64encode(sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{script_hash}'; "
        "style-src 'unsafe-inline'; img-src data:; connect-src 'self'; frame-ancestors 'none'"
    )
    return html, policy
