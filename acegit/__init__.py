"""A playbook that an LLM agent learns from its own experience, kept in git.

The names in `__init__.pyi` are the public API. Every module below this one is private.
"""

import lazy_loader

__version__ = "0.1.0"

# Each name is imported on first use, so that `acegit --help` pays for none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
