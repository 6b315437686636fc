"""Only what is needed runs."""

import pytest
from arms import COUNTING, calls, python_arm, record
from sandbox import EXACT, codes, values_of
from stories import paste

ALL = ["i0", "i1", "i2", "i3"]
FLAKY = COUNTING.replace(
    "return", "assert item.id != 'i2' or __import__('os').path.exists('up')\n        return"
)


@pytest.fixture
def ran(box):
    box.write("prompts/p.txt", "one")
    python_arm(box, more='files = ["prompts/*.txt"]\nversion = 1\nconfig = {k = 1}')
    box.evh("run")
    assert calls(box) == ALL
    return box


def test_a_second_run_calls_nothing_unless_told(ran):
    assert ran.json("run")["written"] == []
    assert calls(ran) == []
    ran.evh("run", "--again")
    assert calls(ran) == ALL


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("file", "old", "new", "why"),
    [
        ("data/goals/g.toml", "k = 1", "k = 2", "config changed"),
        ("data/goals/g.toml", "version = 1", "version = 2", "version changed"),
        ("prompts/p.txt", "one", "two", "files changed"),
    ],
)
def test_a_changed_arm_is_measured_and_a_dry_run_says_why(ran, file, old, new, why):
    ran.edit(file, old, new)
    before = ran.files()
    (step,) = ran.json("run", "--dry-run")["plan"]
    assert (step["why"], step["calls"]) == (why, 4)
    assert ran.files() == before
    ran.evh("run")
    assert calls(ran) == ALL


@pytest.mark.sweep
@pytest.mark.parametrize("flags", [["--stale"], ["--arm", "a"]])
def test_changed_code_alone_buys_nothing_unasked(ran, flags):
    ran.edit("adapters/a.py", '"yes"', '"no"')
    assert "stale" in codes(ran.json("run")["notes"])
    assert calls(ran) == []
    assert values_of(ran.json("run", *flags)["view"]) == {"a": 0}


def test_a_change_to_the_adapters_own_scoring_leaves_outputs_fresh(ran):
    with (ran.root / "adapters/a.py").open("a") as file:
        file.write(EXACT)
    assert ran.json("run", "--stale")["written"] == []


@pytest.mark.slow
def test_a_grown_dataset_costs_its_new_items_and_repeats_follow(ran):
    ran.evh("run", "--repeats", 2)
    first = ran.view()["arms"][0]["run"]
    calls(ran)
    with (ran.root / "data/datasets/g.jsonl").open("a") as file:
        file.write('{"id": "x", "input": "x", "expected": "no"}\n')
    (path,) = ran.json("run")["written"]
    assert calls(ran) == ["x"]
    assert record(ran, path)["extends"] == first
    (arm,) = ran.view()["arms"]
    assert (arm["passes"], arm["measures"]["correct"]["value"]) == (2, 0.8)
    ran.edit("data/datasets/g.jsonl", "q1", "Q1")
    ran.evh("run")
    assert calls(ran) == ["i1"]


def test_failed_items_are_retried_and_stay_counted(box):
    python_arm(box, FLAKY)
    box.evh("run")
    calls(box)
    box.write("up", "")
    (path,) = box.json("run")["written"]
    assert calls(box) == ["i2"]
    assert record(box, path)["earlier_failures"] == 1


def test_a_poorer_run_supersedes_a_fuller_one_only_on_request(box):
    python_arm(box, FLAKY)
    box.write("up", "")
    box.evh("run")
    (box.root / "up").unlink()
    assert box.error("run", "--again")["code"] == "fewer-outputs"
    assert box.view()["arms"][0]["measures"]["correct"]["n"] == 4
    calls(box)
    box.evh("run", "--again", "--replace")
    assert calls(box) == ["i2"]
    assert box.view()["arms"][0]["measures"]["correct"]["n"] == 3


def test_carried_arms_are_left_alone_unless_named(ran):
    ran.evh("round-open", "--adopt")
    ran.edit("data/goals/g.toml", "k = 1", "k = 2")
    assert ran.json("run")["plan"][0]["why"] == "carried into r1"
    (path,) = ran.json("run", "--arm", "a")["written"]
    assert record(ran, path)["round"] == "r1"


def test_repeats_lie_apart_and_say_how_far_they_disagree(box):
    source = (
        "seen = []\ndef run(item, config):\n    import os\n    return 'no' if item.id == 'i0' and "
        "os.path.exists('data/runs') else 'yes'"
    )
    python_arm(box, source)
    reply = box.json("run", "--repeats", 3)
    assert [path.split("/")[1] for path in reply["written"]] == [
        "runs",
        "runs-repeats",
        "runs-repeats",
    ]
    (arm,) = reply["view"]["arms"]
    assert (arm["disagreement"], arm["measures"]["correct"]["n"]) == (0.25, 4)
    assert box.json("run", "--repeats", 3)["written"] == []


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("flags", "folder", "made"), [(["--smoke", 2], "runs-smoke", 2), (["--tune"], "runs-tune", 4)]
)
def test_trials_are_neither_read_nor_kept(box, flags, folder, made):
    box.evh("init")
    python_arm(box)
    (path,) = box.json("run", "--goal", "g", *flags)["written"]
    assert (path.split("/")[1], len(calls(box))) == (folder, made)
    assert box.view()["arms"] == []
    assert box.git("check-ignore", path) == path


