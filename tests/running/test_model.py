"""Random runs, edits, top-ups, kills, merges and purges, held against a model of what is true.

The system's answer names all that made it, so each stored output can be checked against its record.
"""

import json
import random
from contextlib import suppress
from typing import NamedTuple

import pytest
from arms import AXIS
from sandbox import codes

from evh.analysis.selection import current_runs
from evh.project.project import Project
from evh.records.rows import OutputRow
from evh.records.runs import Run
from evh.store.journal import JournalFile

ADAPTER = """
    import importlib, os, signal

    def run(item, config):
        if os.path.exists("kill.txt"):
            pid, left = map(int, open("kill.txt").read().split())
            if not left:
                os.kill(pid, signal.SIGKILL)
                os._exit(1)
            with open("kill.txt", "w") as file:
                file.write(f"{pid} {left - 1}")
        helper = importlib.import_module("hel" + "per").VERSION
        answer = f"CODE {helper} {config['k']} {item.id} {item.input} {os.urandom(4).hex()}"
        with open("calls.txt", "a") as log:
            log.write(answer + "\\n")
        return answer
"""


class Version(NamedTuple):
    code: str
    helper: str
    config: str


class Answer(NamedTuple):
    version: Version
    item: str
    input: str
    call: str
    """Different for each call."""

    @classmethod
    def parse(cls, text):
        words = text.split()
        return cls(Version(*words[:3]), *words[3:])


class StoredRun(NamedTuple):
    id: str
    record: dict
    rows: list
    is_whole: bool

    @property
    def answers(self):
        return [Answer.parse(row.output) for row in self.rows]


