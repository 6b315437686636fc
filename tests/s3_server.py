"""A real S3-compatible server on loopback: SeaweedFS."""

import json
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack

import pytest

needs_weed = pytest.mark.skipif(
    not shutil.which("weed"), reason="SeaweedFS's `weed` is not installed; .ci/run installs it"
)
KEY, SECRET = "test-key", "test-secret"
_PARTS = ("master", "volume", "filer", "s3")


class S3Server:
    def __init__(self, folder):
        self._folder = folder
        ports = iter(_free_ports(2 * len(_PARTS)))
        self._ports = {f"{p}.port{kind}": next(ports) for p in _PARTS for kind in ("", ".grpc")}
        self.url = f"http://127.0.0.1:{self._ports['s3.port']}"
        user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
        config = {"identities": [user | {"actions": ["Admin", "Read", "Write", "List"]}]}
        (folder / "s3.json").write_text(json.dumps(config))
        self._process = None

    def environment(self):
        """All that a client needs, so that it looks for keys nowhere else."""
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": str(self._folder / "none"),
            "AWS_SHARED_CREDENTIALS_FILE": str(self._folder / "none"),
            "AWS_MAX_ATTEMPTS": "1",
            "NO_PROXY": "127.0.0.1",
        }

    @property
    def files(self):
        from s3fs import S3FileSystem

        return S3FileSystem(
            endpoint_url=self.url,
            key=KEY,
            secret=SECRET,
            skip_instance_cache=True,
            use_listings_cache=False,
        )

    @property
    def pid(self):
        return self._process.pid

    def start(self):
        line = [
            *("weed", "server", "-s3", "-dir=.", "-s3.config=s3.json", "-s3.port.iceberg=0"),
            *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1"),
            *("-master.telemetry=false", "-master.volumeSizeLimitMB=8", "-volume.max=64"),
            *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
            *(f"-{name}={port}" for name, port in self._ports.items()),
        ]
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(line, cwd=self._folder, stdout=log, stderr=log)
        deadline = time.monotonic() + 120
        while not self._takes_a_file():
            assert self._process.poll() is None, (self._folder / "log").read_text()[-3000:]
            assert time.monotonic() < deadline, "weed did not start"
            time.sleep(0.3)

    def stop(self):
        self._process.send_signal(signal.SIGKILL)
        self._process.wait()

    def _takes_a_file(self):
        try:
            socket.create_connection(("127.0.0.1", self._ports["s3.port"]), 1).close()
            files = self.files
            if not files.exists("evals"):
                files.mkdir("evals")
            files.pipe_file("evals/ready", b"x" * 5000)
        except Exception:
            return False
        return True


def _free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]
