"""Make the OpenAPI description exact enough to generate the web app's types from."""

from dataclasses import make_dataclass
from types import ModuleType
from typing import Any

from fastapi import FastAPI

from stilltrue.results import answers
from stilltrue.server.event_streams import EventStreamResponse
from stilltrue.server.responses import ErrorBody

_REFERENCE = "#/components/schemas/"
# With `model`, FastAPI would give a failure the media type of its route, even of a stream.
ERROR_RESPONSE = {
    "description": "What went wrong, and how to mend it.",
    "content": {"application/json": {"schema": {"$ref": _REFERENCE + ErrorBody.__name__}}},
}


class PreciselyDescribedApi(FastAPI):
    """An API whose description also says what FastAPI cannot infer from the result dataclasses."""

    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema is None:
            _tighten_schemas(super().openapi()["components"]["schemas"])
        return super().openapi()


def trace_events(module: ModuleType) -> dict[str, type]:
    """Return the trace events that a module of `results` defines, by their `type`."""
    events = answers.TraceEvent.__subclasses__()
    return {_type_of(event): event for event in events if event.__module__ == module.__name__}


def stream_route(name: str, **events: type) -> dict[str, Any]:
    """Return the arguments that describe a route as a stream of these events, and of `error`."""
    model = make_dataclass(name, [*events.items(), ("error", ErrorBody)])
    description = "Server-sent events. Each property of the schema is an event's name, and describes that event's data."
    responses = {200: {"model": model, "description": description}}
    return {"response_class": EventStreamResponse, "status_code": 200, "responses": responses}


def _type_of(event: type) -> str:
    """Return the default of an event class's `type` field."""
    return str(vars(event)["type"])


def _tighten_schemas(schemas: dict[str, Any]) -> None:
    for schema in schemas.values():
        is_request_body = schema.get("additionalProperties") is False
        if "properties" in schema and not is_request_body:
            # A response has every field, including those with a default.
            schema["required"] = list(schema["properties"])
    for event in answers.TraceEvent.__subclasses__():
        if event.__name__ in schemas:
            schemas[event.__name__]["properties"]["type"] = {"type": "string", "const": _type_of(event)}
    # `Answer.trace` is declared with the base class, and holds its subclasses.
    schemas["TraceEvent"] = {
        "oneOf": [{"$ref": _REFERENCE + event.__name__} for event in trace_events(answers).values()]
    }
