"""The Generator, Reflector and Curator. They know models and values, never git."""
