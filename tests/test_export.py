"""`evh export`: the numbers of the views, row by row, in each format."""

import csv
import io
import json
import os
import pty
import statistics
from collections import Counter

import pandas
import pytest
from sandbox import arms_of, codes, right
from stories import HOSTILE, LENIENT, one, two_arms

TRIAGE = """
    import evh

    def score(item, output):
        if output == "unsure":
            return {"miss": evh.Unscored("no verdict")}
        if output == "mute":
            return {"words": 0}
        return {"miss" if item.id < "i4" else "false_alarm": output != item.expected}
"""


def rows_of(box, *flags):
    return box.json("export", *flags)["rows"]


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def assert_agrees(rows, view):
    assert list(dict.fromkeys(row["arm"] for row in rows)) == list(arms_of(view))
    for name, arm in arms_of(view).items():
        own = [row for row in rows if row["arm"] == name]
        gaps = Counter(measure for row in own for measure in row["unscored"] or ())
        for measure, shown in arm["measures"].items():
            values = [row[measure] for row in own if row[measure] is not None]
            mean = pytest.approx(statistics.fmean(values)) if values else None
            assert (shown["value"], shown["n"], shown["unscored"]) == (
                mean,
                len(values),
                gaps[measure],
            )


def test_a_row_has_the_item_the_output_the_scores_and_their_source(box):
    box.goal()
    item = {"id": "i0", "input": {"q": 1}, "expected": "yes", "context": "c", "topic": "t"}
    box.write_rows("data/datasets/g.jsonl", [item])
    box.answer("a", ["yes"])
    (arm,) = box.view()["arms"]
    assert rows_of(box) == [
        {
            **{"goal": "g", "arm": "a", "id": "i0", "passes": 1, "correct": 1},
            **{"status": "completed", "unscored": None, "gap": None, "gap_reason": None},
            **{"input": {"q": 1}, "expected": "yes", "output": "yes", "context": "c"},
            **{"meta.topic": "t", "run": arm["run"], "scorer": arm["scorer"]},
            "read_from": "measured",
        }
    ]


def test_gaps_are_told_from_measures_that_do_not_apply_and_are_never_numbers(box):
    box.goal(items=6, settings='[[axis]]\nmeasure = "miss"\n', scorer=TRIAGE)
    box.answer("full", right(3, 6))
    box.answer("holes", ["yes", "unsure", None, "mute", "no"])
    rows = rows_of(box)
    assert_agrees(rows, box.view())
    holes = [row for row in rows if row["arm"] == "holes"]
    assert [(row["miss"], row["false_alarm"], row["gap"]) for row in holes] == [
        (0, None, None),
        (None, None, "unscored"),
        (None, None, "adapter_error"),
        (None, None, "no_value"),
        (None, 1, None),
        (None, None, "not_run"),
    ]
    assert (holes[1]["gap_reason"], holes[2]["status"]) == ("no verdict", "error")
    box.evh("export", "--arm", "holes", "--out", "rows.parquet")
    assert pandas.read_parquet(box.root / "rows.parquet")["miss"].isna().sum() == 5
    cells = read_csv(box.evh("export", "--arm", "holes").out)
    assert [row["miss"] for row in cells] == ["0", "", "", "", "", ""]


def test_rows_follow_the_rescore_and_at_gives_the_earlier_scores(box):
    two_arms(box).commit()
    box.write("scorers/g.py", LENIENT)
    assert codes(box.json("export")["notes"]) == ["stale"]
    box.evh("rescore")
    now, then = rows_of(box, "--arm", "b"), rows_of(box, "--arm", "b", "--at", "HEAD")
    assert (sum(row["correct"] for row in now), now[0]["read_from"]) == (6, "rescored")
    assert (sum(row["correct"] for row in then), then[0]["read_from"]) == (4, "measured")


