# Written by `acegit ci init`. Every night, learns from the new samples in
# playbooks/NAME/data/train.* and proposes what it learned, in one pull request per playbook.
name: acegit learn

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: acegit-learn
  cancel-in-progress: false

defaults:
  run:
    shell: bash

env:
  # Anything that pip installs: a git+https URL with a tag or a commit, or a folder here.
  ACEGIT_SOURCE: ${{ vars.ACEGIT_SOURCE || '.' }}
  # Git asks for the token when it needs it, and gets it only in the steps that are given it.
  GIT_CONFIG_COUNT: "1"
  GIT_CONFIG_KEY_0: credential.${{ github.server_url }}.helper
  GIT_CONFIG_VALUE_0: '!f() { echo username=x-access-token; echo "password=$GITHUB_TOKEN"; }; f'
  GIT_AUTHOR_NAME: acegit
  GIT_AUTHOR_EMAIL: ${{ vars.ACEGIT_COMMIT_EMAIL || 'acegit@noreply.invalid' }}
  GIT_COMMITTER_NAME: acegit
  GIT_COMMITTER_EMAIL: ${{ vars.ACEGIT_COMMIT_EMAIL || 'acegit@noreply.invalid' }}

jobs:
  learn:
    name: Learn and propose
    # Somebody's fork should not start spending their minutes.
    if: github.event_name == 'workflow_dispatch' || !github.event.repository.fork
    runs-on: ubuntu-latest
    timeout-minutes: 355
    # Holds the model's key, if you keep it apart from the repository's other secrets.
    environment:
      name: acegit
      deployment: false
    permissions:
      contents: write # To push the branch.
      pull-requests: write # To open its pull request.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - name: Install acegit
        env:
          # For a private source: a token that may read it.
          SOURCE_TOKEN: ${{ secrets.ACEGIT_SOURCE_TOKEN }}
          GIT_CONFIG_KEY_0: credential.helper
          GIT_CONFIG_VALUE_0: '!f() { echo username=x-access-token; echo "password=$SOURCE_TOKEN"; }; f'
          # Without a model server, the embedded model runs.
          EXTRAS: ${{ secrets.OPENAI_API_KEY == '' && vars.OPENAI_BASE_URL == '' && '[local]' || '' }}
        run: |
          case "${ACEGIT_SOURCE:?set this repository variable to where acegit comes from}" in
            *://*) pip install "acegit$EXTRAS @ $ACEGIT_SOURCE" ;;
            *) pip install "$(realpath "$ACEGIT_SOURCE")$EXTRAS" ;;
          esac
      - name: Install what your agent and judge need
        run: |
          shopt -s nullglob
          for needs in playbooks/*/requirements.txt; do pip install -r "$needs"; done
          # Lets the agent and the judge of playbook.yaml run. This checkout holds reviewed code.
          git config acegit.trustCode true
      - name: Sign commits, if there is a key
        env:
          SIGNING_KEY: ${{ secrets.ACEGIT_SIGNING_KEY }}
        run: |
          [[ $SIGNING_KEY ]] || exit 0
          (umask 077 && printf '%s\n' "$SIGNING_KEY" >"$RUNNER_TEMP/signing-key")
          git config gpg.format ssh
          git config user.signingKey "$RUNNER_TEMP/signing-key"
          git config commit.gpgSign true
      # If the day's data lives elsewhere, add a step here that writes it to that file.
      - name: Learn and propose
        env:
          GITHUB_TOKEN: ${{ secrets.ACEGIT_GITHUB_TOKEN || github.token }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          OPENAI_BASE_URL: ${{ vars.OPENAI_BASE_URL }}
          OPENAI_MODEL: ${{ vars.OPENAI_MODEL }}
          TOLERANCE: ${{ vars.ACEGIT_TOLERANCE || '0' }}
          # Learning stops after this long, so that the job still has time to propose.
          LEARN_SECONDS: ${{ vars.ACEGIT_LEARN_SECONDS || '14400' }}
          # Add the other secrets that your agent needs here.
        run: |
          shopt -s nullglob
          # An empty address would break the client of your own agent or judge.
          for name in OPENAI_API_KEY OPENAI_BASE_URL OPENAI_MODEL; do
            [[ ${!name} ]] || unset "$name"
          done
          folders=()
          for settings in playbooks/*/playbook.yaml; do
            train=("${settings%/*}"/data/train.*)
            if ((${#train[@]})); then folders+=("${settings%/*}"); fi
          done
          failed=0
          waiting=${#folders[@]}
          for folder in "${folders[@]}"; do
            name=${folder##*/}
            train=("$folder"/data/train.*)
            data=("$folder"/data/{validation,test}.*)
            options=(--playbook "$name")
            if [[ -f $folder/judge.py ]] && ! grep -qs '^judge:' "$folder/playbook.yaml"; then
              options+=(--judge-command "python ${folder@Q}/judge.py")
            fi
            # This also completes a shallow history, without which a reverted lesson would return.
            branch=$(acegit ci branch learn --playbook "$name")
            # Each playbook gets an equal share of the time that is left. 0 would mean no limit.
            share=$(((LEARN_SECONDS - SECONDS) / waiting--))
            status=0
            timeout --foreground --signal=INT --kill-after=120 "$((share > 1 ? share : 1))" \
              acegit learn "${train[0]}" --branch "$branch" "${options[@]}" || status=$?
            # What a stopped run did learn is proposed too, and the next run goes on from there.
            case $status in
              0) ;;
              124) echo "::notice::$name ran out of time; the next run goes on from here" ;;
              *) failed=1 ;;
            esac
            git show-ref --quiet --verify "refs/heads/$branch" || continue # No new sample.
            options+=(--tolerance "$TOLERANCE" --train "${train[0]}")
            if ((${#data[@]})); then options+=(--data "${data[0]}"); fi
            acegit propose "$branch" "${options[@]}" >>"$GITHUB_STEP_SUMMARY" || failed=1
          done
          exit "$failed"
