"""Decisions, as functions of frozen values. No git, network or clock."""
