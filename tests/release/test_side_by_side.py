"""One team, two versions: the first release, really installed, shares a store with this code."""

import json
import os
import subprocess
import sys

import pytest
from model_server import says
from renaming import delete_was, measured, rename_goal, set_arms
from sandbox import REPOSITORY, values_of

RELEASE = "1e5a14b"
GOAL = """
    dataset = "g"
    scorer = "rubric.yaml"
    min_kappa = 0.5

    [judge]
    model = "m"
    base_url = "URL"

    [[axis]]
    measure = "weighted_score"

    [arms.python]
    adapter = "adapter.py"

    [arms.command]
    command = ["PYTHON", "command.py"]

    [arms.chat]
    model = "m"
    base_url = "URL"
"""
FILES = {
    "rubric.yaml": """
        criteria:
          - {name: right, grader: exact}
          - {name: brief, grader: "brief.py:score"}
          - {name: polite, grader: "polite.py:score"}
    """,
    "polite.py": "def score(item, output, judge):\n    return float(judge(f'criterion {item}'))\n",
    "brief.py": "def score(item, output):\n    return len(output) < 9\n",
    "adapter.py": "from words import WORD\ndef run(item, config):\n    return WORD\n",
    "words.py": "WORD = 'yes'\n",
    "command.py": "print('\"yes\"')\n",
}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = folder / "evh.tar"
    if subprocess.run(["git", "archive", "-o", archive, RELEASE], cwd=REPOSITORY).returncode:
        pytest.skip("this clone's history lacks the first release")
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", folder / "site", archive], check=True, capture_output=True)
    return folder / "site"


@pytest.fixture
def released(installed, box):
    def call(*line, code=0):
        env = os.environ | {"PYTHONPATH": str(installed)}
        done = subprocess.run(line, cwd=box.root, env=env, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    assert str(installed) in call(sys.executable, "-c", "import evh; print(evh.__file__)")
    return lambda *words, code=0: json.loads(
        call(installed / "bin/evh", *words, "--json", code=code)
    )


def write_items(box, count):
    items = ({"id": f"i{n}", "input": f"q{n}", "expected": "yes"} for n in range(count))
    box.write_rows("data/datasets/g.jsonl", items)


@pytest.fixture
def team(box, server, released, request):
    """A store with judged scores and a calibration, all written by the release."""

    def answer(request):
        is_judge = "criterion" in request.prompt
        return says("yes" if not is_judge else "0" if "q0" in request.prompt else "1")

    server.answer = answer
    for path, text in FILES.items():
        box.write(path, text)
    if grader := getattr(request, "param", None):
        box.edit("rubric.yaml", '"polite.py:score"', grader)
    write_items(box, 4)
    box.write(
        "data/goals/g.toml", GOAL.replace("URL", server.url).replace("PYTHON", sys.executable)
    )
    box.write_rows("labels.jsonl", ({"id": f"i{n}", "label": n > 0} for n in range(4)))
    released("run")
    released("calibrate", "--measure", "polite", "--labels", "labels.jsonl", "--arm", "python")
    box.commit()
    return box


@pytest.mark.slow
def test_each_reads_what_the_other_wrote(team, server, released):
    paid, view = len(server.requests), team.view()
    assert view["notes"] == []
    assert [arm["stale"] for arm in view["arms"]] == [[], [], []]
    assert values_of(view) == values_of(released("goals")["goals"][0])
    assert team.json("judge")["calls"] == 0
    assert team.json("run")["written"] == team.json("rescore")["written"] == []
    assert len(server.requests) == paid
    assert team.json("gate", "--base", "HEAD")["verdict"] == "pass"
    team.evh("validate", "--strict", "--recompute")

    write_items(team, 5)
    assert len(team.json("run", "--repeats", "2")["written"]) == 6
    team.edit("brief.py", "< 9", "< 8")
    assert len(team.json("rescore", "--base", "HEAD")["written"]) == 9
    team.evh("calibrate", "--measure", "polite", "--labels", "labels.jsonl", "--arm", "python")
    team.evh("promote", "--arm", "python", "--commit")

    released("validate", "--strict", "--recompute", "--base", "HEAD~")
    assert released("gate", "--base", "HEAD~")["verdict"] == "pass"
    assert released("gate", "--arm", "chat")["verdict"] == "pass"
    assert values_of(released("goals")["goals"][0]) == values_of(team.view())
    paid = len(server.requests)
    assert released("run", "--repeats", "2")["written"] == released("judge")["written"] == []
    assert len(server.requests) == paid


@pytest.mark.slow
@pytest.mark.parametrize("team", ["judge, description: It is polite."], indirect=True)
def test_a_corrected_grader_is_scored_again_for_nothing(team, server, released):
    paid, before = len(server.requests), team.view()
    (note,) = before["notes"]
    assert note["code"] == "stale"
    assert all(word in note["message"] for word in ("criterion", "corrected", "free"))
    assert team.json("judge", "--dry-run")["calls"] == 0
    assert len(team.json("rescore")["written"]) == 3
    assert (team.view()["notes"], values_of(team.view())) == ([], values_of(before))
    assert team.json("judge")["calls"] == 0
    assert len(server.requests) == paid
    assert team.json("gate", "--base", "HEAD")["verdict"] == "pass"
    released("validate")


@pytest.mark.slow
@pytest.mark.parametrize("goal", ["g", "h"])
def test_the_release_refuses_a_goal_with_a_rename(box, released, goal):
    set_arms(measured(box, a=9, b=2), a=(2, "b"), b=(9, "a"))
    if goal != "g":
        rename_goal(box, "g", goal)
    box.evh("run")
    delete_was(box)
    base = box.commit()
    for words in (["goals"], ["run"], ["gate", "--base", base], ["gate", "--base", "HEAD~"]):
        assert "upgrade evh" in json.dumps(released(*words, code=1 if words == ["goals"] else 2))
    assert not (box.root / "calls.log").exists()
