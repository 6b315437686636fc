# Sourced by the other scripts, from the repository's root. Needs only Python 3.11 or later.

# use_environment FOLDER REQUIREMENT: make the virtual environment if it is absent or outdated.
use_environment() {
  local folder=$1 requirement=$2 python
  local stamp="$PWD $requirement $(cksum < pyproject.toml)"
  if [ "$(cat "$folder/stamp" 2>/dev/null)" != "$stamp" ]; then
    for python in python3 python3.11 python3.12 python3.13 python3.14 python ""; do
      "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    [ -n "$python" ] || { echo "evh needs Python 3.11 or later on the PATH" >&2; exit 2; }
    echo "Setting up $folder ..." >&2
    "$python" -m venv --clear "$folder"
    "$folder/bin/python" -m pip install --quiet --disable-pip-version-check -e "$requirement"
    echo "$stamp" > "$folder/stamp"
  fi
  export PATH="$PWD/$folder/bin:$PATH"
  # As pip does for a wheel. Under PYTHONDONTWRITEBYTECODE each command would compile evh anew.
  python -m compileall -q evh
}
