"""Finds the subcommand, and turns every failure into one line and a fix."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Literal

import typer

from evh import findings
from evh.cli import output
from evh.cli.names import with_known_names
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
    "Erase": {
        "forget": "forget:forget",
    },
}


def _is_command(word: str | None) -> bool:
    return any(word in commands for commands in COMMANDS.values())


def build(only: str | None = None) -> typer.Typer:
    known = _is_command(only)
    # Panels group the commands; a command's own flags read better as plain text.
    markup: Literal["markdown"] | None = None if known else "markdown"
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=markup)

    @app.callback(invoke_without_command=True)
    def evh(
        version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    ) -> None:
        """Keep evaluation runs in Git, re-score them for free, and decide between arms."""
        if version:
            print(f"evh {VERSION}")

    for panel, commands in COMMANDS.items():
        for name, place in commands.items():
            if name == only or not known:
                module, _, function = place.partition(":")
                app.command(name, rich_help_panel=panel)(
                    with_known_names(getattr(import_module(f"evh.cli.{module}"), function))
                )
    return app


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    arguments = list(arguments) or ["--help"]
    try:
        return int(build(arguments[0])(arguments, prog_name="evh", standalone_mode=False) or 0)
    except EvhError as error:
        failure = error
    except typer.TyperException as error:
        said = getattr(error, "format_message", error.__str__)()
        fix = f"evh {arguments[0]} --help" if _is_command(arguments[0]) else "evh --help"
        failure = EvhError(findings.USAGE, said, fix)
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
