"""A run says what really ran: the files that it loaded or named, and each output's code."""

import sys

import pytest
from arms import AXIS, COUNTING, calls, python_arm, rows
from sandbox import Sandbox, codes, values_of
from stories import paste

PYTHON = sys.executable
WORD = 'WORD = "yes"\n'
PRINTS = 'import json\nWORD = "yes"\nprint(json.dumps(WORD))\n'


def imports(statement):
    return f"import json\n{statement}\nprint(json.dumps(word.WORD))\n"


def returns(statement):
    return f"def run(item, config):\n    {statement}\n    return word.WORD\n"


def command_arm(box, command, files, more=""):
    for path, text in files.items():
        box.write(path, text).chmod(0o755)
    box.goal(2, f"{AXIS}[arms.a]\ncommand = {command!r}\n{more}".replace("'", '"'))


def stale_notes(box, *flags):
    return [note for note in box.view(*flags)["notes"] if note["code"] == "stale"]


def check_that_breaking_shows(box, path):
    """The arm answers "yes" because of this file."""
    assert values_of(box.json("run")["view"]) == {"a": 1}
    base = box.commit()
    assert stale_notes(box) == stale_notes(box, "--at", "HEAD") == []
    box.edit(path, '"yes"', '"no"')
    box.commit()
    (note,) = stale_notes(box)
    assert stale_notes(box, "--at", "HEAD") == [note]
    assert stale_notes(box, "--at", base) == []
    box.evh("gate", "--base", base, code=2)
    assert box.json("run")["written"] == []
    assert values_of(box.json("run", "--stale")["view"]) == {"a": 0}
    return note


COMMANDS = {
    "module": ([PYTHON, "-m", "agent"], {"agent.py": PRINTS}),
    "package": (
        [PYTHON, "-m", "agent"],
        {"agent/__main__.py": imports("from . import word"), "agent/word.py": WORD},
    ),
    "shell": (["sh", "-c", f"{PYTHON} agent.py"], {"agent.py": PRINTS}),
    "shell-cd": (["bash", "-ec", f"cd app && {PYTHON} agent.py|cat"], {"app/agent.py": PRINTS}),
    "bin": (["./bin/agent.py"], {"bin/agent.py": f"#!{PYTHON}\n{PRINTS}"}),
    "no-suffix": (
        ["tools/agent"],
        {"tools/agent": f"#!{PYTHON}\n{imports('import word')}", "tools/word.py": WORD},
    ),
    "script": (
        ["sh", "app/go.sh"],
        {"app/go.sh": f'exec {PYTHON} "$(dirname $0)/agent.py"', "app/agent.py": PRINTS},
    ),
    "inline": ([PYTHON, "-c", "import agent"], {"agent.py": PRINTS}),
    "variable": (["env", "PYTHONPATH=lib", PYTHON, "-m", "agent"], {"lib/agent.py": PRINTS}),
    "by-name": (
        [PYTHON, "agent.py"],
        {
            "agent.py": imports("import importlib; word = importlib.import_module(f'kinds.{1}')"),
            "kinds/1.py": WORD,
        },
    ),
    "data": (["sh", "-c", "cat < answer.json"], {"answer.json": '"yes"'}),
}


@pytest.mark.sweep
@pytest.mark.parametrize("name", COMMANDS)
def test_a_file_that_a_command_names_is_in_its_identity(box, name):
    command, files = COMMANDS[name]
    box.write(".gitignore", "__pycache__")
    command_arm(box, command, files)
    assert list(files)[-1] in check_that_breaking_shows(box, list(files)[-1])["message"]


ADAPTERS = {
    "import_module": ("word.py", "import importlib; word = importlib.import_module('wo' + 'rd')"),
    "sys.path": ("lib/word.py", "import sys; sys.path.insert(0, 'lib'); import word"),
    "exec": ("word.py", "word = lambda: 0; exec(open('word.py').read(), vars(word))"),
}


@pytest.mark.sweep
@pytest.mark.parametrize("name", ADAPTERS)
def test_a_file_that_an_adapter_loads_is_in_its_identity(box, name):
    path, statement = ADAPTERS[name]
    box.write(path, WORD)
    python_arm(box, returns(statement), 2)
    assert path in check_that_breaking_shows(box, path)["message"]


