"""Prints the figures of docs/performance.md. Usage: main.py [SECTION]...

A section is a function that takes an empty folder and yields `table.Row`s.
"""

import os
import platform
import sys
import tempfile
import time
from pathlib import Path

import explorer
import importing
import rescoring
import running
import table
import views
import year

SECTIONS = {
    each.__name__: each
    for each in (
        rescoring.against_inspect,
        rescoring.large,
        rescoring.heavy,
        rescoring.million,
        views.arms,
        views.suite,
        views.bootstrap,
        importing.long_table,
        views.history,
        year.year,
        running.calls,
        explorer.pages,
    )
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(SECTIONS):
        sys.exit(f"The sections are: {', '.join(SECTIONS)}")
    began = time.perf_counter()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print(table.HEADER)
    for name in sys.argv[1:] or SECTIONS:
        with tempfile.TemporaryDirectory() as scratch:
            for row in SECTIONS[name](Path(scratch)):
                print(row, flush=True)
    print(f"\nThat took {(time.perf_counter() - began) / 60:.1f} minutes.")
