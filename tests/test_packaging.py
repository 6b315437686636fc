"""evh as a user gets it: installed outside the checkout, with no extras."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from sandbox import REPOSITORY, Sandbox

PIP = [sys.executable, "-m", "pip"]


def call(*line, cwd=None, code=0):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, line)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


def source_in(folder):
    source = Sandbox(folder / "source")
    shutil.copytree(REPOSITORY / "evh", source.root / "evh")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(REPOSITORY / name, source.root)
    return source


def wheel_of(source):
    call(*PIP, "wheel", "--no-deps", "--wheel-dir", source.root.parent, source.root)
    (wheel,) = source.root.parent.glob("evh-*.whl")
    return wheel


def install(venv, requirement):
    call(sys.executable, "-m", "venv", "--without-pip", venv)
    call(*PIP, "--python", venv / "bin/python", "install", "--no-compile", requirement)
    return venv / "bin/evh"


def requirement_in(project):
    workflow = yaml.safe_load((project.root / ".github/workflows/evh.yml").read_text())
    return workflow["env"]["EVH_REQUIREMENT"]


@pytest.mark.slow
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_it_installs_and_does_its_main_job(tmp_path, route):
    source = source_in(tmp_path)
    source.git("init", "-q")
    source.commit()
    requirement = wheel_of(source) if route == "wheel" else f"git+{source.root.as_uri()}"
    evh = install(tmp_path / "venv", requirement)
    shutil.rmtree(source.root)

    project = Sandbox(tmp_path / "project")
    project.git("init", "-q")
    for words in (
        ["init", "--github", "--gitlab"],
        ["run", "--commit"],
        ["validate", "--base", "HEAD"],
        ["diff", "HEAD", "--format", "html"],
        ["report", "--out", "pages"],
        ["--help"],
    ):
        call(evh, *words, cwd=project.root)
    assert requirement_in(project) == ""
    (view,) = json.loads(call(evh, "goals", "--json", cwd=project.root))["goals"]
    assert view["decision"]["leader"] == "negation"
    call(evh, "gate", "--base", "HEAD", cwd=project.root)
    refused = call(evh, "rescore", "--scheduler", "127.0.0.1:1", "--json", cwd=project.root, code=2)
    assert json.loads(refused)["error"]["code"] == "missing-extra"
    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    assert (packages / "evh/py.typed").exists()
    sizes = {
        each.name: sum(f.stat().st_size for f in each.rglob("*")) for each in packages.iterdir()
    }
    assert {name for name, size in sizes.items() if size > 10e6} <= {"numpy", "numpy.libs"}


@pytest.mark.slow
def test_the_workflow_installs_the_evh_that_wrote_it(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    wheel = wheel_of(source_in(tmp_path))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    project = Sandbox(tmp_path / "project")
    project.git("init", "-q")
    project.write("data/datasets/more.parquet", "")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}/{wheel.name}"
        evh = install(tmp_path / "venv", f"http://me:s3cret@{address}")
        call(evh, "init", "--github", cwd=project.root)
        digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
        assert requirement_in(project) == f"evh[parquet] @ http://{address}#sha256={digest}"
        install(tmp_path / "ci", requirement_in(project))
        server.shutdown()
    call(tmp_path / "ci/bin/python", "-c", "import evh, pyarrow")
