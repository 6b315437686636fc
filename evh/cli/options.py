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
