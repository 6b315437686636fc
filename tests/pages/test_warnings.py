"""A warning stands beside its number, in every format and chart."""

import csv
import io
import re

import pytest
from sandbox import REPOSITORY, arms_of, codes, right
from stories import passes

import evh

SCORER = """
from evh import Item, Unscored, graders

def score(item, output, judge):
    scores = {"correct": output.lower() == item.expected, "size": len(output)}
    if output == "unsure":
        scores["correct"] = Unscored("no verdict")
    if output == "asks":
        scores["polite"] = graders.rating(judge, item.id)
    if output == "mumbles":
        scores["correct"] = graders.number(Item("n", "?", expected="4"), output)
    return scores
"""
GOAL = """
min_coverage = 0.5
[judge]
function = "judge.py"
[[axis]]
measure = "correct"
[[axis]]
measure = "size"
"""


def items(box, **changed):
    rows = (
        {"id": f"i{n}", "input": n, "expected": changed.get(f"i{n}", "yes"), "half": n % 2}
        for n in range(20)
    )
    box.write_rows("data/datasets/g.jsonl", rows)


def ending(last):
    """The arm `top` has 16 right, and ends with these."""
    return lambda box: box.answer("top", right(16, 18) + [last] * 2)


def stale(box):
    ending("no")(box)
    box.write("scorers/g.py", SCORER + "VERSION = 2\n")


def mixed_scorers(box):
    box.write("scorers/g.py", SCORER + "VERSION = 2\n")
    ending("no")(box)


def mixed_labels(box):
    items(box, i19="maybe")
    ending("no")(box)


def gap_in_one_pass(box):
    rows = (
        {"id": f"i{n}", "pass": number, "output": output}
        for number, last in enumerate(("no", "unsure"), 1)
        for n, output in enumerate(right(16, 18) + [last] * 2)
    )
    box.import_rows(rows, "--goal", "g", "--arm", "top", "--repeat-field", "pass", "--replace")


def diverged(box):
    for branch, last in (("left", "no"), ("right", "nope")):
        box.git("checkout", "-q", "-b", branch, "main")
        ending(last)(box)
        box.commit()
    box.git("merge", "-q", "left", "-m", "Merge")


def few_clusters(box):
    box.edit("data/goals/g.toml", "min_coverage", 'cluster = "half"\nmin_coverage')
    ending("no")(box)


WARNINGS = {
    "judge-skipped": (ending("asks"), "judge skipped"),
    "gaps": (ending("unsure"), "gap"),
    "unreadable": (ending("mumbles"), "unreadable"),
    "redacted": (ending("hunter2"), "outputs redacted"),
    "partial": (gap_in_one_pass, "with a gap in some pass"),
    "stale": (stale, "stale"),
    "mixed-scorers": (mixed_scorers, "mixed scorers"),
    "mixed-references": (mixed_labels, "mixed expected values"),
    "diverged": (diverged, "diverged"),
    "too-few-clusters": (few_clusters, "too few clusters"),
}


@pytest.fixture
def based(box):
    box.goal(20, GOAL, SCORER)
    box.write("evh.toml", 'store = "data"\n[redact]\npatterns = ["hunter2"]\n')
    items(box)
    box.write("judge.py", "def judge(prompt):\n    return '1'\n")
    box.answer("top", right(12, 20))
    box.answer("low", right(2, 20))
    box.evh("round-open", "--adopt")
    box.commit()
    box.git("tag", "base")
    return box


@pytest.mark.slow
@pytest.mark.parametrize("code", WARNINGS)
def test_each_warning_is_beside_its_number_everywhere(based, report, visit, tmp_path, code):
    cause, label = WARNINGS[code]
    cause(based)
    view = based.view("--by", "half")
    measure = arms_of(view)["top"]["measures"]["correct"]
    value = f"{measure['value']:.3f}"

    (changed,) = based.json("diff", "base")["goals"]
    in_json = [
        measure,
        *(part["arms"][0]["measures"]["correct"] for part in view["slices"]),
        arms_of(based.json("rounds")["rounds"][0]["evidence"])["top"]["measures"]["correct"],
        arms_of(changed)["top"]["measures"]["correct"]["after"],
        based.json("compare", "top", "low")["measures"][0]["a"],
    ]
    assert [code in codes(each["warnings"]) for each in in_json] == [True] * 6
    in_python = evh.open_project(based.root).view().arm("top").measures["correct"]
    assert code in [each.code for each in in_python.warnings]
    summary = next(csv.DictReader(io.StringIO(based.evh("export", "--summary").out)))
    assert (summary["arm"], summary["measure"]) == ("top", "correct")
    assert code in summary["warnings"]

    texts = {"goals": 2, "goals --by half": 4, "rounds": 2, "compare top low": 1}
    texts |= {"diff base": 1, "diff base --format markdown": 1}
    for words, least in texts.items():
        out = " ".join(based.evh(*words.split()).out.split())
        assert len(re.findall(rf"0\.\d{{3}} \([^)]*{label}", out)) >= least, words
        assert re.search(rf"{value} \([^)]*{label}", out), words

    folder, diff_page = report(), tmp_path / "diff.html"
    diff_page.write_text(based.evh("diff", "base", "--format", "html").out)
    shared = [".decision p.warn", ".forest [data-arm=top]"]
    of_view = [*shared, ".numbers [data-arm=top] .strong", ".trade-off .footnotes li"]
    places = {
        folder.parent / "index.html": [".decision p.warn"],
        folder / "index.html": [*of_view, ".trend .footnotes li"],
        folder / "round-r1.html": of_view,
        diff_page: [*shared, ".moves [data-arm=top] td:nth-of-type(2)", ".slope .footnotes li"],
    }
    for path, selectors in places.items():
        tab = visit(path, width=390)
        for selector in selectors:
            shown = tab.page.locator(selector).first.inner_text()  # Only what needs no hover.
            assert value in shown and label in shown, (path.name, selector)
        assert tab.fits()
    slices = visit(folder / "index.html").table(".slices table")["top"]
    assert [label in cell for cell in slices.values()] == [True, True]
    assert "Clear lead" not in visit(folder.parent / "index.html").text(".pill")