def test_a_round_has_its_own_runs_and_a_retired_arm_is_left_out(box):
    box.goal(items=4)
    box.evh("round-open")
    box.answer("a", right(1, 4))
    box.evh("round-close", "--conclusion", "Done")
    box.answer("a", right(3, 4))
    box.answer("b", right(4, 4))
    box.evh("retire", "--arm", "b")
    assert [row["correct"] for row in rows_of(box, "--round", "r1")] == [1, 0, 0, 0]
    assert [row["correct"] for row in rows_of(box)] == [1, 1, 1, 0]
    assert box.error("export", "--arm", "b")["code"] == "unknown-arm"


def test_an_answer_to_another_input_is_a_gap(box):
    box.goal(items=2)
    box.answer("old", ["yes", "yes"])
    box.edit("data/datasets/g.jsonl", "q0", "new question")
    box.answer("new", ["yes", "no"])
    rows = rows_of(box)
    assert_agrees(rows, box.view())
    old = next(row for row in rows if (row["arm"], row["id"]) == ("old", "i0"))
    assert (old["input"], old["output"], old["gap"]) == ("new question", None, "other_input")


def test_repeats_are_averaged_or_given_one_by_one(box):
    box.write("t.csv", "id,try,output,pass\nx,1,a,1\ny,1,b,\nz,1,c,1\nx,2,d,0\ny,2,e,1\n")
    box.evh("import", "t.csv", "--goal", "g", "--repeat-field", "try", "--score", "pass")
    rows = rows_of(box)
    assert_agrees(rows, box.view())
    assert [(row["passes"], row["pass"]) for row in rows] == [(2, 0.5), (2, 1), (1, 1)]
    each = [(r["pass_number"], r["output"], r["pass"]) for r in rows_of(box, "--each-pass")]
    assert each == [(1, "a", 1), (1, "b", None), (1, "c", 1), (2, "d", 0), (2, "e", 1)]


def test_classes_and_measures_named_like_columns(box):
    scorer = "import evh\ndef score(item, output):\n"
    scorer += "    return {'label': evh.Classes(output, item.expected), 'output': 7}\n"
    box.goal(items=1, settings='[[axis]]\nmeasure = "label"\n', scorer=scorer)
    box.answer("a", ["no"])
    (row,) = rows_of(box)
    assert (row["label"], row["label.predicted"], row["label.actual"]) == (0, "no", "yes")
    assert (row["output"], row["measure.output"]) == ("no", 7)


def test_the_summary_is_the_view(box):
    arms = arms_of(two_arms(box).view())
    leader, other = rows_of(box, "--summary")
    measure, test = arms["b"]["measures"]["correct"], arms["b"]["vs_leader"]
    assert (leader["arm"], leader["recommended"], leader["p"]) == ("a", True, None)
    assert (other["value"], other["n"], other["standing"]) == (0.4, 10, "contender")
    assert [other["ci_low"], other["ci_high"]] == measure["ci"]
    assert (other["wins"], other["losses"], other["p"]) == (0, 2, test["p"])
    assert rows_of(box, "--summary", "--arm", "b") == [other]


