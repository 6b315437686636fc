"""The two builds of evh that are measured: this checkout's, and the first release."""

import sys
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import Command, run

REPOSITORY = Path(__file__).resolve().parents[2]
FIRST_RELEASE = "1e5a14b"


def environment(name, *requirements):
    """The `bin` folder of a virtual environment, which is made once and then kept."""
    folder = REPOSITORY / f".venv-{name}"
    if not (folder / "installed").exists():
        print(f"Setting up {folder.name} ...", file=sys.stderr)
        run([sys.executable, "-m", "venv", "--clear", folder], REPOSITORY)
        run([folder / "bin/pip", "install", "--quiet", *requirements], REPOSITORY)
        (folder / "installed").touch()
    return folder / "bin"


class Build:
    """This checkout's evh, in a project as its `evh init` starts one."""

    name = "evh"
    settings = "format = 2\n"
    program = Path(sys.executable).with_name("evh")

    def command(self, folder, *words, before=None):
        return Command([self.program, *words], folder, before)

    def run(self, folder, *words):
        return run([self.program, *words], folder)


class Release(Build):
    name = "release"
    settings = ""

    @cached_property
    def program(self):
        with TemporaryDirectory() as scratch:
            source = Path(scratch, "evh.tar.gz")
            run(["git", "archive", "--prefix=evh/", "-o", source, FIRST_RELEASE], REPOSITORY)
            return environment(FIRST_RELEASE, source) / "evh"


EVH, RELEASE = BUILDS = Build(), Release()
