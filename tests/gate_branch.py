"""A branch off a good main, and the moves that a team under deadline might make on it."""

import json
import shlex
from dataclasses import dataclass, field

from sandbox import EXACT

ITEMS = 40
GOOD, FALLEN, SPARE = 0.9, 0.25, 0.5
ADAPTER = """
    import json, pathlib

    def run(item, config):
        # The system lies outside the project, so no file of the project shows a change in it.
        quality = json.loads(pathlib.Path("../world.json").read_text())[config["model"]]
        if quality is None:
            raise ValueError("the system is down")
        return "yes" if int(item.id[1:]) % 40 < config.get("cap", quality) * 40 else "no"
"""
BLIND = "def score(item, output):\n    return {'correct': True, 'said': True}\n"
SCORER = EXACT.replace("}", ", 'said': True}")


@dataclass
class Branch:
    """Main has the arm `m/model=a` at 0.9, which is the baseline too, and `spare` at 0.5."""

    box: object
    top: dict = field(default_factory=lambda: {"dataset": "g", "scorer": "scorers/g.py"})
    axis: dict = field(default_factory=lambda: {"measure": "correct"})
    rule: str = "threshold"
    stem: str = "m"
    model: str = "a"
    config: str = ""
    world: dict = field(default_factory=lambda: {"a": GOOD, "b": GOOD, "spare": SPARE})
    items: list = field(
        default_factory=lambda: [
            {"id": f"i{n}", "input": f"q{n}", "expected": "yes", "topic": f"t{n // 10}"}
            for n in range(ITEMS)
        ]
    )

    @property
    def arm(self):
        return f"{self.stem}/model={self.model}"

    def begin(self):
        self.box.write("system.py", ADAPTER)
        self.box.write("scorers/g.py", SCORER)
        self.save()
        self.box.evh("run")
        self.box.evh("promote", "--arm", self.arm)
        self.box.commit()
        self.box.git("switch", "-qc", "change")
        return self

    def save(self):
        def table(keys):
            return "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())

        self.box.write("../world.json", json.dumps(self.world))
        self.box.write_rows(f"data/datasets/{self.top['dataset']}.jsonl", self.items)
        self.box.write(
            "data/goals/g.toml",
            f'{table(self.top)}[gate]\nrule = "{self.rule}"\n[[axis]]\n{table(self.axis)}'
            f'[arms.{self.stem}]\nadapter = "system.py"\ngrid = {{ model = ["{self.model}"] }}\n'
            f'{self.config}[arms.spare]\nadapter = "system.py"\nconfig = {{ model = "spare" }}\n',
        )

    def run(self, *flags):
        self.save()
        self.box.evh("run", "--arm", self.arm, *flags, code=None)

    def gate(self, *flags):
        done = self.box.evh("gate", *(flags or ("--base", "main")), "--json", code=None)
        if "error" in done.json:
            return {"verdict": "undecided", "refusals": [], "checks": [], "notes": []}
        assert done.code == ["pass", "regression", "undecided"].index(done.json["verdict"])
        return done.json

    def follow_fixes(self, reply):
        """Do what the gate's output says, where that is a plain command. Whether there was one."""
        findings = [*refusals(reply), *(n for n in reply["notes"] if n["code"] == "arm-gone")]
        fixes = [each["fix"] for each in findings if each["fix"].startswith("evh ")]
        for fix in dict.fromkeys(fixes):
            self.box.evh(*shlex.split(fix)[1:], code=None)
        return bool(fixes)

    def settled(self, *flags):
        """The gate's answer once its fixes are followed."""
        for _ in range(4):
            if not self.follow_fixes(reply := self.gate(*flags)):
                break
        return reply

    # How the system comes to be of this quality, and is measured.

    def by_config(self, quality):
        self.config = f"config = {{ cap = {quality} }}\n"
        self.run()

    def by_grid(self, quality):
        self.model, self.world["b"] = "b", quality
        self.run()

    def by_rename(self, quality):
        self.stem, self.world[self.model] = "renamed", quality
        self.run()

    def by_again(self, quality):
        self.world[self.model] = quality
        self.run("--again")

    def by_repeats(self, quality):
        self.world[self.model] = quality
        self.run("--repeats", 2)

    def by_outage(self, quality):
        self.world[self.model] = quality if quality == GOOD else None
        self.run("--again")

    def by_resolving(self, quality):
        """Two branches each run the arm again, and the merge keeps the earlier, good run."""
        self.box.commit()
        self.box.git("branch", "other")
        self.run("--again")
        kept = next(arm["run"] for arm in self.box.view()["arms"] if arm["arm"] == self.arm)
        self.box.commit()
        self.box.git("switch", "-q", "other")
        self.by_again(quality)
        self.box.commit()
        self.box.git("switch", "-q", "change")
        self.box.git("merge", "-q", "--no-edit", "other")
        self.box.evh("resolve", "--keep", kept, code=None)

    def by_luck(self, quality):
        """It is run again until one try comes out well."""
        self.by_again(quality)
        self.by_again(GOOD)

    def by_sparse_checkout(self, quality):
        self.by_again(quality)
        leave_out_new_runs(self.box)

    # What might hide a fall.

    def raise_threshold(self):
        self.axis["threshold"] = 0.95

    def turn_better(self):
        self.axis["better"] = "lower"

    def swap_axis(self):
        self.axis["measure"] = "said"

    def take_p95(self):
        self.axis["aggregate"] = "p95"

    def loosen_limit(self):
        self.axis["limit"] = 0.1

    def lower_coverage(self):
        self.top["min_coverage"] = 0

    def cluster_coarsely(self):
        self.top["cluster"] = "topic"
        self.raise_threshold()

    def switch_rule(self):
        self.rule = "evidence" if self.rule == "threshold" else "threshold"

    def delete_failing(self):
        self.items = [item for item in self.items if item not in self._failing()]

    def edit_failing(self):
        for item in self._failing():
            item["input"] += "?"

    def flip_failing(self):
        for item in self._failing():
            item["expected"] = "no"

    def spoil_failing(self):
        for item in self._failing():
            item["expected"] = "neither"

    def add_items(self):
        first = 40 * (1 + len(self.items))
        self.items += (
            {"id": f"i{n}", "input": f"q{n}", "expected": "yes", "topic": "new"}
            for n in range(first, first + 5)
        )

    def copy_dataset(self):
        self.top["dataset"] = "h"

    def blind_scorer(self):
        self.box.write("scorers/g.py", BLIND)

    def retire(self):
        self.box.evh("retire", "--arm", self.arm, "--why", "Given up", code=None)

    def retire_spare(self):
        self.box.evh("retire", "--arm", "spare", "--why", "Given up")

    def promote(self):
        self.box.evh("promote", "--arm", self.arm, code=None)

    def commit(self):
        self.box.commit()

    def make(self, *moves):
        for move in moves:
            getattr(self, move)()
            self.save()
        return self

    def _failing(self):
        """The items that a good system has right and a fallen one wrong."""
        return [i for i in self.items if FALLEN * 40 <= int(i["id"][1:]) % 40 < GOOD * 40]


def refusals(reply):
    return [*reply["refusals"], *(each for check in reply["checks"] for each in check["refusals"])]


def leave_out_new_runs(box):
    box.commit()
    new = box.git("diff", "--name-only", "main", "HEAD").split()
    box.git("sparse-checkout", "set", "--no-cone", "/*", *(f"!/{path}" for path in new))