@pytest.mark.sweep
@pytest.mark.parametrize("flags", [(), ("--summary",)])
def test_every_format_holds_the_same_rows(box, flags):
    box.goal(items=3)
    box.answer("a", ["yes", 'é, "two"\r\nlines \u2028', None])
    reply = box.json("export", *flags)
    for name in ("rows.csv", "rows.jsonl", "rows.parquet"):
        done = box.json("export", *flags, "--out", f"out/{name}")
        assert (done["count"], done["rows"]) == (len(reply["rows"]), None)
    files = box.files("out/*")
    assert [json.loads(line) for line in files["out/rows.jsonl"].splitlines()] == reply["rows"]
    assert files["out/rows.jsonl"].decode() == box.evh("export", *flags, "--format", "jsonl").out
    assert files["out/rows.csv"].decode() == "\ufeff" + box.evh("export", *flags).out
    for frame in (
        pandas.read_csv(box.root / "out/rows.csv"),
        pandas.read_parquet(box.root / "out/rows.parquet"),
    ):
        assert list(frame.columns) == reply["columns"]
        for column in ("value", "ci_low") if flags else ("correct", "output"):
            values = [row[column] for row in reply["rows"] if row[column] is not None]
            assert frame[column].dropna().tolist() == pytest.approx(values)


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("outputs", "read"),
    [
        ([1, 2], [1, 2]),
        ([1, 2.5], [1.0, 2.5]),
        ([True, False], [True, False]),
        ([True, 1], ["true", "1"]),
        ([10**30, 1], [str(10**30), "1"]),
        (["=a", {"k": [1]}], ["=a", '{"k":[1]}']),
    ],
)
def test_a_parquet_column_has_the_one_type_that_loses_nothing(box, outputs, read):
    box.goal(items=2)
    box.answer("a", outputs)
    box.evh("export", "--out", "rows.parquet")
    assert repr(pandas.read_parquet(box.root / "rows.parquet")["output"].tolist()) == repr(read)


def test_text_that_looks_like_a_formula_stays_text_in_a_spreadsheet(box):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " \n=1", "\uff1d1+1", "-5\n=1"]
    plain = ["-5", "-0.5", "a=b", "1+1"]
    scorer = "def score(item, output):\n    return {'=m': -1}\n"
    box.goal(items=len(formulas + plain), settings='[[axis]]\nmeasure = "=m"\n', scorer=scorer)
    box.answer("=arm", formulas + plain)
    rows = read_csv(box.evh("export").out)
    assert [row["output"] for row in rows] == [f"'{text}" for text in formulas] + plain
    assert (rows[0]["arm"], rows[0]["'=m"]) == ("'=arm", "-1")
    (summary,) = read_csv(box.evh("export", "--summary").out)
    assert (summary["arm"], summary["measure"], summary["value"]) == ("'=arm", "'=m", "-1.0")
    assert [row["output"] for row in rows_of(box)] == formulas + plain


@pytest.mark.slow
def test_a_pipe_gets_utf8_and_a_terminal_gets_no_escapes(box):
    box.goal(items=1)
    box.answer("a", [HOSTILE])
    piped = box.spawn("export", text=False, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert read_csv(piped.communicate()[0].decode())[0]["output"] == HOSTILE
    screen, line = pty.openpty()
    box.spawn("export", stdout=line).communicate()
    shown = os.read(screen, 4096).decode()
    for end in (screen, line):
        os.close(end)
    assert "\\x1b[31m" in shown
    assert not {"\x1b", "\u202e"} & set(shown)


def test_mixed_scorers_are_said_on_standard_error(box):
    two_arms(box).write("scorers/g.py", LENIENT)
    box.evh("rescore", "--arm", "a")
    done = box.evh("export", "--summary")
    assert "mixed-scorers" in done.err
    assert {row["provisional"] for row in read_csv(done.out)} == {"true"}


def test_a_damaged_arm_is_left_out_with_exit_code_1(box):
    two_arms(box).damaged = True
    one(box, "data/runs/g/a-*.json").write_text("{}")
    reply = box.json("export", code=1)
    assert ({row["arm"] for row in reply["rows"]}, codes(reply["notes"])) == ({"b"}, ["damaged"])


def test_a_goal_with_no_runs_gives_the_header(box):
    box.goal()
    assert box.evh("export").out.startswith("goal,arm,id,passes,correct,")
    assert box.json("export", "--out", "rows.parquet")["count"] == 0


@pytest.mark.sweep
@pytest.mark.parametrize(
    "flags",
    [
        "--format parquet",
        "--format csv",
        "--out rows.xlsx",
        "--out data/datasets/g.jsonl",
        "--summary --each-pass",
    ],
)
def test_what_cannot_be_meant_is_refused(box, flags):
    before = two_arms(box).files()
    assert box.error("export", *flags.split())["code"] == "usage"
    assert box.files() == before
