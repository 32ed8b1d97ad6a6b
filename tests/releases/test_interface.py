"""What a program may rely on, a line for each part. `interface.txt` gains lines, and after a release loses none."""

import inspect
import os
import pkgutil
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path

import typer

import stilltrue
from stilltrue import cli, results
from stilltrue.server.app import create_app
from stilltrue.settings import SETTINGS

PROMISED = Path(__file__).with_name("interface.txt")


def calls(name, thing):
    for member in dir(type(thing)):
        if member == "__init__" and name == "Memory":
            yield from arguments(name, type(thing))
        elif member[0] != "_" and callable(call := getattr(thing, member)):
            yield from arguments(f"{name}.{member}", call)


def arguments(name, call):
    yield f"call {name}"
    for place, one in enumerate(inspect.signature(call).parameters.values()):
        position = "" if one.kind == one.KEYWORD_ONLY else f" at {place}"
        yield f"call {name} {one.replace(annotation=one.empty)}{position}"


def library(memory):
    yield from (f"name {name}" for name in stilltrue.__all__)
    yield from calls("Memory", memory)
    for name in dir(memory):
        if name[0] != "_" and not callable(part := getattr(memory, name)):
            yield from calls(f"Memory.{name}", part)
    for found in pkgutil.iter_modules(results.__path__):
        module = import_module(f"{results.__name__}.{found.name}")
        for name, kind in vars(module).items():
            if is_dataclass(kind) and kind.__module__ == module.__name__:
                yield from (f"field {name}.{field.name}" for field in fields(kind))


def commands(name, command):
    yield f"command {name}"
    for one in command.params:
        for spelling in (*one.opts, *one.secondary_opts):
            is_option = spelling.startswith("-")
            yield f"command {name} {spelling if is_option else spelling.upper()}{' required' * one.required}"
    for inner, subcommand in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {inner}", subcommand)


def properties(name, schema):
    yield name
    yield from (f"{name} {one}{' required' * (one in schema.get('required', ()))}" for one in schema["properties"])


def routes(described):
    for path, methods in described["paths"].items():
        for method, route in methods.items():
            yield (name := f"route {method.upper()} {path}")
            asked = [one for one in route.get("parameters", ()) if one["in"] == "query"]
            yield from (f"{name} ?{one['name']}{' required' * one['required']}" for one in asked)
            body = route.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            for choice in body.get("anyOf", [body]):
                if "$ref" in choice:
                    yield from properties(name, described["components"]["schemas"][choice["$ref"].rpartition("/")[2]])


def test_nothing_promised_is_gone_and_nothing_is_promised_by_accident(keyword_memory, connect, tmp_path):
    present = {*library(keyword_memory), *commands("stilltrue", typer.main.get_command(cli.build_cli()))}
    present |= {*routes(create_app(None, "token", None)._app.openapi()), *(f"setting {name}" for name in SETTINGS)}
    for name, tool in connect(tmp_path, "--allow-forget").tools().items():
        present |= set(properties(f"tool {name}", tool.input_schema))
    promised = set(PROMISED.read_text().splitlines())
    assert sorted(promised - present) == []
    if os.environ.get("STILLTRUE_RELEASE"):
        PROMISED.write_text("".join(f"{line}\n" for line in sorted(present)))
    else:
        assert sorted(present - promised) == []
