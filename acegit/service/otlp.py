"""Read the body of an OTLP/HTTP export, in protobuf or JSON."""

import base64
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from acegit.errors import InputError
from acegit.serve.parts import LARGEST_BODY, EpisodeId
from acegit.serve.spans import StoredSpan

ATTRIBUTE = "acegit.episode"
PROTOBUF = "application/x-protobuf"
_SOURCE = "the body"
_IDS = ("traceId", "spanId", "parentSpanId")
_EPISODE_ID: TypeAdapter[str] = TypeAdapter(EpisodeId)


class _Attribute(BaseModel):
    key: str
    value: dict[str, Any] = {}


class _Span(BaseModel):
    model_config = ConfigDict(extra="allow")

    traceId: str = Field(pattern="^[0-9a-fA-F]{32}$")
    spanId: str = Field(pattern="^[0-9a-fA-F]{16}$")
    parentSpanId: str = Field("", pattern="^([0-9a-fA-F]{16})?$")
    attributes: list[_Attribute] = []


class _ScopeSpans(BaseModel):
    spans: list[_Span] = []


class _ResourceSpans(BaseModel):
    scopeSpans: list[_ScopeSpans] = []


class _Export(BaseModel):
    model_config = ConfigDict(extra="forbid")

    resourceSpans: list[_ResourceSpans] = []


def read_export(body: bytes, *, is_protobuf: bool, is_gzip: bool) -> list[StoredSpan]:
    """Return the spans of an export. Raises InputError."""
    if is_gzip:
        body = _unpacked(body)
    try:
        if is_protobuf:
            export = _Export.model_validate(_from_protobuf(body))
        else:
            export = _Export.model_validate(json.loads(body))
        return [_stored(span) for span in _spans(export)]
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "resourceSpans"
        raise InputError(_SOURCE, None, f"`{field}`: {first['msg']}") from None
    except (DecodeError, ValueError, RecursionError):
        form = "protobuf" if is_protobuf else "JSON"
        raise InputError(_SOURCE, None, f"it is not an OTLP export in {form}") from None


def _unpacked(body: bytes) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(body)).read(LARGEST_BODY + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError(_SOURCE, None, "it is not gzip, as `Content-Encoding` says") from None
    if len(unpacked) > LARGEST_BODY:
        raise InputError(_SOURCE, None, f"unpacked, it has more than {LARGEST_BODY:,} bytes")
    return unpacked


def _from_protobuf(body: bytes) -> dict[str, Any]:
    """Return the export as OTLP JSON, which has hex ids where protobuf's JSON has base64."""
    export = MessageToDict(ExportTraceServiceRequest.FromString(body))
    for resource in export.get("resourceSpans", []):
        for scope in resource.get("scopeSpans", []):
            for span in scope.get("spans", []):
                for key in span.keys() & _IDS:
                    span[key] = base64.b64decode(span[key]).hex()
    return export


def _spans(export: _Export) -> Iterator[_Span]:
    for resource in export.resourceSpans:
        for scope in resource.scopeSpans:
            yield from scope.spans


def _stored(span: _Span) -> StoredSpan:
    ids = span.traceId.lower(), span.spanId.lower(), span.parentSpanId.lower()
    return StoredSpan(*ids, _episode_of(span), json.dumps(span.model_dump()))


def _episode_of(span: _Span) -> str | None:
    for attribute in span.attributes:
        if attribute.key == ATTRIBUTE:
            given = attribute.value.get("stringValue", attribute.value.get("intValue"))
            try:
                return _EPISODE_ID.validate_python(given)
            except ValidationError:
                cause = f"the `{ATTRIBUTE}` of span {span.spanId} is not an episode's id"
                raise InputError(_SOURCE, None, cause) from None
    return None
