"""evh init"""

from pathlib import Path
from typing import Annotated

from typer import Option

from evh.actions import init as action
from evh.actions.ci.files import Host
from evh.cli import session
from evh.cli.options import AsJson, Commit
from evh.render.doc import Doc


def init(
    store: Annotated[
        str | None, Option(metavar="FOLDER", help="The store's folder. Default: data.")
    ] = None,
    github: Annotated[
        bool, Option("--github", help="Also write a workflow that checks pull requests.")
    ] = False,
    gitlab: Annotated[
        bool, Option("--gitlab", help="Also write a job that checks merge requests.")
    ] = False,
    commit: Commit = False,
    as_json: AsJson = False,
) -> None:
    """Make a project here, with a small starter goal. Nothing is overwritten."""
    asked: dict[Host, bool] = {"github": github, "gitlab": gitlab}
    hosts = [host for host, is_asked in asked.items() if is_asked]
    result = action.init(Path.cwd(), action.InitOptions(store=store, hosts=hosts, commit=commit))
    session.show(result, _draw, as_json)


def _draw(reply: action.InitResult) -> Doc:
    if not reply.written:
        return Doc().line("Everything is in place already.")
    doc = Doc().line("Wrote:").bullets(reply.written)
    if reply.kept:
        doc.line("Left as they were:").bullets(reply.kept)
    if any(path.endswith("/goals/starter.toml") for path in reply.written):
        doc.line("Next: evh run, then evh goals. To bring results you have: evh import FILE")
    return doc
