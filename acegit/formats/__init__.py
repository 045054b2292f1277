"""Text to values and back: one module per kind of file. No git, network or clock."""
