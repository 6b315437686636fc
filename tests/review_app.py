"""`evh review` as a process of its own, on a free port of loopback."""

import re
import signal

import httpx


class App:
    def __init__(self, box, *flags):
        self.process = box.spawn("review", "--no-open", *flags)
        line = self.process.stdout.readline()
        found = re.search(r"(http://127\.0\.0\.1:\d+)/\?token=(\S+)", line)
        assert found, line + self.process.stderr.read()
        self.address, self.origin, self.token = found[0], found[1], found[2]
        self.client = httpx.Client(base_url=self.origin, trust_env=False, timeout=60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        self.process.kill()
        self.process.communicate()

    def post(self, path="/key", token=None, headers=None, **body):
        params = {"token": self.token if token is None else token}
        return self.client.post(path, params=params, headers=headers, json=body)

    def end(self):
        """Ctrl-C. Returns what was printed after the address."""
        self.process.send_signal(signal.SIGINT)
        out, err = self.process.stdout.read(), self.process.stderr.read()
        assert (self.process.wait(), err) == (0, "")
        return out
