# Sourced by the other scripts, from the repository's root. Needs only Python 3.11 or later.

# use_environment FOLDER REQUIREMENT: make the virtual environment if it is absent, and install
# into it again when the project's dependencies have changed.
use_environment() {
  local folder=$1 requirement=$2 python stamp
  for python in "$folder/bin/python" python3 python3.1{1,2,3,4} python ""; do
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
  done
  [ -n "$python" ] || { echo "evh needs Python 3.11 or later on the PATH" >&2; exit 2; }
  stamp="$PWD $requirement $("$python" -c '
import tomllib
project = tomllib.load(open("pyproject.toml", "rb"))["project"]
print([project[key] for key in ("dependencies", "optional-dependencies", "scripts")])' | cksum)"
  if [ "$(cat "$folder/stamp" 2>/dev/null)" != "$stamp" ]; then
    echo "Setting up $folder ..." >&2
    # A moved or half-made environment starts afresh.
    if [[ "$(cat "$folder/stamp" 2>/dev/null)" != "$PWD "* ]]; then
      python=$("$python" -c 'import os, sys; print(os.path.realpath(sys._base_executable))')
      "$python" -m venv --clear "$folder"
    fi
    "$folder/bin/python" -m pip install --quiet --disable-pip-version-check -e "$requirement"
    echo "$stamp" > "$folder/stamp"
  fi
  export PATH="$PWD/$folder/bin:$PATH"
  # As pip does for a wheel. Under PYTHONDONTWRITEBYTECODE each command would compile evh anew.
  python -m compileall -q evh
}
