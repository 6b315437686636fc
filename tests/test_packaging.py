"""evh as a user gets it: installed outside the checkout, with no extras."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from sandbox import REPOSITORY, Sandbox


def call(*line, cwd=None, code=0):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, line)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_it_installs_and_does_the_first_three_commands(tmp_path, route):
    source = Sandbox(tmp_path / "source")
    shutil.copytree(REPOSITORY / "evh", source.root / "evh")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(REPOSITORY / name, source.root)
    pip = [sys.executable, "-m", "pip"]
    if route == "wheel":
        call(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source.root)
        (requirement,) = tmp_path.glob("evh-*.whl")
    else:
        source.git("init", "-q")
        source.commit()
        requirement = f"git+{source.root.as_uri()}"
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    call(*pip, "--python", tmp_path / "venv/bin/python", "install", "--no-compile", requirement)
    shutil.rmtree(source.root)

    project, evh = Sandbox(tmp_path / "project"), tmp_path / "venv/bin/evh"
    project.git("init", "-q")
    for words in (
        ["init", "--github"],
        ["run", "--commit"],
        ["report", "--out", "pages"],
        ["--help"],
    ):
        call(evh, *words, cwd=project.root)
    (view,) = json.loads(call(evh, "goals", "--json", cwd=project.root))["goals"]
    assert view["decision"]["leader"] == "negation"
    call(evh, "gate", "--base", "HEAD", cwd=project.root)
    refused = call(evh, "rescore", "--scheduler", "127.0.0.1:1", "--json", cwd=project.root, code=2)
    assert json.loads(refused)["error"]["code"] == "missing-extra"
    assert list((tmp_path / "venv").glob("lib/*/site-packages/evh/py.typed"))