@pytest.mark.slow
def test_a_program_that_an_adapter_starts_is_in_its_identity(box):
    box.write("agent.py", PRINTS)
    start = "json.loads(subprocess.check_output([sys.executable, 'agent.py']))"
    python_arm(box, f"import json, subprocess, sys\ndef run(item, config):\n    return {start}", 2)
    check_that_breaking_shows(box, "agent.py")


def run_apart(box, *flags):
    """In a process of its own, which takes PYTHONPATH from the environment."""
    with box.spawn("run", *flags) as process:
        said = process.communicate()
    assert process.returncode == 0, said


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["python", "command"])
@pytest.mark.parametrize("found_by", ["path", "editable"])
def test_a_package_above_the_project_counts_in_any_environment(box, tmp_path, kind, found_by):
    box.write("lib/word/__init__.py", WORD)
    inner = Sandbox(box.root / "evals")
    inner.write("evh.toml", "")
    python_arm(inner, returns("import word"), 2)
    if kind == "command":
        command_arm(inner, [PYTHON, "agent.py"], {"agent.py": imports("import word")})
    folder = box.root / "lib"
    if found_by == "editable":  # As setuptools does it: a finder, and no entry in sys.path.
        finder = f"""
            import sys
            from importlib.util import spec_from_file_location
            class Finder:
                def find_spec(name, path=None, target=None):
                    if name == "word":
                        return spec_from_file_location(name, "{folder}/word/__init__.py")
            sys.meta_path.append(Finder)
        """
        folder = Sandbox(tmp_path / "site").write("sitecustomize.py", finder).parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder), prepend=":")
        run_apart(inner, "--commit")
    assert values_of(inner.view("--at", "HEAD")) == {"a": 1}
    assert stale_notes(inner) == stale_notes(inner, "--at", "HEAD") == []
    box.edit("lib/word/__init__.py", "yes", "no")
    assert "../lib/word/__init__.py" in stale_notes(inner)[0]["message"]


def test_comments_ignored_files_and_logs_make_nothing_stale(box):
    box.write(".gitignore", "local.py\n")
    files = {"agent.py": f"import local\n{PRINTS}", "local.py": "", "out.log": "", "err.log": ""}
    command_arm(box, ["sh", "-c", f"{PYTHON} -B -m agent 2>> err.log | tee -a out.log"], files)
    box.evh("run")
    assert list(rows(box)["i0"]["origins"][0]["files"]) == ["agent.py"]
    box.edit("agent.py", "import json", "import json  # for the reply\n")
    assert stale_notes(box) == []
    (box.root / "agent.py").unlink()
    assert len(stale_notes(box)) == 1


def test_a_script_that_is_edited_during_the_run_makes_a_blend(box):
    edit = 'if "i1" in input():\n    open("agent.py", "a").write("x = 1")\n'
    command_arm(box, [PYTHON, "agent.py"], {"agent.py": PRINTS + edit})
    box.evh("run")
    box.write("agent.py", PRINTS + edit)
    assert "blend" in stale_notes(box)[0]["message"]
    assert box.json("run", "--stale", "--dry-run")["plan"][0]["calls"] == 1


@pytest.mark.slow
def test_a_blend_is_stale_whichever_code_is_there_and_costs_only_the_odd_outputs(box):
    python_arm(box, items=3)
    box.evh("run")
    python_arm(box, COUNTING.replace('"yes"', '"no"'), 4)
    box.evh("run")
    assert [row.get("origin", 0) for row in rows(box).values()] == [0, 0, 0, 1]
    assert "blend" in stale_notes(box)[0]["message"]
    python_arm(box, items=4)
    (note,) = box.json("validate", "--strict", code=1)["notes"]
    calls(box)
    paste(box, note["fix"])
    assert (calls(box), values_of(box.view()), stale_notes(box)) == (["i3"], {"a": 1}, [])


