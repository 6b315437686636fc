# Written by `evh init --github`. It only reads stored results: no project code runs, and no key is needed.
name: <% name %>

on:
  pull_request:
  merge_group:

permissions:
  contents: read
  pull-requests: write # For the comment. A fork's pull request gets read access whatever this says.

env:
  # Where evh is installed from, such as "evh @ git+https://HOST/PATH/evh.git@COMMIT".
  EVH_REQUIREMENT: <% requirement %>

jobs:
  results<% suffix %>:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash
        working-directory: <% folder %>
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install evh
        run: |
          <% install | indent(10) %>
      - name: Check the results
        env:
          QUEUE_BASE: ${{ github.event.merge_group.base_sha }}
          OUT: ${{ runner.temp }}/evh
        run: |
          # Nothing that the branch's files say may be taken for a workflow command.
          resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
          echo "::stop-commands::$resume"
          trap 'echo "::$resume::"' EXIT

          # The first parent is what this merge was made onto. The event's own base may be older.
          BASE=$(git rev-parse --verify "${QUEUE_BASE:-$GITHUB_SHA^1}")
          BASE_REMOTE=origin

          <% check | indent(10) %>
          tee --append "$GITHUB_STEP_SUMMARY" < "$OUT/summary.md"
          exit "$verdict"
      - name: Keep the pages
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: <% name %>
          path: ${{ runner.temp }}/evh
          if-no-files-found: ignore
      - name: Comment
        if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
        continue-on-error: true # A bot's token may not write either.
        working-directory: ${{ runner.temp }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          MARK: "<!-- <% name %> -->"
        run: |
          {
            echo "$MARK"
            echo "[Whole summary and pages]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID)"
            echo
            # An earlier push's verdict must not be left to speak for this one.
            awk '(size += length($0) + 1) < 65000' evh/summary.md || echo "**The check could not run.**"
          } > comment.md
          issues="$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues"
          own='.[] | select(.user.type == "Bot" and (.body | startswith(env.MARK))) | .id'
          earlier=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$own" | tail -n 1)
          if [ -n "$earlier" ]; then
            gh api --silent --method PATCH "$issues/comments/$earlier" --field body=@comment.md
          else
            gh api --silent "$issues/$NUMBER/comments" --field body=@comment.md
          fi