@pytest.mark.sweep
@pytest.mark.parametrize(
    "scorer", ["def score(item, output):\n    raise KeyError(1)", "import absent", "def ("]
)
def test_a_run_is_stored_whatever_the_scorer_does_and_a_rescore_completes_it(box, scorer):
    python_arm(box)
    box.write("scorers/g.py", scorer)
    (path,) = box.json("run", code=None)["written"]
    assert record(box, path)["evaluation_error"]["code"] == "evaluation_error"
    box.write("scorers/g.py", EXACT)
    box.evh("rescore")
    assert values_of(box.view()) == {"a": 1}
    assert calls(box) == ALL


@pytest.mark.slow
def test_the_fix_for_a_stale_arm_reaches_one_that_is_carried(ran):
    ran.evh("round-open", "--adopt")
    ran.edit("data/goals/g.toml", "k = 1", "k = 2")
    (note,) = ran.json("validate")["notes"]
    paste(ran, note["fix"])
    ran.evh("validate", "--strict")


def test_a_round_on_another_dataset_shows_its_own_results(ran):
    paste(ran, "head -2 data/datasets/g.jsonl > data/datasets/small.jsonl")
    ran.evh("round-open", "--dataset", "small")
    view = ran.json("run")["view"]
    assert (view["dataset"], view["arms"][0]["measures"]["correct"]["n"]) == ("small", 2)
    ran.edit("data/goals/g.toml", "k = 1", "k = 2")
    fixes = [note["fix"] for note in ran.json("validate")["notes"]]
    assert fixes == ["close r1, which runs on small, then: evh run --goal g"]


def add_items(box, *ids):
    with (box.root / "data/datasets/g.jsonl").open("a") as file:
        file.writelines(f'{{"id": "{each}", "input": "q", "expected": "yes"}}\n' for each in ids)


@pytest.mark.slow
def test_merged_branches_pay_for_nothing_that_either_has(ran):
    ran.write(".gitattributes", "g.jsonl merge=union")
    ran.git("branch", "side", ran.commit())
    for branch in ("side", "main"):
        ran.git("checkout", "-q", branch)
        add_items(ran, f"{branch}1", f"{branch}2")
        ran.evh("run", "--commit")
    ran.git("merge", "-q", "--no-edit", "side")
    calls(ran)
    reply = ran.json("run")
    assert (calls(ran), reply["view"]["arms"][0]["measures"]["correct"]["n"]) == ([], 8)
    assert "reused" in codes(reply["notes"])
    ran.evh("validate", "--strict")


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("data/goals/g.toml", "k = 1", "k = 2"),
        ("prompts/p.txt", "one", "two"),
        ("adapters/a.py", '"yes"', '"no"'),
        ("data/datasets/g.jsonl", "q1", "Q1"),
    ],
)
def test_going_back_costs_nothing(ran, file, old, new):
    ran.edit(file, old, new)
    ran.evh("run", "--stale")
    assert calls(ran)
    ran.edit(file, new, old)
    assert ran.json("run", "--stale", "--dry-run")["plan"][0]["calls"] == 0
    assert values_of(ran.json("run", "--stale")["view"]) == {"a": 1}
    assert calls(ran) == []
    ran.evh("validate", "--strict")


@pytest.mark.slow
def test_going_back_brings_the_repeats_back_and_a_new_repeat_is_fresh(ran):
    ran.evh("run", "--repeats", 2)
    ran.edit("data/goals/g.toml", "k = 1", "k = 2")
    ran.evh("run")
    ran.edit("data/goals/g.toml", "k = 2", "k = 1")
    calls(ran)
    planned = [step["calls"] for step in ran.json("run", "--repeats", 3, "--dry-run")["plan"]]
    reply = ran.json("run", "--repeats", 3)
    assert planned == [step["calls"] for step in reply["plan"]] == [0, 0, 4]
    assert (calls(ran), reply["view"]["arms"][0]["passes"]) == (ALL, 3)


def test_again_never_takes_up_a_pass_that_finished(box):
    python_arm(box, FLAKY)
    box.write("up", "")
    box.evh("run")
    (box.root / "up").unlink()
    assert "start afresh" in box.error("run", "--again")["fix"]
    box.write("up", "")
    calls(box)
    assert box.json("run", "--again", "--dry-run")["plan"][0]["calls"] == 4
    assert "resumed" not in codes(box.json("run", "--again")["notes"])
    assert calls(box) == ALL


@pytest.mark.slow
def test_a_gap_of_a_fresh_pass_is_not_filled_from_the_pass_before(box):
    python_arm(box, FLAKY)
    box.write("up", "")
    box.evh("run")
    (box.root / "up").unlink()
    box.evh("run", "--again", "--replace")
    calls(box)
    for _ in range(2):
        assert box.json("run")["plan"][0]["failed"] == 1
        assert calls(box) == ["i2"]


def test_other_arms_and_trials_lend_no_outputs(ran):
    ran.edit("data/goals/g.toml", "[arms.a]", "[arms.b]")
    ran.evh("run", "--tune")
    ran.evh("run")
    assert calls(ran) == ALL * 2


@pytest.mark.sweep
@pytest.mark.parametrize(("later", "made"), [("yes", 0), ("no", 4)])
def test_outputs_are_not_used_again_once_an_undeclared_file_changed(box, later, made):
    for says, k in (("yes", 1), ("yes", 2), (later, 1)):
        box.write("says", says)
        source = "def run(item, config):\n    return open('says').read()"
        python_arm(box, source, more=f"config = {{k = {k}}}")
        (step,) = box.json("run")["plan"]
    assert step["calls"] == made
