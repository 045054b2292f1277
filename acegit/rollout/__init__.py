"""Experiments on real traffic: who gets what, and what the feedback proves. No git or network."""
