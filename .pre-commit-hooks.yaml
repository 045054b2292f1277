- id: acegit-check
  name: acegit check
  description: Check the playbooks as they are staged.
  language: python
  entry: acegit check --staged
  files: ^playbooks/
  pass_filenames: false
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"

- id: acegit-check-push
  name: acegit check (push)
  description: Check the playbooks in the commit that is pushed.
  language: python
  entry: sh -c 'acegit check --rev "${PRE_COMMIT_TO_REF:-${PRE_COMMIT_LOCAL_BRANCH:-HEAD}}"'
  files: ^playbooks/
  pass_filenames: false
  stages: [pre-push]
  minimum_pre_commit_version: "3.2.0"
