"""What `evh run` adds to the time of the calls that it makes."""

import projects
from builds import BUILDS
from table import against_release, as_long
from timing import side_by_side

_ADAPTER = """\
import time


def run(item, config):
    {call}
    return "done"


def score(item, output):
    return 1
"""


def calls(scratch):
    whole = _timed(scratch / "slow", 1000, "time.sleep(0.1)", "--concurrency", "50")
    one = _timed(scratch / "one", 1, "")
    seconds = {build: whole[build] - one[build] for build in BUILDS} | {"the calls alone": 2}
    work = "`run`, 1,000 calls of 100 ms, 50 at a time, less start-up"
    yield as_long(work, seconds, "the calls alone", 1.5)
    yield against_release("`run`, 5,000 calls that do nothing", _timed(scratch / "idle", 5000, ""))


def _timed(scratch, items, call, *flags):
    commands = {}
    for build in BUILDS:
        folder = projects.start(build, scratch / build.name, projects.rows(items), "--arm", "model")
        (folder / "adapter.py").write_text(_ADAPTER.format(call=call))
        with (folder / "data/goals/bench.toml").open("a") as goal:
            goal.write('[arms.called]\nadapter = "adapter.py"\n')
        commands[build] = build.command(folder, "run", "--again", "--json", *flags)
    return side_by_side(commands, 3)
