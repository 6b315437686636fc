"""With `blob_store`, a clone has no text, and yet the author's numbers and verdicts."""

import csv
import shutil

import pytest
from private_project import (
    AXIS,
    MARK,
    clone_of,
    item,
    marked_places,
    private_project,
    write_goal,
    write_items,
)
from sandbox import Sandbox, codes
from stories import paste

GOALS = {
    "plain": AXIS,
    "cluster": f'cluster = "customer"\n{AXIS}',
    "weights": f'{AXIS}average_over = "level"\nweights = {{ easy = 3 }}\n',
    "where": f'where = {{ split = "test" }}\ncluster = "customer"\n{AXIS}',
    "classes": '[[axis]]\nmeasure = "kind"\naggregate = "macro_f1"\n',
}
GATE = ("gate", "--base", "before")


def begin(box, settings=AXIS):
    private_project(box, settings).evh("run")
    box.commit()
    box.git("tag", "before")
    return box


def judged(box):
    reply = box.json(*GATE, code=None)
    reply["notes"] = [note for note in reply["notes"] if note["code"] != "outlined"]
    return reply


@pytest.mark.slow
def test_no_step_of_a_long_story_puts_text_into_git_or_a_shared_page(box):
    private_project(box)
    box.write("j.py", "def judge(prompt):\n    return 'I read ' + prompt")
    box.edit("s.py", "item, output)", "item, output, judge)")
    box.edit("s.py", "    right =", "    judge(output)\n    right =")
    box.edit("s.py", "    return {", "    assert item.id != 'i3', item.input\n    return {")
    write_goal(
        box, f'min_coverage = 0.5\n[judge]\nfunction = "j.py"\n{AXIS}', a="wrong = 8, fails = [5]"
    )
    box.write("data/datasets/golden.txt", MARK)
    write_items(box, [*map(item, range(39)), item(39, golden_output_path="golden.txt")])
    box.commit()

    def step(*words):
        done = box.evh(*words, "--commit", code=None)
        assert done.code < 2, done.err
        assert box.git("status", "--porcelain") == "", words

    step("run", "--smoke", "2")
    step("run", "--repeats", "2")
    box.git("tag", "before")
    step("round-open", "--adopt")
    step("replay", "--arm", "a")
    step("promote", "--arm", "a")
    rows = (item(n, output=MARK) for n in range(4, 42))
    box.import_rows(rows, "--goal", "g", "--arm", "c", "--keep-going", "--commit")
    box.edit("s.py", "output == item.expected", "output != item.expected")
    step("rescore", "--keep-going", "--out", "data/runs-trial")
    step("place", "data/runs-trial")
    step("judge", "--keep-going")
    labels = [{"id": f"i{n}", "label": n % 2 == 0, "note": MARK} for n in range(6, 30)]
    sheet = Sandbox(box.root.parent).write_rows("labels.jsonl", labels)
    step("calibrate", "--measure", "correct", "--arm", "a", "--labels", sheet)
    sheet = box.root.parent / "sheet.csv"
    box.evh("review", "--arm", "a", "--sample", "3", "--to", sheet)
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines(keepends=True)))
    with sheet.open("w", newline="") as file:
        (writer := csv.DictWriter(file, rows[0])).writeheader()
        writer.writerows(row | {"label": "yes", "note": MARK} for row in rows)
    step("review", "--from", sheet)
    step("round-close", "--conclusion", "Done")

    stored = Sandbox(box.root.parent / "private").files()
    kinds = {
        path.split("text-")[1].split("-")[0] for path in stored if MARK.encode() in stored[path]
    }
    assert kinds == {"inputs", "outputs", "messages", "reasons", "replies", "notes"}
    kinds = {path.rpartition("/")[2].split("-")[0] for path in box.files("data/[cl]*/g/*.json")}
    assert kinds == {"outline", "promote", "calibrate", "labels"}
    shutil.rmtree(box.root / "data/runs-smoke")
    clone = clone_of(box)
    shared = [
        *(("diff", "before", "--format", form) for form in ("text", "markdown", "html")),
        ("diff", "before", "--json"),
        (*GATE, "--format", "markdown"),
        *((view, "--json") for view in ("goals", "rounds", "log", "runs", "scorers")),
        ("compare", "a", "c"),
        ("export", "--summary"),
    ]
    for words in shared:
        own, other = box.evh(*words, code=None), clone.evh(*words, code=None)
        assert own.out and MARK not in own.out + own.err, words
        assert own.code == other.code and (own.out == other.out or words[0] == "gate"), words
    assert codes(clone.json("report", "--out", "site")["notes"])[-1] == "text-absent"
    assert clone.json("validate", "--base", "before")["errors"] == []
    assert marked_places(clone) == []


