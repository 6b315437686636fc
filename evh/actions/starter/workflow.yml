name: evh

on: pull_request

permissions:
  contents: read

jobs:
  results:
    runs-on: ubuntu-latest
    defaults:
      run:
        working-directory: "PROJECT"
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # evh compares from the merge base.
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      # These steps only read records: they run none of the project's code and need no key.
      - name: Install evh
        id: install
        env:
          EVH_REQUIREMENT: ${{ vars.EVH_REQUIREMENT }}
        run: pip install "${EVH_REQUIREMENT:?set this repository variable to the Git URL of evh, as git+https://...}"
      - name: Validate the store
        run: evh validate --base "$BASE"
      - name: Show what changed
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: evh diff "$BASE" --format markdown >> "$GITHUB_STEP_SUMMARY"
      - name: Gate
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        shell: bash # With pipefail, so that tee does not hide the exit code.
        run: evh gate --base "$BASE" --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
