"""What moves a scorer's id, what does not, and that the hashed bytes are those that run."""

import json
import os
import py_compile
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from sandbox import EXACT, REPOSITORY, codes, values_of
from stories import two_arms

from evh.store.tree import WorkTree
from evh.usercode.code import gather, is_installed_name
from evh.usercode.syntax import parse
from evh.usercode.syntax_tokens import tokens

# Each construct here is one that some version of Python parses, dumps or compiles in its own way.
AWKWARD = r'''
"""A prompt, with é and 語."""
import re
from .limits import MOST

class Rule(dict, metaclass=type):
    width: int = 0x10

async def score(item, output, /, *more, call=None, **rest) -> "dict[str, float]":
    said = f"{output!r:>{MOST}} and {item.id=}" "joined" f"{{}}{''}" f"{1:{2}.{3}f}" f""
    numbers = [1, 1.0, 1j, True, None, ..., b"\x00", u"\N{EM DASH}", 1e400, -0.0, 10**30]
    match output:
        case {"a": [first, *_], **others} | Rule(width=first, keys=others) if first:
            return {**others, "n": [n async for n in item if (m := n)][::2]}
        case None:
            pass
    try:
        with (open(said) as one, open(said) as other):
            del one, other
    except* OSError:
        numbers[0, 1:] @= lambda *, x=(): (yield)
    return f"""{re.sub('a', "b", said)}
{numbers:\u2603>9}"""
'''
PROBE = """
import ast, json, runpy, sys
tokens = runpy.run_path(sys.argv[1])["tokens"]
tree = ast.parse(sys.stdin.buffer.read())
json.dump([list(tokens(tree)), list(sys.stdlib_module_names)], sys.stdout)
"""
WITH_HELPER = (
    "import helper\n\ndef score(item, output):\n    return {'correct': helper.same(item, output)}\n"
)
HELPER = "def same(item, output):\n    return output == 'yes'\n"


def other_pythons():
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for minor in range(11, 20):
        found = [*pyenv.glob(f"versions/3.{minor}.*/bin/python"), shutil.which(f"python3.{minor}")]
        if found[0] and minor != sys.version_info.minor:
            yield pytest.param(found[0], id=f"3.{minor}")


def id_of(folder, files, entry="s/scorer.py", declared=()):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())
    return gather(WorkTree(folder), entry, declared).id


def test_ids_are_pinned(box):
    awkward = id_of(box.root, {"s/scorer.py": AWKWARD, "s/limits.py": "MOST = 3\n"})
    assert awkward == "ef883e006a9cb3e33448cd78f0727d7592c1c0f87e3bdd6605a228f9744bcaf5"
    exact = two_arms(box).view()["arms"][0]["scorer"]
    assert exact == "11effa0e2028222dd5133476923a618654d33a65e8796eb9181d7b65f2931ae8"


@pytest.mark.parametrize("python", list(other_pythons()))
def test_another_python_sees_the_same_code_and_the_same_imports(python):
    line = [python, "-I", "-c", PROBE, REPOSITORY / "evh/usercode/syntax_tokens.py"]
    done = subprocess.run(line, input=AWKWARD.encode(), capture_output=True, check=True)
    theirs, standard = json.loads(done.stdout)
    assert theirs == list(tokens(parse(AWKWARD.encode(), "scorer.py")))
    disputed = sys.stdlib_module_names.symmetric_difference(standard)
    assert [name for name in disputed if name[0] != "_" and is_installed_name(name)] == []


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("x = f(1, 'a')", '# Why.\r\nx = (f(\r\n  0x1,  # one\r\n  u"a",\r\n))\r\n', True),
        ("x = 'ab'", "\ufeffx = 'a' 'b'  # type: str", True),
        ("x = 1", "x = 1.0", False),
        ("x = 1", "x = True", False),
        ("x = 'a'", "x = b'a'", False),
        ("x = f'{a}'", "x = f'{a!r}'", False),
        ("x = y[1:]", "x = y[:1]", False),
        ("x = {**a, b: c}", "x = {a: b, **c}", False),
        ("def f():\n 'Be strict.'", "def f():\n 'Be kind.'", False),
        ("if a:\n b\n c", "if a:\n b\nc", False),
    ],
)
def test_meaning_moves_the_id_and_spelling_does_not(tmp_path, one, other, same):
    here = id_of(tmp_path / "here", {"s/scorer.py": one})
    assert (here == id_of(tmp_path / "elsewhere", {"s/scorer.py": other})) is same


