"""The store, its history and the three roles."""
