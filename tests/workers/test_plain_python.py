"""What works in a plain Python script works in a scorer and in an adapter."""

import pytest
from arms import AXIS, python_arm
from sandbox import values_of

READS = {
    "lists": "sum(f.name.endswith('.txt') for f in resources.files('words').iterdir())",
    "reads": "int(resources.files('words').joinpath('one.txt').read_text())",
    "get_data": "int(pkgutil.get_data('words', 'one.txt'))",
    "own package": "int(resources.files(__package__).joinpath('words/one.txt').read_text())",
    "own module": "int(pkgutil.get_data(__name__, 'words/one.txt'))",
}
POOL = "with multiprocessing.get_context({!r}).Pool(1) as pool: return pool.apply(work, [1])"
CHILDREN = {
    "spawn": POOL.format("spawn"),
    "fork": POOL.format("fork"),
    "forkserver": POOL.format("forkserver"),
    "grandchild": "return in_child(in_child, work, 1)",
    "helper's function": "return in_child(helper.half, 2)",
    "subprocess": "return float(subprocess.check_output([sys.executable, helper.__file__]))",
}


def scored_by(box, scorer, file="scorers/g.py"):
    box.goal(1)
    box.answer("a", ["yes"])
    box.write(file, scorer)
    box.edit("data/goals/g.toml", "scorers/g.py", file)


@pytest.mark.sweep
@pytest.mark.parametrize("way", READS)
def test_a_scorer_reads_its_packages_data_and_is_told_to_declare_it(box, way):
    box.write("scorers/words/__init__.py", "")
    box.write("scorers/words/one.txt", "1")
    head = "import pkgutil, words\nfrom importlib import resources\n"
    scored_by(box, f"{head}def score(item, output):\n    return {{'correct': {READS[way]}}}")
    (note,) = box.json("rescore")["notes"]
    assert values_of(box.view()) == {"a": 1}
    assert note["code"] == "scorer-undeclared-files"
    assert note["message"].endswith(": scorers/words/one.txt")

    box.edit("data/goals/g.toml", AXIS, f"scorer_files = {note['fix'].split()[1]}\n{AXIS}")
    assert box.json("rescore")["notes"] == []
    box.write("scorers/words/one.txt", "0")
    assert box.view()["arms"][0]["stale"] == ["scorer"]


def test_a_package_of_data_needs_no_import_unless_it_has_code(box):
    box.write("words/__init__.py", '"""Word lists."""')
    box.write("words/one.txt", "1")
    head = "import pkgutil\ndef score(item, output):\n    "
    scored_by(box, f"{head}return {{'correct': {READS['get_data']}}}")
    assert "words/one.txt" in box.json("rescore")["notes"][0]["message"]
    assert values_of(box.view()) == {"a": 1}

    box.write("words/__init__.py", "WEIGHT = 2")
    box.write("scorers/g.py", f"{head}return {{'correct': 1 - {READS['get_data']}}}")
    assert "scorer_files" in box.error("rescore")["message"]


def test_no_note_names_what_a_scorer_wrote_or_what_git_ignores(box):
    box.write(".gitignore", ".env")
    box.write(".env", "")
    scorer = """
        from pathlib import Path
        def score(item, output):
            Path("scratch").write_text(Path(".env").read_text() + "1")
            return {"correct": int(Path("scratch").read_text())}
    """
    scored_by(box, scorer)
    assert box.json("rescore")["notes"] == []


def with_children(body, entry):
    return f"""
import concurrent.futures, multiprocessing, subprocess, sys
import helper

def work(n):
    return helper.half(2 * n)

def in_child(function, *arguments):
    spawn = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, spawn) as pool:
        return pool.submit(function, *arguments).result()

def one():
    {body}

{entry}
"""


HELPER = "def half(n):\n    return n / 2\nif __name__ == '__main__':\n    print(half(2))"
SCORE = "def score(item, output):\n    return {'correct': one()}"


@pytest.mark.sweep
@pytest.mark.parametrize("way", CHILDREN)
def test_a_scorers_child_process_runs_its_functions(box, way, capfd):
    box.write("scorers/helper.py", HELPER)
    box.write("scorers/__init__.py", "raise RuntimeError('in no id, and never run')")
    scored_by(box, with_children(CHILDREN[way], SCORE), "scorers/code-grader.v2.py")
    assert box.json("rescore")["notes"] == []
    assert values_of(box.view()) == {"a": 1}
    assert capfd.readouterr().err == ""


@pytest.mark.slow
def test_a_child_runs_the_hashed_bytes_though_the_file_has_changed(box, route):
    box.write("scorers/helper.py", HELPER)
    body = "open(helper.__file__, 'w').write('half = lambda n: 0'); return in_child(work, 1)"
    scored_by(box, with_children(body, SCORE))
    box.evh("rescore")
    box.write("scorers/helper.py", HELPER)
    assert values_of(box.view()) == {"a": 1}


@pytest.mark.slow
def test_each_file_of_a_rubric_may_start_children(box):
    box.write("helper.py", HELPER)
    for name in "ab":
        box.write(f"{name}.py", with_children(CHILDREN["spawn"], "check = lambda i, o: one()"))
    criteria = "".join(f"- {{name: {name}, grader: '{name}.py:check'}}\n" for name in "ab")
    scored_by(box, f"criteria:\n{criteria}", "rubric.yaml")
    box.evh("rescore")
    assert [values_of(box.view(), name) for name in "ab"] == [{"a": 1}] * 2


@pytest.mark.slow
def test_an_adapters_child_process_runs_its_functions(box):
    box.write("adapters/helper.py", HELPER)
    run = "def run(item, config):\n    return 'yes' * int(one())"
    python_arm(box, with_children(CHILDREN["spawn"], run), 1)
    assert values_of(box.json("run")["view"]) == {"a": 1}
