"""The `evh` program: sets up the process, runs one command line and exits."""

import gc
import io
import signal
import sys
from pathlib import Path

_USE_WORKERS = ("run", "replay", "score-preview", "rescore", "judge")


def main() -> None:
    # evh holds many small objects and makes few cycles, so frequent collection only costs time.
    gc.set_threshold(200_000, 50, 100)
    sys.setswitchinterval(0.0005)  # A worker idles while the thread that feeds it awaits its turn.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            if not stream.isatty():  # A file or a pipe gets the same bytes on every system.
                stream.reconfigure(encoding="utf-8", newline="")
            stream.reconfigure(errors="backslashreplace")
    signals: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        signals.append(number)
        raise KeyboardInterrupt

    # SIGTERM unwinds as Ctrl-C does, so the journal is kept and child processes are ended.
    signal.signal(signal.SIGTERM, interrupt)
    try:
        code = _run(sys.argv[1:])
    except KeyboardInterrupt:
        code = 130
    except Exception:  # Exit 1 would read as a check's "no".
        sys.excepthook(*sys.exc_info())
        code = 2
    gc.freeze()
    sys.exit(128 + signals[0] if signals else code)


def _run(arguments: list[str]) -> int:
    """Importing the command is most of start-up, so all that can overlap with it comes first."""
    if arguments and arguments[0] in _USE_WORKERS and "--help" not in arguments:
        from evh.scoring.workers import warm_up

        warm_up(Path.cwd())
    from evh.cli.commands import run

    return run(arguments)
