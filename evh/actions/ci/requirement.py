"""Where this very evh came from, as a requirement that pip can install on another machine."""

import json
from collections.abc import Sequence
from importlib import metadata
from urllib.parse import urlencode, urlsplit


def own_requirement(extras: Sequence[str]) -> str | None:
    try:
        origin = metadata.distribution("evh").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return None
    return requirement_from(origin, extras) if origin else None


def requirement_from(direct_url: str, extras: Sequence[str]) -> str | None:
    """None for a place on this machine. Never a bare name, which could be a stranger's."""
    origin = json.loads(direct_url)
    url = urlsplit(origin["url"])
    if url.scheme == "file" or not url.hostname:
        return None
    login, _, host = url.netloc.rpartition("@")
    # Any other login, and any query, may be a token.
    address = f"{url.scheme}://{'git@' * (login == 'git')}{host}{url.path}"
    options = {}
    if source := origin.get("vcs_info"):
        address = f"{source['vcs']}+{address}@{source['commit_id']}"
    elif sha256 := origin.get("archive_info", {}).get("hashes", {}).get("sha256"):
        options["sha256"] = sha256
    if folder := origin.get("subdirectory"):
        options["subdirectory"] = folder
    fragment = f"#{urlencode(options, safe='/')}" if options else ""
    return f"{package(extras)} @ {address}{fragment}"


def package(extras: Sequence[str]) -> str:
    return f"evh[{','.join(extras)}]" if extras else "evh"
