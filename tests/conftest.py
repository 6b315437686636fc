import os
import signal

import pytest
from model_server import ModelServer
from sandbox import Sandbox

from evh.integrity.audit import Audit
from evh.progress import SILENT
from evh.project.project import Project
from evh.running import runner


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also the slow tests, and whole sweeps")


def pytest_collection_modifyitems(config, items):
    """The everyday run leaves out what is marked `slow`, and takes a `sweep`'s first case."""
    if config.getoption("--all"):
        return
    first_cases, left_out = {}, set()
    for item in items:
        first = first_cases.setdefault((item.path, item.originalname), item)
        if item.get_closest_marker("slow") or (
            item.get_closest_marker("sweep") and item is not first
        ):
            left_out.add(item)
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(autouse=True, scope="session")
def _own_surroundings():
    """No test depends on the Git settings, keys or terminal of whoever runs it."""
    # A shell's background job ignores Ctrl-C, and would pass that on to the commands under test.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("OPENAI_", "EVH_", "GIT_DIR", "GIT_INDEX")) or name == "COLUMNS":
                patch.delenv(name)
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "Test")
            patch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
        yield


@pytest.fixture
def box(tmp_path):
    """An empty project in a new repository. Every test that uses it ends by checking the store."""
    sandbox = Sandbox(tmp_path / "project")
    sandbox.git("init", "-q", "-b", "main")
    sandbox.write("evh.toml", 'store = "data"\n')
    yield sandbox
    if not sandbox.damaged:
        assert list(Audit(Project.open(sandbox.root), SILENT).errors()) == []


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(runner, "FIRST_BACKOFF", 0.001)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    started = ModelServer()
    yield started
    started.close()