def test_a_goal_with_nothing_wrong_shows_no_warning_rank_or_filter(based, report, visit):
    out = based.evh("goals").out
    assert not re.search(r"\(\D|rank|gaps", out)
    assert "score_warnings" not in based.evh("export").out
    tab = visit(report() / "index.html")
    assert tab.text(".pill") == "Clear lead"
    assert tab.texts(".warning, .alerts, .footnotes, .by-name, .ring, .bounds") == []


def test_no_renderer_formats_a_measures_value_by_itself():
    bare = re.compile(
        r"number\([\w.\[\]]*\.value\b|\.value:[,.]|\{\{ *[\w.\[\]]*measure\.value *\}\}"
    )
    sources = [*(REPOSITORY / "evh/render").rglob("*.py"), *(REPOSITORY / "evh").rglob("*.html")]
    assert bare.search("words.number(arm.measures[name].value)")
    assert [path.name for path in sources if bare.search(path.read_text(encoding="utf-8"))] == []


@pytest.mark.slow
def test_flags_are_beside_the_mean_of_a_single_run_too(based):
    ending("asks")(based)
    assert "0.800 (judge skipped 2)" in based.evh("runs").out
    assert "0.800 (judge skipped 2)" in based.evh("log", "--arm", "top").out
    rows = based.json("export", "--arm", "top")["rows"]
    assert [row["score_warnings"] for row in rows] == [None] * 18 + [["judge-skipped"]] * 2
    based.write("scorers/g.py", SCORER + "VERSION = 2\n")
    assert "0.800 16/20 (judge skipped 2)" in based.evh("score-preview").out
    assert "0.800 (judge skipped 2)" in based.evh("rescore", "--commit").out
    assert "-> 0.800 (judge skipped 2)" in based.git("log", "-1", "--format=%B")


def test_a_skipped_judge_is_noted_though_the_text_is_gone(based):
    based.edit("evh.toml", "store =", "format = 2\nstore =")
    ending("asks")(based)
    assert re.search(r"skipped 2 outputs: 2 \w+ \(", based.evh("goals").err)
    based.damaged = True
    for path in based.root.glob("data/**/text-*"):
        path.unlink()
    done = based.evh("goals")
    assert "0.800 (judge skipped 2)" in done.out
    assert re.search(r"skipped 2 outputs: 2 \w+\n", done.err)


def test_a_score_that_never_varies_says_so_in_each_slice(based):
    based.write(
        "scorers/g.py", "def score(item, output): return {'correct': 0.5, 'size': len(output)}"
    )
    based.evh("rescore")
    out = based.evh("goals", "--by", "half").out
    assert len(re.findall(r"^(top|low) +0.500 \(the same on every item\)", out, re.MULTILINE)) == 6
    assert codes(based.view()["arms"][0]["measures"]["size"]["warnings"]) == []


def test_a_warning_about_scoring_stays_off_the_cost(box):
    box.write("a.py", "import evh\ndef run(item, config): return evh.Output('yes', cost_usd=0.5)\n")
    box.goal(3, '[[axis]]\nmeasure = "correct"\n[arms.a]\nadapter = "a.py"\n')
    box.evh("run")
    box.edit("scorers/g.py", "==", "!=")
    measures = box.view()["arms"][0]["measures"]
    assert [codes(measures[name]["warnings"]) for name in ("correct", "cost_usd")] == [
        ["stale"],
        [],
    ]


@pytest.mark.sweep
@pytest.mark.parametrize(("unreadable", "said"), [(8, "all"), (4, "half or more"), (3, None)])
def test_unreadable_replies_are_noted_where_they_could_explain_a_gap(box, unreadable, said):
    box.write_rows(
        "data/datasets/g.jsonl", ({"id": f"i{n}", "input": n, "expected": 4} for n in range(20))
    )
    box.write("data/goals/g.toml", 'dataset = "g"\nscorer = "builtin:number"\n')
    box.answer("terse", ["4"] * 18 + ["5"] * 2)
    passes(
        box, "wordy", *[["4"] * 10 + ["Four, I think"] * unreadable + ["5"] * (10 - unreadable)] * 2
    )
    view = box.view()
    assert arms_of(view)["wordy"]["measures"]["score"]["warnings"] == [
        {"code": "unreadable", "label": f"{unreadable} unreadable"}
    ]
    message = (
        f"g: {2 * unreadable} unreadable replies of wordy could explain {said} of its gap to terse"
    )
    for notes in (view["notes"], box.json("compare", "terse", "wordy")["notes"]):
        found = [note["message"] for note in notes if note["code"] == "unreadable-replies"]
        assert found == ([message] if said else [])
