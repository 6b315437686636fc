"""The flags that mean the same in every command."""

from typing import Annotated

from typer import Option

AsJson = Annotated[bool, Option("--json", help="Reply in JSON.")]
At = Annotated[
    str | None, Option("--at", metavar="REV", help="Read this commit, not the work tree.")
]
Commit = Annotated[
    bool, Option("--commit", help="Commit what is written, and the files it rests on.")
]
GoalName = Annotated[
    str | None, Option("--goal", metavar="GOAL", help="Needed where several goals fit.")
]
RoundName = Annotated[str | None, Option("--round", metavar="ROUND", help="A round, such as r2.")]
Why = Annotated[str | None, Option("--why", metavar="TEXT", help="The reason, for the record.")]
KeepGoing = Annotated[
    bool, Option("--keep-going", help="Record items that the scorer fails on as gaps.")
]
Jobs = Annotated[
    int | None,
    Option("--jobs", min=1, metavar="N", help="Processes to score in. Default: one for each core."),
]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Do the work on this Dask cluster.")
]
DryRun = Annotated[
    bool, Option("--dry-run", help="Say what would be called, and why; call nothing.")
]
BudgetUsd = Annotated[
    float | None,
    Option("--budget", min=0, metavar="USD", help="Stop before the call that would spend more."),
]
Concurrency = Annotated[
    int | None,
    Option(
        "--concurrency",
        min=1,
        max=1000,
        metavar="N",
        help="Calls at once. Default: 4 to a server, 1 to code.",
    ),
]
Rate = Annotated[
    float | None, Option("--rate", min=0.0001, metavar="N", help="Start at most N calls a second.")
]
Timeout = Annotated[
    float | None,
    Option("--timeout", min=0.001, max=1e6, metavar="SECONDS", help="For each try. Default: 300."),
]
Retries = Annotated[
    int | None,
    Option(
        "--retries",
        min=0,
        max=100,
        metavar="N",
        help="Further tries of a call that may yet succeed. Default: 3.",
    ),
]