@pytest.mark.parametrize(
    ("statement", "helper"),
    [
        ("import helper", "s/helper.py"),
        ("import chunk", "s/chunk.py"),
        ("def score():\n import helper", "helper.py"),
        ("from . import helper", "s/helper.py"),
        ("from ..lib.text import clean", "lib/text.py"),
        ("import lib.text", "src/lib/__init__.py"),
        ("from lib import *", "lib/text.py"),
        ("import between", "s/helper.py"),
    ],
)
def test_every_imported_project_file_counts(tmp_path, statement, helper):
    files = {"s/scorer.py": statement, "s/between.py": "import helper, between"}
    first = id_of(tmp_path, files | {helper: "x = 1"})
    assert id_of(tmp_path, {helper: "x = 1  # Why.", "s/unused.py": "y = 1"}) == first
    assert id_of(tmp_path, {helper: "x = 2"}) != first


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("path", "old", "new", "values"),
    [
        ("scorers/helper.py", "output ==", "output.lower() ==", {"a": 0.8, "b": 0.6}),
        ("data/datasets/g.jsonl", (
'"q0", "expected": "yes"'
), '"q0", "expected": "no"', {"a": 0.5, "b": 0.3}),
        ("words.txt", "one", "two", {"a": 0.6, "b": 0.4}),
        ("scorers/helper.py", "\n", "  # Why.\n", None),
        ("scorers/g.py", "\n\n", "\n# Why.\n", None),
    ],
    ids=["helper", "label", "declared file", "comment in helper", "comment"],
)  # fmt: skip
def test_what_is_seen_as_a_scoring_change(box, path, old, new, values):
    two_arms(box).write("scorers/g.py", WITH_HELPER)
    box.write("scorers/helper.py", HELPER.replace("'yes'", "item.expected"))
    box.write("words.txt", "one")
    box.edit("data/goals/g.toml", "[[axis]]", 'scorer_files = ["*.txt"]\n[[axis]]')
    box.evh("rescore")
    box.edit(path, old, new)
    assert codes(box.view()["notes"]) == (["stale"] if values else [])
    assert len(box.json("rescore")["written"]) == (2 if values else 0)
    assert (values_of(box.view()), box.view()["notes"]) == (values or {"a": 0.6, "b": 0.4}, [])


@pytest.mark.sweep
@pytest.mark.parametrize("edited", ["g.py", "helper.py"])
def test_an_edit_of_equal_length_in_the_same_second_runs_the_new_code(box, edited):
    two_arms(box).write("scorers/helper.py", HELPER)
    box.write(
        "scorers/g.py",
        WITH_HELPER if edited == "helper.py" else EXACT.replace("item.expected", "'yes'"),
    )
    file = box.root / "scorers" / edited
    before = file.stat()
    py_compile.compile(file, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    box.edit(file, "'yes'", "'YES'")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    trap = (
        f"import {file.stem}; assert 'yes' in [*vars({file.stem}).values()][-1].__code__.co_consts"
    )
    subprocess.run([sys.executable, "-c", trap], cwd=file.parent, check=True)
    box.evh("rescore")
    assert values_of(box.view()) == {"a": 0.2, "b": 0.2}


def test_an_import_that_the_source_does_not_show_is_refused_until_it_is_declared(box):
    two_arms(box).write("scorers/helper.py", HELPER)
    box.write("scorers/g.py", WITH_HELPER.replace("import helper", "helper = __import__('helper')"))
    assert 'scorer_files = ["scorers/helper.py"]' in box.error("rescore")["message"]
    box.edit("data/goals/g.toml", "[[axis]]", 'scorer_files = ["scorers/helper.py"]\n[[axis]]')
    assert len(box.json("rescore")["written"]) == 2


@pytest.mark.slow
def test_packages_are_recorded_beside_the_id(box):
    two_arms(box).write("scorers/g.py", f"import json, pytest\n{EXACT}")
    box.evh("rescore")
    assert box.json("scorers")["scorers"][-1]["packages"] == {"pytest": pytest.__version__}


def test_an_edit_of_an_adapters_score_leaves_its_outputs_current(box):
    box.goal()
    box.write("a.py", f"def run(item, config):\n    return 'YES'\n\n{EXACT}")
    box.write("data/goals/g.toml", 'dataset = "g"\narms.a.adapter = "a.py"\n')
    box.evh("run")
    box.edit("a.py", "output ==", "output.lower() ==")
    assert box.view()["arms"][0]["stale"] == ["scorer"]
    box.edit("a.py", "'YES'", "'no'")
    assert box.view()["arms"][0]["stale"] == ["scorer", "arm"]
