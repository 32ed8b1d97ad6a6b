"""What the manual shows of the library, the commands, the routes, the settings and the MCP tools stays available.

`interface.txt` has a line for each part. After a release it loses none.
"""

import inspect
import os
import pkgutil
import re
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path

import typer

import stilltrue
from stilltrue import cli, results
from stilltrue.memory import ALL_SETTINGS
from stilltrue.server.app import create_app

ROOT = Path(__file__).parents[2]
PROMISED = Path(__file__).with_name("interface.txt")


def result_types():
    modules = (import_module(f"{results.__name__}.{one.name}") for one in pkgutil.iter_modules(results.__path__))
    return {name: kind for module in modules for name, kind in vars(module).items() if is_dataclass(kind)}


def result_fields(name, annotation, types):
    """Fields are pinned under the call that returns them, since the manual names no result type."""
    for kind in (types[word] for word in re.findall(r"\w+", str(annotation)) if word in types):
        yield from (f"field {name} .{field.name}" for field in fields(kind))


def calls(name, thing, types):
    for member in dir(type(thing)):
        if member == "__init__" and name == "Memory":
            yield from arguments(name, type(thing))
        elif member[0] != "_" and callable(call := getattr(thing, member)):
            yield from arguments(f"{name}.{member}", call)
            yield from result_fields(f"{name}.{member}", inspect.signature(call).return_annotation, types)


def arguments(name, call):
    yield f"call {name}"
    for place, one in enumerate(inspect.signature(call).parameters.values()):
        position = "" if one.kind == one.KEYWORD_ONLY else f" at {place}"
        yield f"call {name} {one.replace(annotation=one.empty)}{position}"


def library(memory):
    types = result_types()
    yield from (f"name {name}" for name in stilltrue.__all__)
    yield from calls("Memory", memory, types)
    yield from (f"field Memory.search .hits .{field.name}" for field in fields(types["SearchHit"]))
    yield from (f"field Memory.ask .sources .{field.name}" for field in fields(types["CitedSource"]))
    for name in dir(memory):
        if name[0] != "_" and not callable(part := getattr(memory, name)):
            yield from calls(f"Memory.{name}", part, types)


def is_shown(line, code):
    """Whether the manual has, in its code spans and examples, the names that this line ends with."""
    kind, *parts = re.sub(r"=.*| at \d+$| required$", "", line).split()
    last = parts[-1].rpartition(".")[2] if kind in ("call", "field") else parts[-1].replace("/{id}", "").split("/")[-1]
    return bool(re.search(rf"(?<![\w-]){re.escape(last.lstrip('?*'))}(?![\w-])", code))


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


def test_nothing_that_the_manual_showed_is_gone(keyword_memory, connect, tmp_path):
    present = {*library(keyword_memory), *commands("stilltrue", typer.main.get_command(cli.build_cli()))}
    present |= {*routes(create_app(None, "token", None)._app.openapi()), *(f"setting {name}" for name in ALL_SETTINGS)}
    for name, tool in connect(tmp_path, "--allow-forget").tools().items():
        present |= set(properties(f"tool {name}", tool.input_schema))
    promised = set(PROMISED.read_text().splitlines())
    assert sorted(promised - present) == []
    if os.environ.get("STILLTRUE_RELEASE"):
        manual = "".join(page.read_text() for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")))
        code = " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", manual))
        PROMISED.write_text("".join(f"{one}\n" for one in sorted(present) if one in promised or is_shown(one, code)))
