"""Frozen values that every other layer passes around. They touch nothing."""