def without(value, keys):
    if isinstance(value, dict):
        return {key: without(inner, keys) for key, inner in value.items() if key not in keys}
    return [without(each, keys) for each in value] if isinstance(value, list | tuple) else value


def worse(box, settings):
    write_goal(box, settings, a="wrong = 30", b="wrong = 20")


def worse_and_removed(box, settings):
    worse(box, settings)
    write_items(box, (item(n) for n in range(40) if not 8 <= n < 30))


def worse_and_relabelled(box, settings):
    worse(box, settings)
    flip = {n: {"expected": f"no to {item(n)['input']}"} for n in range(8, 30)}
    write_items(box, (item(n, **flip.get(n, {})) for n in range(40)))


def regrouped(box, settings):
    moved = {"customer": "one", "level": "easy", "split": "test"}
    write_items(box, (item(n, meta=moved) if n < 10 else item(n) for n in range(40)))


def reweighed(box, settings):
    by_split = f'{AXIS}average_over = "split"\nweights = {{ test = 5 }}\n'
    worse(box, by_split if "weights" not in settings else settings.replace("easy", "medium"))


CHANGES = {
    reweighed: "regression",
    worse: "regression",
    worse_and_removed: "not a pass",
    worse_and_relabelled: "not a pass",
    regrouped: None,
    lambda box, settings: write_items(box, map(item, range(50))): "pass",
}


@pytest.mark.sweep
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("goal", GOALS)
def test_a_clone_says_what_a_project_with_its_dataset_in_git_says(box, tmp_path, goal, change):
    open_box = Sandbox(tmp_path / "open")
    open_box.git("init", "-q", "-b", "main")
    private_project(open_box, GOALS[goal]).write("evh.toml", "format = 2\n")
    open_box.edit(".gitignore", "data/datasets/\n", "")
    open_box.evh("run")
    open_box.git("tag", "before", open_box.commit())
    for each in (begin(box, GOALS[goal]), open_box):
        change(each, GOALS[goal])
        each.evh("run")
        each.evh("rescore", "--base", "before")
        each.commit()
    clone = clone_of(box)

    def numbers(each):
        gate, view = judged(each), each.view()
        axes = [axis for check in gate["checks"] for axis in check["axes"]]
        arms = [(arm["measures"][view["decides"]], arm["stale"]) for arm in view["arms"]]
        (diff,) = each.json("diff", "before")["goals"]
        moved = [arm["measures"] for arm in diff["arms"]]
        return gate["verdict"], codes(gate["refusals"]), axes, arms, view["decision"], moved

    # The bootstrap draws in the order of the classes' names, and some names are digests here.
    dropped = ("ci", "p", "adjusted_p", "could_miss") if goal == "classes" else ()
    assert without(numbers(clone), dropped) == without(numbers(open_box), dropped)
    assert judged(clone) == judged(box)
    for words in (("goals",), ("diff", "before"), ("compare", "a", "b")):
        assert clone.json(*words) == box.json(*words)
    verdict, wanted = judged(clone)["verdict"], CHANGES[change]
    assert verdict != "pass" if wanted == "not a pass" else wanted in (None, verdict)
    assert marked_places(clone) == []


