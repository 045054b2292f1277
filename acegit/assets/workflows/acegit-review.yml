# Written by `acegit ci init`. Reviews each playbook that a pull request changes, in one comment
# that is kept current, and scores it on playbooks/NAME/data/validation.* or test.*, if it has one.
name: acegit review

on:
  # No path filter: a required check that never starts would block every other pull request.
  pull_request:

permissions: {}

concurrency:
  group: acegit-review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  # Anything that pip installs: a git+https URL with a tag or a commit, or a folder here.
  ACEGIT_SOURCE: ${{ vars.ACEGIT_SOURCE || '<source>' }}
  # Git asks for the token when it needs it, and gets it only in the steps that are given it.
  GIT_CONFIG_COUNT: "1"
  GIT_CONFIG_KEY_0: credential.${{ github.server_url }}.helper
  GIT_CONFIG_VALUE_0: '!f() { echo username=x-access-token; echo "password=$GITHUB_TOKEN"; }; f'
  # A fork gets no secret and may not comment: its review is unscored, in the job's summary.
  FORK: ${{ github.event.pull_request.head.repo.full_name != github.repository }}

jobs:
  review:
    name: Review
    runs-on: ubuntu-latest
    timeout-minutes: 120
    # Holds the model's key, if you keep it apart from the repository's other secrets.
    environment:
      name: acegit
      deployment: false
    permissions:
      contents: read
      pull-requests: write # To keep the comment.
    steps:
      # The base's current tip: the data, the scorer and all that runs come from there.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.base.ref }}
          fetch-depth: 0
          persist-credentials: false
      - name: Look for changes to playbooks
        id: changes
        env:
          GITHUB_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          git fetch --quiet --no-tags origin "+refs/pull/$NUMBER/head:refs/acegit/proposed"
          git diff --quiet HEAD...refs/acegit/proposed -- playbooks ||
            echo playbooks=changed >>"$GITHUB_OUTPUT"
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        if: steps.changes.outputs.playbooks
        with:
          python-version: "3.12"
      - name: Install acegit
        if: steps.changes.outputs.playbooks
        env:
          # For a private source: a token that may read it.
          SOURCE_TOKEN: ${{ secrets.ACEGIT_SOURCE_TOKEN }}
          GIT_CONFIG_KEY_0: credential.helper
          GIT_CONFIG_VALUE_0: '!f() { echo username=x-access-token; echo "password=$SOURCE_TOKEN"; }; f'
          # Without a model server, the embedded model runs.
          EXTRAS: ${{ env.FORK == 'false' && secrets.OPENAI_API_KEY == '' && vars.OPENAI_BASE_URL == '' && '[local]' || '' }}
        run: |
          case "${ACEGIT_SOURCE:?set this repository variable to where acegit comes from}" in
            *://*) pip install "acegit$EXTRAS @ $ACEGIT_SOURCE" ;;
            *) pip install "$(realpath "$ACEGIT_SOURCE")$EXTRAS" ;;
          esac
      - name: Install what your agent and judge need
        if: steps.changes.outputs.playbooks && env.FORK == 'false'
        run: |
          shopt -s nullglob
          for needs in playbooks/*/requirements.txt; do pip install -r "$needs"; done
          # Lets the agent and the judge of playbook.yaml run. This checkout holds reviewed code.
          git config acegit.trustCode true
      - name: Review
        if: steps.changes.outputs.playbooks
        env:
          GITHUB_TOKEN: ${{ github.token }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          OPENAI_BASE_URL: ${{ vars.OPENAI_BASE_URL }}
          OPENAI_MODEL: ${{ vars.OPENAI_MODEL }}
          NUMBER: ${{ github.event.pull_request.number }}
          TOLERANCE: ${{ vars.ACEGIT_TOLERANCE || '0' }}
          # Add the other secrets that your agent needs here.
        run: |
          shopt -s nullglob
          # An empty address would break the client of your own agent or judge.
          for name in OPENAI_API_KEY OPENAI_BASE_URL OPENAI_MODEL; do
            [[ ${!name} ]] || unset "$name"
          done
          failed=0
          # With the playbooks that extend a changed one: each is scored on its own data.
          affected=$(acegit ci playbooks HEAD refs/acegit/proposed)
          while read -r name; do
            folder=playbooks/$name
            [[ -f $folder/playbook.yaml ]] ||
              git cat-file -e "refs/acegit/proposed:$folder/playbook.yaml" 2>/dev/null || continue
            train=("$folder"/data/train.*)
            data=("$folder"/data/{validation,test}.*)
            options=(--playbook "$name" --alone --tolerance "$TOLERANCE")
            if [[ -f $folder/judge.py ]] && ! grep -qs '^judge:' "$folder/playbook.yaml"; then
              options+=(--judge-command "python ${folder@Q}/judge.py")
            fi
            if ((${#train[@]})); then options+=(--train "${train[0]}"); fi
            if [[ $FORK == false ]]; then
              options+=(--comment "$NUMBER")
              if ((${#data[@]})); then options+=(--data "${data[0]}"); fi
            else
              options+=(--no-contradictions)
            fi
            acegit review HEAD refs/acegit/proposed "${options[@]}" </dev/null \
              >>"$GITHUB_STEP_SUMMARY" || failed=1
          done <<<"$affected"
          acegit check --rev refs/acegit/proposed || failed=1
          exit "$failed"
