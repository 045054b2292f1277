"""Which model plays each role, and at which address."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from acegit.errors import ModelError, Refusal
from acegit.models.base import Model, Reply, Request, Usage
from acegit.models.embedded.model import LocalModel
from acegit.models.endpoint import Endpoint, choose_endpoint, require_address
from acegit.models.openai_server import ServerModel
from acegit.models.options import ModelOptions
from acegit.models.reply_cache import ReplyCache
from acegit.models.spend_limit import SpendLimit
from acegit.options import spell
from acegit.playbook.model_settings import ROLES, ModelSettings
from acegit.playbook.settings import Settings
from acegit.text import one_line


class Models:
    """One model for each role, and what they have cost together."""

    def __init__(
        self,
        by_role: dict[str, Model],
        *,
        hosted: bool = False,
        small: Sequence[str] | None = None,
        settings: Mapping[str, ModelSettings] | None = None,
    ) -> None:
        self.hosted = hosted
        """Whether all are behind HTTPS, as a provider's are, and a local server is not."""
        self.addresses = {r: m.base_url for r, m in by_role.items() if isinstance(m, ServerModel)}
        """The server of each role that has one."""
        self.usage = Usage()
        self.limit = SpendLimit()
        self.cache: ReplyCache | None = None
        self._lock = threading.Lock()
        self._by_role = {}
        for role, model in by_role.items():
            is_small = model.small if small is None else role in small
            own_settings = (settings or {}).get(role, ModelSettings())
            self._by_role[role] = _RoleModel(model, self, is_small, own_settings)

    @classmethod
    def choose(
        cls, choice: ModelOptions, settings: Settings, git_config: Callable[[str], str | None]
    ) -> "Models":
        """Choose by the flags, then playbook.yaml, then the environment; or the embedded model.

        Nothing is loaded or contacted until the first call.
        """
        made: dict[tuple[str, Endpoint | None], Model] = {}
        by_role = {}
        for role in ROLES:
            layers = choice.layers(role, settings)
            own_flags, general_flags, *_ = layers
            has_server = bool(own_flags.base_url or general_flags.base_url)
            name = _name_for(role, choice, settings, has_server)
            endpoint = choose_endpoint(layers, git_config("acegit.trustedUrl") or "")
            if _is_local(name) or not (name or endpoint):
                name = f"local:{name.partition(':')[2]}"
                endpoint = None
            if (name, endpoint) not in made:
                made[name, endpoint] = _model(name, endpoint, choice.timeout)
            by_role[role] = made[name, endpoint]
        small = settings.small
        if choice.small is not None:
            small = ROLES if choice.small else ()
        return cls(
            by_role,
            hosted=all(end and end.url.lower().startswith("https://") for _, end in made),
            small=small,
            settings={role: choice.settings_for(role, settings) for role in ROLES},
        )

    def title(self, role: str) -> str:
        """Return the name of a role's model, with the parameters and window that were stated."""
        return self._by_role[role].title

    def of(self, role: str) -> Model:
        return self._by_role[role]

    def count(self, usage: Usage) -> None:
        """Add a finished call, or an agent's calls, to the totals and the limit."""
        self.limit.end_call(usage)
        with self._lock:
            self.usage += usage


class _RoleModel:
    """A model with one role's settings, behind the run's limit, reply cache and totals."""

    def __init__(self, model: Model, models: Models, small: bool, settings: ModelSettings) -> None:
        self._model = model
        self._models = models
        self._settings = settings
        self.small = small
        self.embedded = model.embedded

    @property
    def window(self) -> int | None:
        # Asked each time, because a model learns its window when the server refuses a prompt.
        known = (self._model.window, self._settings.context_window)
        return min(filter(None, known), default=None)

    @property
    def title(self) -> str:
        stated = self._settings._replace(base_url=None, api_key_env=None).stated()
        return " ".join([self.name, *(f"{key}={value}" for key, value in stated.items())])

    @property
    def name(self) -> str:
        return self._model.name

    def complete(self, request: Request) -> Reply:
        self._models.limit.start_call()
        request = replace(request, parameters=self._settings.parameters)
        if self._models.cache:
            reply = self._models.cache.complete(self._model, request)
        else:
            reply = self._model.complete(request)
        self._models.count(reply.usage)
        if reply.refusal:
            raise Refusal(reply.refusal)
        return reply


def _model(name: str, endpoint: Endpoint | None, timeout: float) -> Model:
    if _is_local(name):
        return LocalModel(name.partition(":")[2])
    if endpoint is None:
        raise ModelError(
            f"there is no server for the model {one_line(name, 60)}: set OPENAI_API_KEY, "
            f"or pass {spell('base_url')}, or {spell('model', 'local')} for the embedded model"
        )
    require_address(endpoint.url)
    return ServerModel(name, endpoint, None, timeout)


def _name_for(role: str, choice: ModelOptions, settings: Settings, has_server: bool) -> str:
    flagged: str | None = getattr(choice, role) or choice.model
    if flagged:
        return flagged
    written = settings.models.get(role) or settings.models.get("default") or ""
    if has_server and _is_local(written):
        written = ""
    return written or os.environ.get("OPENAI_MODEL", "").strip()


def _is_local(name: str) -> bool:
    return name.partition(":")[0] == "local"
