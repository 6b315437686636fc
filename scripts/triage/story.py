"""Plays the worked example from its first run to its second round, one commit a step.

Usage: python scripts/triage/story.py FOLDER

FOLDER becomes a Git repository with the same store as this repository's `data/`, which this
script wrote. The alerts are synthetic and model-labelled.
"""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
HOME = HERE.parent.parent
ALERTS = "data/datasets/alerts.jsonl"
GOAL = """\
# A worked example. The alerts were written for it: they are synthetic and model-labelled.
question = "Which triager should run in production?"
dataset = "alerts"
scorer = "scripts/triage/scorer.py"

[[axis]]
measure = "miss"
better = "lower"
decides = true

[[axis]]
measure = "false_alarm"
better = "lower"
limit = 0.35
"""


class Story:
    def __init__(self, root):
        self.root = root
        self.goal = root / "data/goals/triage.toml"

    def set_the_stage(self):
        if self.root != HOME:
            unwanted = shutil.ignore_patterns("__pycache__")
            shutil.copytree(
                HERE / "triagers", self.root / "scripts/triage/triagers", ignore=unwanted
            )
            (self.root / ALERTS).parent.mkdir(parents=True)
            shutil.copy(HOME / ALERTS, self.root / ALERTS)
            (self.root / "evh.toml").write_text('store = "data"\n')
            subprocess.run(["git", "init", "-q"], cwd=self.root, check=True)
        self.goal.parent.mkdir(parents=True, exist_ok=True)
        self.goal.write_text(GOAL)

    def evh(self, line):
        print(f"\n$ evh {line}", flush=True)
        subprocess.run([sys.executable, "-m", "evh", *shlex.split(line)], cwd=self.root, check=True)

    def use_scorer(self, version):
        shutil.copy(HERE / f"versions/{version}.py", self.root / "scripts/triage/scorer.py")

    def add_arm(self, name, triager, config=""):
        table = f'\n[arms.{name}]\nadapter = "scripts/triage/triagers/{triager}.py"\n'
        with self.goal.open("a") as file:
            file.write(table + (f"config = {{ {config} }}\n" if config else ""))

    def plain_runs(self):
        self.use_scorer("1_exact")
        self.add_arm("production", "production")
        self.add_arm("everything", "thresholds")
        self.add_arm("severity-1", "thresholds", 'field = "severity", at_most = 1')
        self.add_arm("severity-2", "thresholds", 'field = "severity", at_most = 2')
        self.add_arm("ten-minutes", "thresholds", 'field = "minutes", at_least = 10')
        self.add_arm("double-threshold", "thresholds", 'field = "times_threshold", at_least = 2')
        self.evh("run --commit")

        self.use_scorer("2_any_case")  # Production looked perfect: it answers in capitals.
        self.add_arm("keywords", "keywords")
        self.add_arm("points", "points", "cut_off = 3.5")
        self.add_arm("points-live", "points", "cut_off = 3.5, jitter = 1.0")
        self.add_arm("cautious", "points", "cut_off = 2.5, unsure_within = 2")
        self.evh("run --commit")
        self.evh("run --arm points-live --arm production --repeats 3 --commit")

        self.use_scorer("3_synonyms")  # So did the keyword rule: it says page and snooze.
        self.add_arm("keywords-calming", "keywords", "calming = true")
        self.add_arm("rarely-seen", "thresholds", 'field = "fired_last_week", at_most = 0')
        self.evh("run --commit")

    def first_round(self):
        self.evh("round-open --adopt --change 'Twelve triagers, run as they were written' --commit")
        self.evh("validate")
        self.evh("rescore --round r1 --why 'The arms were scored by three versions' --commit")
        self.evh(
            "round-close --commit --conclusion "
            "'cautious misses least, but it leaves many alerts undecided. Production stays.'"
        )
        self.evh("promote --arm production --why 'It is what runs today' --commit")

    def second_round(self):
        self.use_scorer("4_no_decision")
        self.goal.write_text(self.goal.read_text().replace("limit = 0.35", 'limit = "baseline"'))
        self.evh("score-preview")
        self.evh(
            "round-open --from r1 --commit "
            "--change 'False alarms are limited by the baseline' "
            "--scoring 'No decision is a miss on a real problem and a false alarm on noise'"
        )
        self.add_arm("points-eager", "points", "cut_off = 2.5")
        self.add_arm("points-keen", "points", "cut_off = 1.5")
        self.add_arm("unless-calming", "keywords", "calming = true, unless_calming = true")
        self.evh("run --commit")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    story = Story(Path(sys.argv[1]).resolve())
    story.set_the_stage()
    story.plain_runs()
    story.first_round()
    story.second_round()
