"""The warnings that come from an import, a repeat or a scorer's settings stand at their number."""

import pytest
from sandbox import REPOSITORY, SHARED_DATA, codes, needs_shared_data, right
from stories import LENIENT, running

CASES = REPOSITORY / "tests/fixtures/cases"


def importing(log):
    return lambda box: box.evh("import", log, "--goal", "g")


def repeat_on_another_scorer(box):
    running(box, {"a": right(3, 4)}).evh("run")
    box.write("scorers/g.py", LENIENT)
    box.evh("run", "--repeats", 2)


def band_that_falls_back(box):
    running(box, {"a": right(3, 4)}, "[efficiency_slo]\ngood_seconds = -1\n")
    box.edit("data/goals/g.toml", "scorers/g.py", "builtin:efficiency")
    box.evh("run")


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("cause", "code", "label"),
    [
        (importing(CASES / "inspect/signed.json"), "totals-differ", "not the tool's total"),
        (importing(CASES / "inspect/cut-off.json"), "cut-off", "replies cut off"),
        (importing(CASES / "inspect/retry/try-1.json"), "log-unfinished", "unfinished run"),
        pytest.param(
            importing(SHARED_DATA / "inspect/popularity-cancelled.json"),
            "log-cancelled",
            "cancelled run",
            marks=needs_shared_data,
        ),
        (repeat_on_another_scorer, "repeats-left-out", "1 repeat left out"),
        (band_that_falls_back, "scorer-warning", "scorer warning"),
    ],
)
def test_the_warning_is_in_json_the_terminal_and_markdown(box, cause, code, label):
    box.commit()
    cause(box)
    view = box.view()
    measure = view["arms"][0]["measures"][view["decides"]]
    assert code in codes(measure["warnings"])
    for words in ("goals", "diff HEAD --format markdown"):
        lines = box.evh(*words.split()).out.splitlines()
        assert any(label in line.partition(f"{measure['value']:.3f} (")[2] for line in lines), words


def test_a_rescore_ends_a_total_that_differs_but_not_an_unfinished_run(box):
    for arm, log in (("signed", "signed.json"), ("unfinished", "retry/try-1.json")):
        box.evh("import", CASES / "inspect" / log, "--goal", arm)
        box.write(f"data/goals/{arm}.toml", f'dataset = "{arm}"\nscorer = "builtin:exact"\n')
        box.evh("rescore", "--goal", arm)
    assert "not the tool's total" not in box.evh("goals", "--goal", "signed").out
    assert "unfinished run" in box.evh("goals", "--goal", "unfinished").out


def test_the_list_of_runs_marks_current_runs_by_their_scorer(box):
    def warnings():
        return [codes(run["warnings"]) for run in box.json("runs")["runs"]]

    box.goal(4)
    box.answer("a", right(3, 4))
    box.answer("b", right(2, 4))
    assert warnings() == [[], []]
    box.write("scorers/g.py", LENIENT)
    box.answer("b", right(1, 4))
    assert warnings() == [["stale", "mixed-scorers"], [], ["mixed-scorers"]]
    box.evh("rescore")
    assert warnings() == [[], [], []]
