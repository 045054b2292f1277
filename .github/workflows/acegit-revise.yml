# Written by `acegit ci init`. When a person who may write here comments on a bullet in a pull
# request, has the Curator change the bullet as asked, pushes, and replies in the thread.
# When a person pushes to a pull request of acegit's, brings its exports up to date.
name: acegit revise

on:
  pull_request_review_comment:
    types: [created]
  pull_request:
    types: [synchronize]
    paths: ["playbooks/**"]

permissions: {}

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
  revise:
    name: Revise
    # A fork's pull request gets no secret, and its branch takes no push.
    if: >-
      github.event.pull_request.head.repo.full_name == github.repository &&
      github.event.pull_request.state == 'open' &&
      github.event.sender.type != 'Bot' &&
      !startsWith(github.event.comment.body, '<!-- acegit answers') &&
      (startsWith(github.event.comment.path, 'playbooks/') ||
      contains(github.event.pull_request.body, '<!-- acegit review -->'))
    # On the job, so that a comment which it skips does not cancel one that is waiting.
    concurrency:
      group: acegit-revise-${{ github.event.pull_request.number }}
      cancel-in-progress: false
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # Holds the model's key, if you keep it apart from the repository's other secrets.
    environment:
      name: acegit
      deployment: false
    permissions:
      contents: write # To push to the pull request's branch.
      pull-requests: write # To reply.
    steps:
      # The base's current tip: none of the pull request's code runs.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.base.ref }}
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
      - name: Revise
        env:
          GITHUB_TOKEN: ${{ secrets.ACEGIT_GITHUB_TOKEN || github.token }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          OPENAI_BASE_URL: ${{ vars.OPENAI_BASE_URL }}
          OPENAI_MODEL: ${{ vars.OPENAI_MODEL }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: acegit revise --pr "$NUMBER"