class World:
    def __init__(self, box, seed, *, really_kills):
        self.box, self.chance, self.really_kills = box, random.Random(seed), really_kills
        self.version = Version("c0", "h0", "k0")
        self.items_made = 0
        self.afresh_at = {}
        """For each version, when the run was stored that last measured it afresh."""
        self.ids = {}
        """The id that the store gave each version of a file."""
        box.write(".gitignore", "*.txt")
        box.write(".gitattributes", "g.jsonl merge=union")
        box.write("scorers/g.py", "def score(item, output):\n    return {'correct': 1}")
        box.write("data/datasets/g.jsonl", "")
        self.write_system()
        self.grow()
        self.run()

    def write_system(self):
        code, helper, config = self.version
        self.box.write("a.py", ADAPTER.replace("CODE", code))
        self.box.write("helper.py", f"VERSION = {helper!r}")
        arm = f'[arms.a]\nadapter = "a.py"\nconfig = {{k = "{config}"}}'
        self.box.write("data/goals/g.toml", f'dataset = "g"\nscorer = "scorers/g.py"\n{AXIS}{arm}')

    def items(self):
        lines = (self.box.root / "data/datasets/g.jsonl").read_text().splitlines()
        return {row["id"]: row["input"] for row in map(json.loads, lines)}

    def write_items(self, items):
        rows = ({"id": item, "input": text} for item, text in items.items())
        self.box.write_rows("data/datasets/g.jsonl", rows)

    def stored(self):
        """Oldest first. A run that lacks a file has no rows."""
        runs = []
        for run in Project.open(self.box.root).store.ledger("g").of(Run):
            is_whole = all((self.box.root / path).is_file() for path in run.blob_files)
            rows = list(run.rows("outputs", OutputRow)) if is_whole else []
            record = json.loads((self.box.root / run.path).read_text())
            runs.append(StoredRun(run.id[:12], record, rows, is_whole))
        return runs

    def calls(self):
        log = self.box.root / "calls.txt"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return list(map(Answer.parse, lines))

    # The steps.

    def edit(self):
        part = self.chance.choice(Version._fields)
        other = {"0": "1", "1": "0"}[getattr(self.version, part)[1]]
        self.version = self.version._replace(**{part: getattr(self.version, part)[0] + other})
        self.write_system()

    def grow(self):
        self.items_made += 2
        self.write_items(self.items() | {f"i{self.items_made - n}": "x" for n in (1, 0)})

    def reword(self):
        items = self.items()
        item = self.chance.choice(list(items)[:2])
        self.write_items(items | {item: {"x": "y", "y": "x"}[items[item]]})

    def run(self, *flags):
        paid_for = {
            answer[:3]
            for run in self.stored()
            if "repeats" not in run.record
            for answer in run.answers
            if run.record["at"] >= self.afresh_at.get(answer.version, "")
        }
        known = {answer for run in self.stored() for answer in run.answers}
        reply = self.box.json("run", *flags)
        made = self.calls()
        assert len(made) == sum(step["calls"] for step in reply["plan"])
        first_calls = made[: reply["plan"][0]["calls"]]
        if "--again" in flags:
            assert not known.intersection(self.stored()[-1].answers)
            self.afresh_at[self.version] = self.stored()[-1].record["at"]
        else:
            assert not paid_for.intersection(answer[:3] for answer in first_calls)
        if "--stale" in flags or "--again" in flags:
            assert "stale" not in codes(reply["notes"])
        return made

    def run_stale(self):
        self.run("--stale")

    def run_again(self):
        self.run("--again")

    def repeat(self):
        self.run("--stale", "--repeats", 2)

    def kill(self):
        self.grow()
        flags = self.chance.choice([(), ("--stale",), ("--again",)])
        before = {run.id for run in self.stored()}
        if self.really_kills:
            with self.box.spawn("run", *flags) as process:
                self.box.write("kill.txt", f"{process.pid} 1")
                process.communicate()
            (self.box.root / "kill.txt").unlink()
        else:
            self.interrupt(flags)
        paid = self.calls()
        assert len(paid) == 1
        assert {run.id for run in self.stored()} == before
        if self.chance.random() < 0.5:
            assert paid[0].item not in [each.item for each in self.run(*flags)]
            assert paid[0] in self.stored()[-1].answers

    def interrupt(self, flags):
        append = JournalFile.append

        def interrupting(journal, row):
            append(journal, row)
            raise KeyboardInterrupt

        with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(JournalFile, "append", interrupting)
            self.box.evh("run", *flags, code=130)

    def purge(self):
        if runs := self.stored():
            self.box.evh("retire", "--run", self.chance.choice(runs[-2:]).id, "--purge")

    def merge(self):
        box = self.box
        box.git("branch", "-f", "side", box.commit())
        for branch, steps in (
            ("side", [(self.grow, self.run), (self.run_again,), (self.purge,)]),
            ("main", [(self.grow, self.run_stale), (self.purge,)]),
        ):
            box.git("checkout", "-q", branch)
            for step in self.chance.choice(steps):
                step()
            box.commit()
        # Git would take a purged file and a similar new one for a rename.
        box.git("merge", "-q", "--no-edit", "-s", "recursive", "-X", "no-renames", "side")

    # What must hold after each.

    def check_origins(self):
        for run in self.stored():
            origins = run.rows[0].origins
            for row, answer in zip(run.rows, run.answers, strict=True):
                origin, (code, helper, config) = origins[row.origin], answer.version
                assert run.record["config"] == {"k": config}
                for name, given in ((code, origin.code), (helper, origin.files["helper.py"])):
                    assert self.ids.setdefault(name, given) == given
            named = {origin.code for origin in origins}
            assert (run.record["instrument"]["code"] in named) == (len(named) == 1)
        assert len(set(self.ids.values())) == len(self.ids)

    def check_store(self):
        """Validate is clean exactly when every run is whole. Export needs the current one."""
        lacking = [run for run in self.stored() if not run.is_whole]
        errors = self.box.json("validate", code=None)["errors"]
        assert set(codes(errors)) == ({"missing-blob"} if lacking else set())
        ledger = Project.open(self.box.root).store.ledger("g")
        if current := current_runs(ledger, "g").get("a"):
            exports = self.box.evh("export", code=None).code == 0
            assert exports or errors
            assert not exports or current.id[:12] not in [run.id for run in lacking]
        if errors:
            self.box.evh("validate", "--fix")

    def check_staleness(self):
        for arm in self.box.view()["arms"]:
            (run,) = [each for each in self.stored() if arm["run"].startswith(each.id)]
            is_of_today = {answer.version for answer in run.answers} == {self.version}
            covers = {(each.item, each.input) for each in run.answers} >= self.items().items()
            assert ("arm" not in arm["stale"], "items" not in arm["stale"]) == (is_of_today, covers)


STEPS = {
    World.edit: 5,
    World.grow: 1,
    World.reword: 1,
    World.run: 3,
    World.run_stale: 3,
    World.run_again: 1,
    World.repeat: 1,
    World.kill: 2,
    World.merge: 2,
    World.purge: 1,
}


def play(box, seed, count, *, really_kills):
    world = World(box, seed, really_kills=really_kills)
    for step in world.chance.choices(list(STEPS), list(STEPS.values()), k=count):
        print(step.__name__, world.version)  # Shown if the test fails.
        step(world)
        world.check_store()
        world.check_origins()
        world.check_staleness()


def test_a_short_history(box):
    play(box, 0, 6, really_kills=False)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 7))
def test_a_long_history(box, seed):
    box.write("evh.toml", "format = 2" if seed > 3 else "")
    play(box, seed, 40, really_kills=seed % 2 == 0)
