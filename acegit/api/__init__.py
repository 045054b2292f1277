"""The Python API. It calls the same code as the command line."""
