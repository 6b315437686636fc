import pytest
from sandbox import Sandbox, codes


@pytest.fixture
def bare(tmp_path):
    sandbox = Sandbox(tmp_path / "new")
    sandbox.git("init", "-q", "-b", "main")
    return sandbox


def test_a_new_project_runs_as_it_is(bare):
    bare.evh("init")
    bare.evh("run")
    view = bare.view(goal="starter")
    assert [(a["arm"], a["measures"]["correct"]["hits"]) for a in view["arms"]] == [
        ("negation", 11),
        ("keywords", 5),
    ]
    bare.evh("validate", "--strict")


def test_nothing_is_overwritten_and_a_second_init_writes_nothing(bare):
    bare.write("scorers/starter.py", "# mine\n")
    assert bare.json("init")["kept"] == ["scorers/starter.py"]
    assert (bare.root / "scorers/starter.py").read_text() == "# mine\n"
    before = bare.files()
    assert bare.json("init")["written"] == []
    assert bare.files() == before


@pytest.mark.parametrize(
    ("present", "expected"),
    [
        (b"*.log", b"*.log\ndata/runs-smoke*/\ndata/runs-tune*/\n"),
        (b"*.log\r\n/data/runs-tune*/\r\n", b"*.log\r\n/data/runs-tune*/\r\ndata/runs-smoke*/\r\n"),
    ],
)
def test_gitignore_gains_only_the_lines_it_lacks(bare, present, expected):
    (bare.root / ".gitignore").write_bytes(present)
    bare.evh("init")
    assert (bare.root / ".gitignore").read_bytes() == expected


def test_settings_in_pyproject_are_respected(bare):
    bare.write("pyproject.toml", '[tool.evh]\nstore = "evals"\n')
    written = bare.json("init")["written"]
    assert "evals/goals/starter.toml" in written
    assert "evh.toml" not in written
    assert "already puts the store in evals" in bare.error("init", "--store", "data")["message"]


@pytest.mark.parametrize("rule", ["data/", "/data", "*.jsonl", "runs/"])
def test_a_store_that_git_would_not_keep_is_noticed(bare, rule):
    bare.write(".gitignore", f"{rule}\n")
    (note,) = bare.json("init")["notes"]
    assert note["code"] == "ignored-store"
    assert f"`{rule}` in .gitignore line 1" in note["message"]
    assert codes(bare.json("validate", code=1)["errors"]) == ["ignored-store"]


def test_another_folder_avoids_an_ignored_data(bare):
    bare.write(".gitignore", "data/\n")
    assert bare.json("init", "--store", "evals")["notes"] == []
    bare.evh("run", "--commit")
    assert "evals/runs/starter" in bare.git("ls-files")