def test_each_version_in_a_blend_keeps_its_own_outputs(box):
    for count, word in enumerate(("a", "b", "c"), 1):
        python_arm(box, COUNTING.replace('"yes"', repr(word)), count)
        box.evh("run")
    assert "3 versions" in stale_notes(box)[0]["message"]
    python_arm(box, COUNTING.replace('"yes"', "'b'"), 3)
    calls(box)
    box.evh("run", "--stale")
    assert calls(box) == ["i0", "i2"]


def test_a_file_that_only_a_repeat_loaded_counts_too(box):
    box.write("word.py", WORD)
    load = "word = __import__('word') if os.path.exists('data/runs') else Usual"
    python_arm(box, f"import os\nclass Usual:\n    WORD = 'yes'\n{returns(load)}", 2)
    box.evh("run", "--repeats", 2)
    box.edit("word.py", "yes", "no")
    assert len(stale_notes(box)) == 1
    reply = box.json("run", "--stale")
    assert [step["calls"] for step in reply["plan"]] == [0, 2]
    assert (values_of(reply["view"]), stale_notes(box)) == ({"a": 0.5}, [])


def test_files_that_an_adapter_read_and_did_not_declare_are_named(box):
    for name in ("prompt.txt", "declared.txt", "secret.env"):
        box.write(name, "yes")
    box.write(".gitignore", "*.env")
    reads = "[open(name).read() for name in ('prompt.txt', 'declared.txt', 'secret.env')]"
    source = COUNTING.replace("return", f"{reads}\n        return")
    python_arm(box, source, 2, 'files = ["declared.txt"]')
    (note,) = [each for each in box.json("run")["notes"] if each["code"] == "undeclared-files"]
    assert note["fix"] == 'add ["prompt.txt"] to the arm\'s `files` in data/goals/g.toml'
    box.edit("data/goals/g.toml", '["declared.txt"]', '["*.txt"]')
    assert "undeclared-files" not in codes(box.json("run")["notes"])


@pytest.mark.parametrize(("more", "is_said"), [("", True), ("version = 1", False)])
def test_it_is_said_when_an_arm_rests_on_no_file(box, more, is_said):
    command_arm(box, ["echo", "1"], {}, more)
    assert ("untracked-arm" in codes(box.json("run")["notes"])) == is_said


def test_outputs_of_another_endpoint_are_not_taken_for_this_ones(box, server, monkeypatch):
    box.goal(2, f'{AXIS}[arms.a]\nmodel = "m"')
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-for-the-test")
    made = []
    for address in (server.url, f"{server.url}/other", server.url):
        monkeypatch.setenv("OPENAI_BASE_URL", address)
        assert stale_notes(box) == []
        (step,) = box.json("run")["plan"]
        made.append((step["why"], step["calls"]))
    assert made == [("new", 2), ("endpoint changed", 2), ("endpoint changed", 0)]
    assert len(server.requests) == 4


@pytest.mark.slow
@pytest.mark.parametrize("is_there", [False, True])
def test_a_log_that_is_a_word_of_the_command_is_no_code(box, is_there):
    logs = 'import sys\nopen(sys.argv[2], "a").write("call\\n")\n'
    files = {"agent.py": PRINTS + logs} | ({"calls.txt": ""} if is_there else {})
    command_arm(box, [PYTHON, "agent.py", "--log", "./calls.txt"], files)
    assert codes(box.json("run")["notes"]) == ["written-files"] * is_there
    box.edit("data/datasets/g.jsonl", "q1", "another")
    assert [step["calls"] for step in box.json("run", "--stale")["plan"]] == [1]
    assert stale_notes(box) == []
    (box.root / "calls.txt").unlink()
    assert box.json("run", "--stale")["written"] == []
    check_that_breaking_shows(box, "agent.py")


def test_settings_that_change_during_the_first_call_are_not_taken_for_a_log(box):
    edits = 'open("agent.yaml", "a").write("tone: dry\\n")\n'
    files = {"agent.py": PRINTS + edits, "agent.yaml": ""}
    command_arm(box, [PYTHON, "agent.py", "agent.yaml"], files)
    assert codes(box.json("run")["notes"]) == ["stale"]
