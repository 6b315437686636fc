# Without this, evh would go on to check a project in a folder further up.
[ -f evh.toml ] || grep -qs 'tool\.evh' pyproject.toml || { echo "This folder has no evh project."; exit 2; }

# Fetch submodules and Git LFS files, on both sides. evh says so if it lacks one that it needs.
git ls-files --stage -z | sed -zn 's/^160000[^\t]*\t//p' |
  xargs -0 -r -n 1 git submodule update --quiet --init --recursive -- || true
if <% may_use_lfs %>; then
  git lfs install --local --skip-repo || true
  git lfs fetch "$BASE_REMOTE" "$BASE" || true
  git lfs pull || true
  # shellcheck disable=SC2016
  BASE="$BASE" git submodule foreach --quiet 'git lfs install --local --skip-repo && git lfs pull &&
    git lfs fetch origin "$(git -C "$toplevel" rev-parse "$BASE:$sm_path")" || true'
fi

BASE=$(git rev-parse --short=12 "$BASE")
rm -rf "$OUT" && mkdir -p "$OUT"
verdict=0
{
  evh validate --base "$BASE" >&2 || { verdict=2; printf '**The store is not valid: see the log.**\n\n'; }
  evh gate --base "$BASE" --allow-first --format markdown --junit "$OUT/gate.xml" || verdict=$?
  echo
  evh diff "$BASE" --format markdown || printf '\n**The diff is not whole: see the log.**\n'
} > "$OUT/summary.md"
# The pages have no say in the verdict.
evh diff "$BASE" --format html > "$OUT/diff.html" || true
evh report --out "$OUT/pages" || true
