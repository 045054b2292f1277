"""Calls to the scripted server through the real model client."""

from acegit.models.base import Message, Request
from acegit.models.choose import Models
from acegit.models.options import ModelOptions
from acegit.playbook.settings import Settings
from tests.support.scripted import Http

HELLO = Request("chat", (Message("user", "Say hello."),), {"type": "object"})


def choose(settings=None, config=None, **flags):
    return Models.choose(ModelOptions(**flags), settings or Settings(), (config or {}).get)


def call(request=HELLO, **flags):
    return choose(**{"model": "m", **flags}).of("generator").complete(request)


def refusal(status, message, **more):
    return Http(status, {"error": {"message": message, **more}})
