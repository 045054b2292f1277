"""Whole pieces of work, each behind one command or API call."""
