"""GitHub, Gitea and Forgejo: which one a remote is, its token, and its pull requests."""
