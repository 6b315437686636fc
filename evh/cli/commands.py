"""Finds the subcommand, and turns every failure into one line and a fix."""

from collections.abc import Sequence
from importlib import import_module

import click

from evh import findings
from evh.cli import output
from evh.cli.names import with_known_names
from evh.cli.parameters import command_for
from evh.errors import EvhError
from evh.version import VERSION

# Each command's module under evh.cli, and its function there. Only the one asked for is loaded.
COMMANDS = {
    "Get results": {
        "init": "setup:init",
        "import": "imports:import_files",
        "run": "running:run",
        "replay": "running:replay",
    },
    "Change the scoring": {
        "score-preview": "scoring:score_preview",
        "rescore": "scoring:rescore",
        "judge": "judging:judge",
        "review": "review:review",
        "calibrate": "judging:calibrate",
        "place": "choices:place",
    },
    "Work in rounds": {
        "round-open": "rounds:round_open",
        "round-close": "rounds:round_close",
        "promote": "choices:promote",
        "retire": "choices:retire",
        "resolve": "choices:resolve",
    },
    "Read": {
        "goals": "views:goals",
        "rounds": "views:rounds",
        "runs": "listings:runs",
        "scorers": "listings:scorers",
        "show": "listings:show",
        "compare": "compare:compare",
        "log": "history:log",
        "diff": "history:diff",
        "report": "report:report",
        "export": "export:export",
    },
    "Check": {
        "validate": "checks:validate",
        "gate": "gate:gate",
    },
}


def _is_command(word: str | None) -> bool:
    return any(word in commands for commands in COMMANDS.values())


class _Program(click.Group):
    """Keep evaluation runs in Git, re-score them for free, and decide between arms."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(f"{n:13}", self.commands[n].help or "") for n in names])


def build(only: str | None = None) -> click.Group:
    def print_version(version: bool) -> None:
        if version:
            print(f"evh {VERSION}")

    program = _Program(
        params=[click.Option(["--version"], is_flag=True, help="Print the version.")],
        callback=print_version,
        help=_Program.__doc__,
        invoke_without_command=True,
    )
    places = {name: place for commands in COMMANDS.values() for name, place in commands.items()}
    for name in [only] if only in places else places:
        module, _, function = places[name].partition(":")
        command = getattr(import_module(f"evh.cli.{module}"), function)
        program.add_command(command_for(name, with_known_names(command)))
    return program


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    arguments = list(arguments) or ["--help"]
    try:
        program = build(arguments[0])
        with program.make_context("evh", list(arguments)) as context:
            return int(program.invoke(context) or 0)
    except click.exceptions.Exit as done:
        return done.exit_code
    except KeyboardInterrupt:
        return 130
    except EvhError as error:
        failure = error
    except click.ClickException as error:
        fix = f"evh {arguments[0]} --help" if _is_command(arguments[0]) else "evh --help"
        failure = EvhError(findings.USAGE, error.format_message(), fix)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        fix = "fix that, then run the same command again"
        failure = EvhError(findings.FILE_ERROR, f"{place}{error.strerror or error}", fix)
    except UnicodeEncodeError:
        failure = EvhError(
            findings.USAGE, "an argument or a file's name is not valid UTF-8", "retype or rename it"
        )
    output.fail(failure, as_json="--json" in arguments)
    return 2