@pytest.mark.slow
def test_a_clone_sees_the_arms_that_a_changed_dataset_left_behind(box):
    begin(box).write("data/goals/h.toml", f'dataset = "g"\nscorer = "s.py"\n{AXIS}')
    box.answer("c", ["no"] * 40, goal="h")
    write_items(box, [item(0, expected="other"), *map(item, range(1, 41))])
    assert codes(box.json("validate")["notes"]).count("old-outline") == 2
    box.evh("run", "--arm", "a")
    box.commit()
    clone = clone_of(box)
    assert {a["arm"]: a["stale"] for a in clone.view()["arms"]} == {
        "a": [],
        "b": ["labels", "items"],
    }
    assert clone.view(goal="h")["arms"][0]["stale"] == ["labels"]
    assert clone.json(*GATE, code=2)["verdict"] == "undecided"


def test_the_gate_says_that_it_goes_by_the_outline(box):
    assert "outlined" not in codes(begin(box).json(*GATE)["notes"])
    assert "outlined" in codes(clone_of(box).json(*GATE)["notes"])


@pytest.mark.sweep
@pytest.mark.parametrize("goal", ["cluster", "weights", "where"])
def test_a_goal_that_is_newer_than_the_outline_is_undecided_until_the_fix(box, goal):
    write_goal(begin(box), GOALS[goal])
    box.commit()
    clone = clone_of(box)
    assert codes(clone.json(*GATE, code=2)["refusals"]) == ["old-outline"]
    (note,) = (each for each in box.json("validate")["notes"] if each["code"] == "old-outline")
    paste(box, note["fix"])
    box.commit()
    clone.git("pull", "-q")
    assert clone.view() == box.view()


@pytest.mark.slow
def test_branches_that_saw_different_datasets_leave_a_clone_undecided(box):
    begin(box)
    for count, arm in ((41, "a"), (42, "b")):
        box.git("checkout", "-qb", arm, "main")
        write_items(box, map(item, range(count)))
        box.evh("run", "--arm", arm, "--commit")
    box.git("merge", "-q", "--no-edit", "a")
    clone = clone_of(box)
    assert any("different outlines" in note["message"] for note in clone.view()["notes"])
    clone.evh(*GATE, code=2)
    box.evh("run", "--commit")
    clone.git("pull", "-q")
    clone.evh(*GATE)
    clone.evh("validate", "--strict")


@pytest.mark.parametrize(
    ("line", "place"),
    [
        ("show --item i1", "../private/runs/g/blobs/text-"),
        ("export", "../private/runs/g/blobs/text-"),
        ("run", "data/datasets/g.jsonl"),
        ("rescore", "data/datasets/g.jsonl"),
        ("goals --by level", "data/datasets/g.jsonl"),
    ],
)
@pytest.mark.sweep
def test_a_command_that_needs_text_says_where_it_should_be(box, line, place):
    clone = clone_of(begin(box))
    clone.edit("s.py", "==", "!=")
    done = clone.evh(*line.split(), code=None)
    assert done.code and f"should be at {place}" in " ".join((done.out + done.err).split())
    assert clone.git("status", "--porcelain") == "M s.py"


@pytest.mark.slow
def test_with_the_text_alone_items_are_shown_without_their_expected_values(box):
    (begin(box).root / "data/datasets/g.jsonl").unlink()
    (shown,) = box.json("show", "--item", "i1")["items"]
    assert (shown["input"], shown["expected"]) == (item(1)["input"], None)
    assert (
        shown["answers"][0]["judgements"][0]["scores"]["measures"]["kind"]["predicted"][:2] == "no"
    )
    assert len(box.json("export")["rows"]) == 80
    box.evh("report", "--out", box.root.parent / "site")


@pytest.mark.slow
def test_without_blob_store_an_ignored_dataset_hides_no_removed_item(box):
    private_project(box).write("evh.toml", "format = 2\n")
    box.evh("run")
    box.git("tag", "before", box.commit())
    worse_and_removed(box, AXIS)
    for words in (("run",), ("rescore", "--base", "before")):
        box.evh(*words)
        assert judged(box)["verdict"] != "pass"
