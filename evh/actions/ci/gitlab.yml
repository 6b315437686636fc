# Written by `evh init --gitlab`. It only reads stored results: no project code runs, and no key is needed.
<% name %>:
  image: python:3.13
  needs: []
  inherit:
    default: [tags]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    # Where evh is installed from, such as "evh @ git+https://HOST/PATH/evh.git@COMMIT".
    EVH_REQUIREMENT: <% requirement %>
    EVH_PROJECT: <% folder %>
    GIT_DEPTH: "0"
  script:
    - |
      <% install | indent(6) %>
    - |
      if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
        git fetch --quiet --unshallow origin "$CI_COMMIT_SHA"
      fi
      # In a fork's pipeline, the target branch is in another project.
      BASE_REMOTE="${CI_REPOSITORY_URL%"$CI_PROJECT_PATH.git"}$CI_MERGE_REQUEST_PROJECT_PATH.git"
      # Merged results and merge trains say what they were made onto.
      BASE="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-}"
      if [ -z "$BASE" ]; then
        git fetch --quiet --no-recurse-submodules "$BASE_REMOTE" "refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
        BASE=$(git rev-parse --verify FETCH_HEAD)
      fi
      if <% may_use_lfs %>; then
        git lfs version || { apt-get update -qq && apt-get install -y -qq git-lfs; }
      fi
      # A plain pipeline has the branch alone. What counts is what the merge would give.
      GIT_LFS_SKIP_SMUDGE=1 git -c user.name=evh -c user.email=evh@example.invalid merge --quiet --no-edit "$BASE"
    - |
      OUT="$CI_PROJECT_DIR/evh-report"
      cd "./$EVH_PROJECT"

      <% check | indent(6) %>
      cat "$OUT/summary.md"
      exit "$verdict"
  artifacts:
    when: always
    expose_as: <% name %>
    paths: [evh-report/]
    reports:
      junit: evh-report/gate.xml
