"""`acegit serve`: playbooks and episodes over HTTP, for programs that have no clone."""
