"""Whatever is done to a store, in either format, each item keeps its own text."""

import random
import subprocess

import pytest
from stories import use_format

from evh.project.project import Project
from evh.records.rows import InputRow, OutputRow, ScoreRow
from evh.records.runs import BLOB_KINDS, Run, Scored

ADAPTER = """
def run(item, config):
    if item.input.endswith("3"):
        raise ValueError(f"no answer to {item.input}")
    return f"{config['style']} answer to {item.input}"
"""
SCORER = """
def score(item, output, judge):
    if item.id.endswith("5"):
        raise ValueError("cannot score " + item.id)
    return {{"correct": len(judge("Is " + output + " right?")) % {} == 0}}
"""
SETTINGS = """
[judge]
function = "judge.py"
[[axis]]
measure = "correct"
[arms.a]
adapter = "adapter.py"
config = { style = "plain" }
[arms.b]
adapter = "adapter.py"
config = { style = "short" }
"""


class History:
    """Each step changes the store alone, so that any commit can be reverted, picked or merged."""

    def __init__(self, box, chance):
        self.box, self.chance = box, chance
        box.goal(settings=SETTINGS, scorer=SCORER.format(2))
        box.write("adapter.py", ADAPTER)
        box.write("judge.py", "def judge(prompt):\n    return 'About ' + prompt")
        self.set_items(range(8))
        box.commit()
        box.git("branch", "other")

    def set_items(self, numbers):
        rows = ({"id": f"i{n}", "input": f"q{n}", "expected": "yes"} for n in numbers)
        self.box.write_rows("data/datasets/g.jsonl", rows)

    def step(self):
        box, chance = self.box, self.chance
        use_format(box, chance.choice([1, 2, 2, 2]))
        self.set_items(chance.sample(range(12), chance.randint(8, 12)))
        box.write("scorers/g.py", SCORER.format(chance.randint(2, 3)))
        chance.choice([self.run, self.run, self.rescore, self.place, self.table, self.purge])()
        box.git("checkout", "-q", "--", "evh.toml", "scorers", "data/datasets")
        box.commit()
        move = chance.choice(["merge", "cherry-pick", "revert", "checkout", "checkout", None])
        other = "other" if box.git("branch", "--show-current") == "main" else "main"
        words = {"revert": ["--no-edit", "HEAD~"], "merge": ["--no-edit", other]}.get(move, [other])
        if move:
            subprocess.run(["git", move, *words], cwd=box.root, capture_output=True)
            box.git("reset", "-q", "--hard")  # It gives up a step that has a conflict.

    def evh(self, *words):
        done = self.box.evh(*words, code=None)
        assert "blob" not in done.err, done.err

    def run(self):
        self.evh("run", *self.chance.choice([(), (), ("--repeats", 2), ("--again", "--replace")]))

    def rescore(self):
        self.evh(self.chance.choice(["rescore", "judge"]))

    def place(self):
        folder = f"data/runs-trial{self.chance.randrange(999)}"
        self.evh(self.chance.choice(["run", "rescore"]), "--out", folder)
        self.evh("place", folder)

    def table(self):
        rows = ({"id": f"i{n}", "output": f"given answer to q{n}"} for n in range(12))
        table = self.box.write_rows("../table.jsonl", rows)
        self.evh("import", table, "--goal", "g", "--arm", "c", "--replace")

    def purge(self):
        if runs := self.entries(Run):
            self.evh("retire", "--run", self.chance.choice(runs).id, "--purge")

    def entries(self, kind):
        return list(Project.open(self.box.root).store.ledger("g").of(kind))

    def repair(self):
        """A revert or a pick may take away a shared file, which the printed fix brings back."""
        for _ in range(6):
            if not (errors := self.box.json("validate", code=None)["errors"]):
                break
            assert errors[0]["fix"].startswith("evh "), errors[0]
            self.box.evh(*errors[0]["fix"].split()[1:], code=None)
        assert errors == []
        self.box.commit()

    def check_text(self):
        for entry in self.entries(Scored):
            for kind in BLOB_KINDS:
                list(entry.blobs(kind))
            assert all(row.input == f"q{row.id[1:]}" for row in entry.rows("inputs", InputRow))
            for row in entry.rows("outputs", OutputRow):
                said = row.error.reason if row.error else row.output
                assert f"answer to q{row.id[1:]} " in f"{said} "
            for row in entry.rows("scores", ScoreRow):
                assert not row.gap or row.gap.reason


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_text_stays_whole_and_with_its_item(box, seed):
    history = History(box, random.Random(seed))
    for _ in range(12):
        history.step()
        history.repair()
        history.check_text()
    assert history.entries(Run)
