"""The address that a role calls, and the key that may go there."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from acegit.errors import ModelError
from acegit.options import spell
from acegit.playbook.model_settings import ModelSettings
from acegit.text import one_line

OPENAI_URL = "https://api.openai.com/v1"
_USUAL_VARIABLE = "OPENAI_API_KEY"
_HEADER = re.compile(r"([\w-]+) *:([ -~]*)", re.ASCII)


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: str | None = field(default=None, repr=False)
    variable: str | None = _USUAL_VARIABLE
    """The environment variable that holds the key, if the address has one."""
    trusted: bool = True
    """Whether the user vouched for the address. If not, it gets nothing from the environment."""
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """Custom headers for an address that does not get the OpenAI account's."""

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def gets_account(self) -> bool:
        """Whether it gets the OpenAI organisation, project and headers of the environment."""
        return self.trusted and self.variable == _USUAL_VARIABLE

    def require_key(self) -> None:
        """Raise ModelError if the key cannot be sent, or the variable that was named is empty."""
        if self.key and not (self.key.isascii() and self.key.isprintable()):
            raise ModelError(f"{self.variable} holds a character that no key has; paste it again")
        if self.trusted and not self.key and self.variable not in (None, _USUAL_VARIABLE):
            raise ModelError(f"{self.variable} is not set; it should hold the key for {self.host}")

    def key_hint(self) -> str:
        """Say what to do when the server refuses the key."""
        if self.key:
            return f"Check {self.variable}."
        if not self.trusted:
            return (
                "No key was sent, because only playbook.yaml names this address. If you trust it, "
                f"give it as {spell('base_url')}, or add it to `git config acegit.trustedUrl`."
            )
        if self.variable:
            return (
                f"No key was sent. Set {self.variable}, or name a variable with "
                f"{spell('api_key_env')}."
            )
        return f"No key was sent. Name this address's key variable with {spell('api_key_env')}."


def choose_endpoint(layers: list[ModelSettings], trusted_urls: str) -> Endpoint | None:
    """Return a role's endpoint from `ModelOptions.layers`, or None if no server is set."""
    own_flag, flag, own_written, written = layers
    from_environment = os.environ.get("OPENAI_BASE_URL", "").strip()
    fallback = from_environment or OPENAI_URL
    general = flag.base_url or written.base_url or fallback
    named = next((layer.base_url for layer in layers if layer.base_url), from_environment)
    url = named or OPENAI_URL
    # A variable goes with the address that it was named for: one provider's key is no use to
    # another, and should not be shown to it.
    variables = (
        (own_flag.api_key_env, url),
        (flag.api_key_env, general),
        (own_written.api_key_env, own_written.base_url or general),
        (written.api_key_env, written.base_url or general),
        (_USUAL_VARIABLE, general),
        (_USUAL_VARIABLE, fallback),
    )
    variable = next((name for name, its_url in variables if name and _same(its_url, url)), None)
    # Anyone who can open a pull request can write playbook.yaml.
    vouched = (own_flag.base_url, flag.base_url, fallback, *trusted_urls.split())
    trusted = any(address and _same(address, url) for address in vouched)
    key = os.environ.get(variable, "").strip() if variable and trusted else ""
    if not (named or key) and variable == _USUAL_VARIABLE:
        return None
    headers: tuple[tuple[str, str], ...] = ()
    if trusted and variable and variable != _USUAL_VARIABLE:
        # Headers may hold secrets, so they too go only to the address that they were set for.
        source = variable.removesuffix("_API_KEY") + "_CUSTOM_HEADERS"
        is_main = _same(url, general) and _same(url, from_environment or url)
        if is_main and source not in os.environ:
            source = "OPENAI_CUSTOM_HEADERS"
        headers = _custom_headers(source)
    return Endpoint(url, key or None, variable, trusted, headers)


def _custom_headers(variable: str) -> tuple[tuple[str, str], ...]:
    """Read lines of `Name: value` from the environment, as the providers' clients do."""
    headers = []
    for number, line in enumerate(os.environ.get(variable, "").splitlines(), 1):
        found = _HEADER.fullmatch(line.strip())
        if found:
            headers.append((found[1].lower(), found[2].strip()))
        elif line.strip():
            raise ModelError(f"line {number} of {variable} is not of the form `Name: value`")
    return tuple(headers)


def require_address(address: str) -> None:
    try:
        parts = urlsplit(address)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not address.isprintable():
        raise ModelError(
            f"{one_line(address, 80)} is not a server's address; "
            "one looks like http://localhost:11434/v1"
        )


def _same(first: str, second: str) -> bool:
    return first.rstrip("/") == second.rstrip("/")
