"""The public Python names: they give what the commands give."""

import subprocess
import sys

import msgspec
import pandas
import pytest
from stories import LENIENT, one, two_arms

import evh


def plain(value):
    return msgspec.json.decode(msgspec.json.encode(value))


def test_the_view_and_the_rows_are_those_of_the_commands(box, capfd):
    project = evh.open_project(two_arms(box).root / "scorers")
    assert project.goals() == ["g"]
    assert project.view().decision.leader == "a"
    assert plain(project.view("g")) == box.view()
    assert project.rows() == box.json("export")["rows"]
    assert (
        project.rows(arm="b", each_pass=True)
        == box.json("export", "--arm=b", "--each-pass")["rows"]
    )
    assert project.summary(arm=["a", "b"]) == box.json("export", "--summary")["rows"]
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_pandas_takes_the_rows_and_leaves_gaps_out_of_a_mean(box):
    two_arms(box).answer("c", ["yes", None, "no", "no", "no"])
    frame = pandas.DataFrame(evh.open_project(box.root).rows())
    assert frame.groupby("arm")["correct"].mean().to_dict() == {"a": 0.6, "b": 0.4, "c": 0.25}
    assert frame.pivot(index="id", columns="arm", values="correct").shape == (10, 3)


@pytest.mark.slow
def test_an_open_project_sees_later_runs_and_a_revision_does_not(box):
    two_arms(box).commit()
    now, then = evh.open_project(box.root), evh.open_project(box.root, at="HEAD")
    assert len(now.view().arms) == 2
    box.evh("round-open", "--keep", "none")
    box.answer("c", ["yes"] * 10)
    box.commit()
    assert [arm.arm for arm in now.view().arms] == ["c", "a", "b"]
    assert [row["arm"] for row in now.summary(round="r1")] == ["c"]
    assert [arm.arm for arm in then.view().arms] == ["a", "b"]
    with pytest.raises(evh.EvhError, match="without `at`"):
        then.preview()


@pytest.mark.slow
def test_a_preview_is_that_of_the_command_and_writes_nothing(box):
    two_arms(box).write("scorers/g.py", LENIENT)
    before = box.files()
    preview, command = evh.open_project(box.root).preview(), box.json("score-preview")
    assert box.files() == before
    assert [flip.id for flip in preview.changed["a"]] == ["i6", "i7"]
    assert (preview.scorer, plain(preview.changed)) == (command["scorer"], command["changed"])
    assert plain(preview.before) == command["before"]


@pytest.mark.slow
def test_a_preview_can_try_another_scorer(box):
    path, project = two_arms(box).write("trial.py", LENIENT), evh.open_project(box.root)
    for given in ("trial.py", path):
        preview = project.preview(scorer=given)
        views = (preview.before, preview.after)
        assert [view.arm("b").measures["correct"].value for view in views] == [0.4, 0.6]
    assert project.preview(scorer="builtin:contains").after.arm("b").measures["score"].n == 10


@pytest.mark.slow
def test_a_scorer_that_fails_raises_or_leaves_gaps(box):
    two_arms(box).write("scorers/g.py", LENIENT.replace("output.lower()", "output[2]"))
    project = evh.open_project(box.root)
    with pytest.raises(evh.EvhError) as raised:
        project.preview()
    assert (raised.value.finding.code, "IndexError" in raised.value.detail) == (
        "scorer-failed",
        True,
    )
    assert project.preview(keep_going=True).after.arm("a").measures["correct"].unscored == 2


@pytest.mark.slow
def test_rows_of_mixed_scorers_warn_at_the_callers_line(box):
    two_arms(box).write("scorers/g.py", LENIENT)
    box.evh("rescore", "--arm", "a")
    with pytest.warns(UserWarning, match="mixed-scorers") as warned:
        evh.open_project(box.root).rows()
    assert warned[0].filename == __file__


@pytest.mark.slow
def test_a_damaged_store_raises(box):
    two_arms(box).damaged = True
    one(box, "data/runs/g/a-*.json").write_text("{}")
    with pytest.raises(evh.EvhError, match="data/runs/g/a-"):
        evh.open_project(box.root).rows()


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda root: evh.open_project(root / "absent"), "no-project"),
        (lambda root: evh.open_project(root.parent), "no-project"),
        (lambda root: evh.open_project(root).view("h"), "unknown-goal"),
        (lambda root: evh.open_project(root).view(round="r9"), "unknown-round"),
        (lambda root: evh.open_project(root).rows(arm="z"), "unknown-arm"),
        (lambda root: evh.open_project(root).preview(scorer="absent.py"), "missing-file"),
    ],
)
def test_a_wrong_name_raises_the_one_error_type(box, call, code):
    box.goal()
    with pytest.raises(evh.EvhError) as raised:
        call(box.root)
    assert raised.value.finding.code == code


@pytest.mark.slow
def test_reading_loads_neither_the_command_line_nor_scoring(box):
    script = "import evh, sys; evh.open_project().rows(); print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", script], cwd=two_arms(box).root, text=True
    )
    assert not {"typer", "rich", "pandas", "evh.scoring.pipeline"} & set(loaded.split())
