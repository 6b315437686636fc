"""What Windows and macOS do differently changes no id and no output."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from arms import AXIS, calls, python_arm
from renaming import rename_goal
from sandbox import EXACT, Sandbox

from evh import phrases
from evh.errors import EvhError
from evh.store import atomic, tree
from evh.store.portable_names import require_portable
from evh.store.tree import WorkTree
from evh.usercode.code import declared_files, existing_file, gather


class CaseBlindDisk(WorkTree):
    """Finds and reads a file by any spelling, where the true ones are in lower case."""

    def is_file(self, path):
        return super().is_file(path.lower())

    def open(self, path):
        return super().open(path.lower())


def test_a_disk_that_ignores_case_gives_the_same_code_id(box):
    box.write("adapter.py", "from bot import Agent\nimport Helper\n")
    box.write("bot/__init__.py", "from .agent import Agent\n")
    box.write("bot/agent.py", "class Agent: ...\n")
    box.write("helper.py", "")
    blind = gather(CaseBlindDisk(box.root), "adapter.py")
    assert list(blind.digests) == ["adapter.py", "bot/__init__.py", "bot/agent.py"]
    assert blind.id == gather(WorkTree(box.root), "adapter.py").id
    with pytest.raises(EvhError, match="does not exist"):
        existing_file(CaseBlindDisk(box.root), "Bot/agent.py", "the goal")
    with pytest.raises(EvhError, match="matches no file"):
        declared_files(CaseBlindDisk(box.root), ["Helper.py"], "the goal")


def test_a_decomposed_name_is_listed_as_git_on_macos_commits_it(box, monkeypatch):
    box.write("prompts/cafe\u0301.txt", "")
    assert WorkTree(box.root).listing("prompts").files == ["cafe\u0301.txt"]
    monkeypatch.setattr(tree, "GIT_COMPOSES_NAMES", True)
    assert WorkTree(box.root).listing("prompts").files == ["caf\xe9.txt"]


@pytest.mark.sweep
@pytest.mark.parametrize("name", ["aux", "v1.", "G", "NUL.v2", "com1"])
def test_a_new_goal_that_another_system_could_not_hold_is_refused(box, name):
    python_arm(box)
    box.answer("b", ["yes"] * 4)
    table, before = box.write("../t.csv", "id,input,output\ni0,q0,yes\n"), box.files()
    for flags in (["--goal", name], ["--goal", "new", "--dataset", name]):
        assert box.error("import", table, "--arm", "a", *flags)["code"] == "bad-name"
    assert box.files() == before
    copy = box.write(f"data/goals/{name}.toml", before["data/goals/g.toml"].decode())
    for command in ("run", "round-open"):
        assert box.error(command, "--goal", name)["code"] == "bad-name"
    copy.unlink()
    rename_goal(box, "g", name)
    assert box.error("run", "--goal", name)["code"] == "bad-name"
    assert calls(box) == []


def test_a_goal_that_has_such_a_name_already_goes_on_and_can_be_renamed(box, monkeypatch):
    box.goal(name="aux")
    with monkeypatch.context() as as_released:
        as_released.setattr("evh.store.store.require_portable", lambda *given: None)
        box.answer("a", ["yes"] * 10, goal="aux")
    box.answer("b", ["yes"] * 10, goal="aux")
    rename_goal(box, "aux", "g")
    assert len(box.view()["arms"]) == 2


@pytest.mark.slow
def test_any_arms_name_gives_short_paths_that_every_disk_holds(box):
    box.goal(name=(goal := "g" * 48))
    for arm in ("aux", "con.x", "A", "a", 'v1. <>:"|?*', "語" * 60, "x" * 200):
        box.answer(arm, ["yes"] * 10, goal=goal)
    box.edit(f"scorers/{goal}.py", "==", "!=")
    box.evh("rescore")
    paths = list(box.files("data/runs*/**/*"))
    assert len({path.lower() for path in paths}) == len(paths) > 14
    for path in paths:
        assert len(path) <= 140
        assert re.fullmatch(r"[a-z0-9/._-]+", path)
        require_portable(path.rpartition("/")[2], "a file")


def test_a_write_waits_for_a_reader_that_has_the_file_open(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(13, "Access is denied")] * 2, Path.replace

    def as_on_windows(new, target):
        if refusals:
            raise refusals.pop()
        replace(new, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr(atomic, "_PAUSES_IN_SECONDS", (0, 0))
    atomic.write_file(tmp_path / "file", b"new", tmp_path)
    refusals += [PermissionError(13, "Access is denied")] * 3
    with pytest.raises(PermissionError):
        atomic.write_file(tmp_path / "file", b"newer", tmp_path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"new"]


@pytest.mark.slow
def test_redirected_output_is_utf_8_whatever_the_locale(box):
    box.goal()
    base = box.commit()
    box.answer("語", ["yes"] * 10)
    western = os.environ | {"PYTHONIOENCODING": "cp1252"}
    out, _ = box.spawn("diff", base, "--format", "markdown", text=False, env=western).communicate()
    assert "語" in out.decode()
    _, err = box.spawn("show", "--arm", "語x", text=False, env=western).communicate()
    assert "語x" in err.decode()


@pytest.mark.slow
def test_a_checkout_with_crlf_has_nothing_stale(box, server, tmp_path):
    box.write("data/datasets/g.csv", 'id,input,expected\ni0,"two\nlines",yes\n')
    box.write("rubric.yaml", 'criteria:\n  - {name: right, grader: "exact.py:score"}\n')
    box.write("exact.py", EXACT.replace("{'correct': output == item.expected}", "True"))
    box.write("notes.txt", "one\ntwo\n")
    box.write("read.txt", "yes\n")
    box.write("prompt.txt", "Answer:\n{input}\n")
    box.write("tool.sh", "echo '\"yes\"'\n")
    box.write(
        "a.py",
        'def run(item, config):\n    """Two\n    lines."""\n    return open("read.txt").read()\n',
    )
    box.write(
        "data/goals/g.toml",
        f'dataset = "g"\nscorer = "rubric.yaml"\n{AXIS.replace("correct", "right")}'
        '[arms.a]\nadapter = "a.py"\nfiles = ["notes.txt"]\nconfig.text = """two\nlines"""\n'
        '[arms.b]\ncommand = ["sh", "tool.sh"]\n'
        f'[arms.c]\nmodel = "m"\nbase_url = "{server.url}"\nprompt_file = "prompt.txt"\n',
    )
    box.evh("run")
    box.commit()
    box.git("clone", "-q", "--config", "core.autocrlf=true", ".", tmp_path / "windows")
    windows = Sandbox(tmp_path / "windows")
    assert all(b"\r\n" in data for data in windows.files("*.*").values())
    assert windows.view() == box.view()
    assert windows.json("run", "--stale")["written"] == windows.json("rescore")["written"] == []
    assert windows.json("gate", "--base", "HEAD")["verdict"] == "pass"


AWKWARD_WORDS = [
    "rules/k=1,strict=true",
    "it's \u2018so\u2019",
    "$HOME `x` $(y); z & w | v",
    "@all",
    "-x.y:z",
    "1e3",
    "0x10",
    "HEAD@{1}",
    "# [a]*",
    "two\nlines",
    "C:\\a b\\c",
    "語",
]


@pytest.fixture
def powershell(box, monkeypatch):
    if not shutil.which("pwsh"):
        pytest.skip("PowerShell is not installed")
    monkeypatch.setattr(phrases, "FOR_POWERSHELL", True)

    def paste(line):
        script = box.write("../pasted.ps1", line)
        return subprocess.run(["pwsh", "-NoProfile", script], cwd=box.root, capture_output=True)

    return paste


@pytest.mark.slow
def test_a_command_reaches_its_program_whole_through_powershell(box, powershell):
    box.write("echo.py", "import json, sys\nprint(json.dumps(sys.argv[1:]))")
    done = powershell(phrases.shell_line([sys.executable, "echo.py", *AWKWARD_WORDS, "--"]))
    assert json.loads(done.stdout) == [*AWKWARD_WORDS, "--"]
    done = powershell(phrases.in_turn([["git", "no-such-verb"], ["git", "--version"]]))
    assert b"git version" not in done.stdout


@pytest.mark.slow
def test_the_fixes_that_move_and_remove_files_run_in_powershell(box, powershell):
    box.goal()
    box.answer("a", ["yes"] * 10)
    (box.root / "data/runs").rename(box.root / "data/runs-repeats")
    for kind in ("errors", "notes"):
        (found,) = box.json("validate", code=None)[kind]
        assert powershell(found["fix"]).stderr == b""
    box.evh("validate", "--strict")
