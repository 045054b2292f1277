"""The command line: one file per command. They parse and print, and decide nothing."""
