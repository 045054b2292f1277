"""ACE's Generator, Reflector and Curator. They call models, and know nothing of git."""
