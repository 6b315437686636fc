import time

import psutil
import pytest

from evh.usercode import launch


@pytest.fixture(params=["fork", pytest.param("spawn", marks=pytest.mark.slow)])
def route(request, monkeypatch):
    """Both ways of starting a worker. Windows and macOS have only the second."""
    if request.param == "fork" and not launch.CAN_FORK:
        pytest.skip("workers are not forked on this system")
    monkeypatch.setattr(launch, "CAN_FORK", request.param == "fork")
    return request.param


class Family:
    """Code that starts a child, a child in a session of its own and an orphan, then hangs."""

    SOURCE = """
import os, subprocess, time

def start_and_hang():
    pids = [os.getpid()]
    pids += [subprocess.Popen(["sleep", "600"], start_new_session=own).pid for own in (False, True)]
    orphan = subprocess.run(["sh", "-c", "sleep 600 >/dev/null & echo $!"], stdout=subprocess.PIPE)
    with open("pids.tmp", "w") as file:
        print(*pids, int(orphan.stdout), file=file)
    os.rename("pids.tmp", "pids")
    time.sleep(600)
"""

    def __init__(self, box):
        box.write("family.py", self.SOURCE)
        self._file = box.root / "pids"

    def await_start(self, host):
        while not self._file.exists():
            assert host.poll() is None, host.communicate()
            time.sleep(0.02)

    def survivors(self):
        """Waits for them to go, since a killed host cannot."""
        pids = [int(pid) for pid in self._file.read_text().split()]
        deadline = time.monotonic() + 20
        while (alive := list(filter(_is_alive, pids))) and time.monotonic() < deadline:
            time.sleep(0.02)
        for pid in alive:
            psutil.Process(pid).kill()
        return alive


def _is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def family(box):
    return Family(box)
