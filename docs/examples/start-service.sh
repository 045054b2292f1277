#!/bin/sh
# Clone ACEGIT_REPOSITORY into the current folder, unless it is there, and serve it.
set -eu

# Git asks this for the forge's token each time, so the token is never written to disk.
helper='!f() { echo username=acegit; echo "password=${GITEA_TOKEN:-$GITHUB_TOKEN}"; }; f'
if [ ! -d repository.git ]; then
    git clone --quiet --bare --config credential.helper="$helper" "$ACEGIT_REPOSITORY" repository.git
fi
exec acegit -C repository.git serve "$@"
