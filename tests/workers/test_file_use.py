"""A worker reports the repository's files that an adapter really loaded and opened."""

import os
import py_compile
from contextlib import closing

import pytest
from sandbox import Sandbox

from evh.project.project import Project
from evh.providers.failures import CallFailure
from evh.running.worker_calls import python_function
from evh.usercode.call_pool import CallPool
from evh.usercode.code import gather

EDITABLE = """
import importlib.util, sys
class Finder:
    def find_spec(name, path, target=None):
        if name == "system":
            return importlib.util.spec_from_file_location(name, {file!r})
sys.meta_path.append(Finder)
"""


@pytest.fixture
def project(tmp_path):
    """A project in the folder `evals` of a larger repository."""
    Sandbox(tmp_path / "repository").git("init", "-q")
    box = Sandbox(tmp_path / "repository/evals")
    box.write("evh.toml", 'store = "data"\n')
    with closing(CallPool(box.root)) as box.pool:
        yield box


def loaded(project, body):
    project.write("a.py", f"import importlib, os, pathlib\ndef run(word):\n    {body}")
    code = gather(Project.open(project.root).tree, "a.py")
    return python_function(project.pool, code, "run(word)", 60)


@pytest.mark.parametrize("way", ["import_module", "PYTHONPATH", "editable", "sys.path"])
def test_a_loaded_file_is_reported_as_the_bytes_that_ran(project, tmp_path, monkeypatch, way):
    path = "system.py" if way == "import_module" else "../lib/system.py"
    file = project.write(path, "SAYS = 'old'").resolve()
    py_compile.compile(file)
    written = file.stat()
    file.write_text("SAYS = 'new'")
    os.utime(file, ns=(written.st_atime_ns, written.st_mtime_ns))  # The bytecode looks current.
    first = "pass"
    if way == "PYTHONPATH":
        monkeypatch.setenv("PYTHONPATH", "../lib")
    elif way == "sys.path":
        first = "import sys; sys.path.insert(0, '../lib')"
    elif way == "editable":
        (tmp_path / "editable_finder.py").write_text(EDITABLE.format(file=str(file)))
        monkeypatch.syspath_prepend(tmp_path)
        first = "import editable_finder"
    run = loaded(project, f"{first}; return importlib.import_module(word).SAYS")
    assert run("system").value == "new"
    assert project.pool.used.loaded == {path: b"SAYS = 'new'"}
    assert project.pool.used.opened == set()


def test_the_worker_after_a_crash_runs_the_same_bytes(project):
    project.write("system.py", "SAYS = 'first'")
    run = loaded(project, "return importlib.import_module(word).SAYS if word else os._exit(1)")
    assert run("system").value == "first"
    project.write("system.py", "SAYS = 'edited'")
    with pytest.raises(CallFailure):
        run("")
    assert run("system").value == "first"


def test_each_arm_reports_its_own_files(project):
    for name in ("one", "two", "one"):
        project.write(f"{name}.py", "")
        loaded(project, "importlib.import_module(word)")(name)
        assert list(project.pool.used.loaded) == [f"{name}.py"]


def test_only_the_repositorys_files_that_it_did_not_write_count_as_opened(project, tmp_path):
    read = ["prompt.txt", "../shared.txt", ".venv/lib/site-packages/x.txt", "../../outside.txt"]
    for path in read:
        project.write(path, "")
    run = loaded(project, "open('own', 'w').close(); open('own').close(); open(word).close()")
    for path in [*read, "../.git/HEAD"]:
        run(path)
    assert project.pool.used.opened == {"prompt.txt", "../shared.txt"}


def test_the_programs_that_it_starts_are_reported(project):
    loaded(project, "import subprocess; subprocess.run(['true', word]); os.system('true')")("x")
    assert project.pool.used.started == [("true", "x"), ("sh", "-c", "true")]


def test_a_hashed_file_that_is_loaded_by_its_path_runs_as_it_was_hashed(project):
    project.write("system.py", "SAYS = 'hashed'")
    load = "importlib.machinery.SourceFileLoader('other', word).exec_module(other)"
    body = f"other = type(importlib)('other'); {load}; return other.SAYS\n    import system"
    run = loaded(project, body)
    project.write("system.py", "SAYS = 'edited'")
    assert run("system.py").value == "hashed"
