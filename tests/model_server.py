"""A server on loopback that speaks the OpenAI API, and fails in whatever way a test asks."""

import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
HANG, CUT, TRICKLE = "hang", "cut", "trickle"


class Request(NamedTuple):
    path: str
    body: dict
    key: str | None
    at: float
    headers: dict

    @property
    def prompt(self):
        return (
            self.body["messages"][-1]["content"] if "messages" in self.body else self.body["input"]
        )


class Reply(NamedTuple):
    body: object
    status: int = 200
    headers: dict | None = None


def says(text, finish="stop", usage=USAGE, **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text, **message},
        "finish_reason": finish,
    }
    return Reply({"choices": [choice]} | ({"usage": usage} if usage else {}))


def fails(status, message="no", **headers):
    return Reply(
        {"error": {"message": message}},
        status,
        {k.replace("_", "-"): v for k, v in headers.items()},
    )


def embeds(request):
    """A text's vector counts its letters a and b."""
    vectors = ([text.count("a"), text.count("b")] for text in request.prompt)
    data = [{"index": n, "embedding": v} for n, v in enumerate(vectors)]
    return Reply({"data": data, "usage": {"prompt_tokens": 10, "total_tokens": 10}})


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}/v1"
        self.answer = lambda request: says("yes")
        self.requests = []
        self.closing = threading.Event()
        self.trickling, self.hung_up = threading.Semaphore(0), threading.Semaphore(0)
        """Released as each endless reply begins, and as its client goes away."""
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def tries(self, prompt):
        return [each for each in self.requests if each.prompt == prompt]

    def handle_error(self, request, client_address):
        """A client that a test killed is no error of the server's."""

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        sent = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, body, sent.get("authorization"), time.monotonic(), sent)
        self.server.requests.append(request)
        reply = self.server.answer(request)
        if reply == HANG:
            self.server.closing.wait()
            return
        if reply == TRICKLE:
            self._trickle()
            return
        whole = says("yes") if reply == CUT else reply
        data = whole.body if isinstance(whole.body, bytes) else json.dumps(whole.body).encode()
        self.send_response(whole.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in (headers | (whole.headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data[:10] if reply == CUT else data)

    def _trickle(self):
        """Spaces without end, as a gateway sends them to keep a connection alive."""
        self.send_response(200)
        self.end_headers()
        self.server.trickling.release()
        try:
            while not self.server.closing.wait(0.02):
                self.wfile.write(b" ")
        except OSError:
            self.server.hung_up.release()

    def log_message(self, *arguments):
        pass
