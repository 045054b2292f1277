# Written by `acegit ci init`. After a merge, and once a week, folds duplicates, removes harmful
# bullets, holds the budget and refreshes the exports. Run by hand, it can also reject a closed
# pull request's lessons. If the variable ACEGIT_SHRINK is true, the weekly run also shrinks.
name: acegit refine

on:
  push:
    paths: ["playbooks/**"]
  schedule:
    - cron: "43 2 * * 1"
  workflow_dispatch:
    inputs:
      reject:
        description: A pull request, closed without merging, whose lessons must not return
        type: string
        required: false

permissions: {}

concurrency:
  # A rejection has a group of its own, because a later run cancels one that is waiting.
  group: acegit-refine-${{ github.ref }}-${{ inputs.reject }}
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
  refine:
    name: Refine
    if: >-
      github.event_name == 'workflow_dispatch' || !github.event.repository.fork &&
      (github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch)
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # Holds the signing key, if you keep it apart from the repository's other secrets.
    environment:
      name: acegit
      deployment: false
    permissions:
      contents: write # To push the result.
      pull-requests: write # To propose it, where the branch is protected.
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
        run: |
          case "${ACEGIT_SOURCE:?set this repository variable to where acegit comes from}" in
            *://*) pip install "acegit @ $ACEGIT_SOURCE" ;;
            *) pip install "$(realpath "$ACEGIT_SOURCE")" ;;
          esac
      - name: Sign commits, if there is a key
        env:
          SIGNING_KEY: ${{ secrets.ACEGIT_SIGNING_KEY }}
        run: |
          [[ $SIGNING_KEY ]] || exit 0
          (umask 077 && printf '%s\n' "$SIGNING_KEY" >"$RUNNER_TEMP/signing-key")
          git config gpg.format ssh
          git config user.signingKey "$RUNNER_TEMP/signing-key"
          git config commit.gpgSign true
      - name: Refine
        env:
          # A push with the job's own token starts no workflow, such as your deployment.
          GITHUB_TOKEN: ${{ secrets.ACEGIT_GITHUB_TOKEN || github.token }}
          TARGET: ${{ github.ref_name }}
          REJECT: ${{ inputs.reject }}
        run: |
          shopt -s nullglob
          tidy() {
            if [[ $REJECT ]]; then acegit ci reject "$REJECT"; fi
            for settings in playbooks/*/playbook.yaml; do
              acegit refine --playbook "$(basename "${settings%/*}")" "$@"
            done
          }

          # A cut to the budget that the votes do not decide is left on a branch, and so are the
          # lessons that several scopes have.
          cut_waits() { [[ $(git for-each-ref refs/heads/ace/\*/{budget-,promote}\*) ]]; }

          # If another merge gets in first, start again from it: a refine is never rebased.
          for _ in 1 2 3; do
            git fetch --quiet --no-tags origin "refs/heads/$TARGET"
            tip=$(git rev-parse FETCH_HEAD)
            git switch --quiet --force-create "$TARGET" "$tip"
            tidy
            if [[ $(git rev-parse HEAD) == "$tip" ]] ||
              git push --quiet origin "HEAD:refs/heads/$TARGET"; then
              cut_waits || exit 0
              tip=$(git rev-parse HEAD)
              REJECT=
              break
            fi
          done

          echo "$TARGET takes no direct push, or a cut needs a review; proposing the change"
          git switch --quiet --detach "$tip"
          branch=$(acegit ci branch refine)
          git show-ref --quiet --verify "refs/heads/$branch" || git branch "$branch"
          git switch --quiet "$branch"
          tidy --no-review
          acegit propose "$branch" --base "$TARGET" --no-contradictions >>"$GITHUB_STEP_SUMMARY"
      - name: Bring the exports in open pull requests up to date
        env:
          GITHUB_TOKEN: ${{ secrets.ACEGIT_GITHUB_TOKEN || github.token }}
        run: acegit ci exports

  shrink:
    name: Shrink and propose
    needs: refine
    # It pays for model calls, so it runs only if the repository variable asks for it.
    if: github.event_name == 'schedule' && vars.ACEGIT_SHRINK == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 300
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
      - name: Sign commits, if there is a key
        env:
          SIGNING_KEY: ${{ secrets.ACEGIT_SIGNING_KEY }}
        run: |
          [[ $SIGNING_KEY ]] || exit 0
          (umask 077 && printf '%s\n' "$SIGNING_KEY" >"$RUNNER_TEMP/signing-key")
          git config gpg.format ssh
          git config user.signingKey "$RUNNER_TEMP/signing-key"
          git config commit.gpgSign true
      - name: Install what your agent and judge need
        run: |
          shopt -s nullglob
          for needs in playbooks/*/requirements.txt; do pip install -r "$needs"; done
          # Lets the agent and the judge of playbook.yaml run. This checkout holds reviewed code.
          git config acegit.trustCode true
      - name: Shrink and propose
        env:
          GITHUB_TOKEN: ${{ secrets.ACEGIT_GITHUB_TOKEN || github.token }}
          TARGET: ${{ github.ref_name }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          OPENAI_BASE_URL: ${{ vars.OPENAI_BASE_URL }}
          OPENAI_MODEL: ${{ vars.OPENAI_MODEL }}
          # Add the other secrets that your agent needs here.
        run: |
          shopt -s nullglob
          # An empty address would break the client of your own agent or judge.
          for name in OPENAI_API_KEY OPENAI_BASE_URL OPENAI_MODEL; do
            [[ ${!name} ]] || unset "$name"
          done
          # The refine job may have pushed.
          git fetch --quiet --no-tags origin "refs/heads/$TARGET"
          git switch --quiet --detach FETCH_HEAD
          failed=0
          for settings in playbooks/*/playbook.yaml; do
            folder=${settings%/*}
            name=${folder##*/}
            train=("$folder"/data/train.*)
            data=("$folder"/data/{validation,test}.*)
            ((${#train[@]})) || continue
            options=(--playbook "$name")
            if [[ -f $folder/judge.py ]] && ! grep -qs '^judge:' "$folder/playbook.yaml"; then
              options+=(--judge-command "python ${folder@Q}/judge.py")
            fi
            branch=$(acegit ci branch shrink --playbook "$name")
            git show-ref --quiet --verify "refs/heads/$branch" && continue # One awaits review.
            acegit shrink "${train[0]}" --branch "$branch" "${options[@]}" || failed=1
            git show-ref --quiet --verify "refs/heads/$branch" || continue # Nothing is retired.
            if ((${#data[@]})); then options+=(--data "${data[0]}"); fi
            acegit propose "$branch" --base "$TARGET" "${options[@]}" >>"$GITHUB_STEP_SUMMARY" ||
              failed=1
          done
          exit "$failed"
