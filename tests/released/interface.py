"""What programs can rely on, one line for each thing, read from whichever BNW is imported."""

import argparse
import inspect
import re
from pathlib import Path


def interface():
    return {*_commands(), *_api(), *_routes(), *_settings(), *_rwx()}


def _commands():
    from django.core.management import get_commands, load_command_class

    from bnwsite.cli import COMMANDS

    for name in COMMANDS:
        parser = load_command_class(get_commands()[name], name).create_parser("bnw", name)
        yield from _arguments(f"command bnw {name}", parser)


def _arguments(command, parser):
    yield command
    positionals = [each for each in parser._actions if not each.option_strings]
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, child in action.choices.items():
                yield from _arguments(f"{command} {name}", child)
        elif not isinstance(action, argparse._HelpAction):
            for name in action.option_strings or [f"ARGUMENT{positionals.index(action) + 1}"]:
                yield f"{command} {name}"
                if action.option_strings and action.nargs != 0:
                    yield f"{command} {name} VALUE"
                if action.nargs in ("*", "+"):
                    yield f"{command} {name} ..."
                yield from (f"{command} {name} = {choice}" for choice in action.choices or ())


def _api():
    from drf_spectacular.drainage import GENERATOR_STATS
    from drf_spectacular.generators import SchemaGenerator

    with GENERATOR_STATS.silence():
        document = SchemaGenerator().get_schema(public=True)
    named = document["components"]["schemas"]
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"api {method.upper()} {re.sub(r'{.*?}', '*', path)}"
            yield route
            for each in operation.get("parameters", ()):
                if each["in"] != "path":
                    yield from _fields(f"{route} {each['in']} {each['name']}", each["schema"], named)
            answers = {code: each for code, each in operation["responses"].items() if code.startswith("2")}
            for part, body in {"request": operation.get("requestBody", {}), **answers}.items():
                for content in body.get("content", {}).values():
                    yield from _fields(f"{route} {part} $", content.get("schema", {}), named)


def _fields(place, schema, named):
    yield place
    if "$ref" in schema:
        schema = named[schema["$ref"].rpartition("/")[2]]
    yield from (f"{place} = {value}" for value in schema.get("enum", ()) if value not in ("", None))
    for name, child in schema.get("properties", {}).items():
        yield from _fields(f"{place}.{name}", child, named)
    for keyword, step in (("items", "[]"), ("additionalProperties", ".*")):
        if schema.get(keyword) and isinstance(schema[keyword], dict):
            yield from _fields(place + step, schema[keyword], named)
    for child in (*schema.get("allOf", ()), *schema.get("oneOf", ()), *schema.get("anyOf", ())):
        yield from _fields(place, child, named)


def _routes(patterns=None, prefix="/"):
    from django.urls import get_resolver

    for each in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + re.sub(r"<.*?>", "*", str(each.pattern))
        if route.startswith("/admin/") and route != "/admin/":
            continue  # Django names these pages after our tables.
        yield f"route {route}"
        yield from _routes(getattr(each, "url_patterns", ()), route)


def _settings():
    from django.conf import settings

    import bnwsite

    yield from (f"setting BNW_BACKENDS {kind}" for kind in settings.BNW_BACKENDS)
    root = Path(bnwsite.__file__).parents[1]
    for package in ("autopilot", "bnwsite", "rest_tools", "rwx"):
        for path in (root / package).rglob("*.py"):
            names = re.findall(r'"((?:BNW|RWX|JEV)\w*_[A-Z_]+)"', path.read_text())
            yield from (f"variable {name}" for name in names)


def _rwx():
    import rwx

    for name in dir(rwx):
        value = getattr(rwx, name)
        yield f"python rwx.{name}"
        if inspect.isclass(value):
            members = [*vars(value), *inspect.get_annotations(value)]
            yield from (f"python rwx.{name}.{each}" for each in members if not each.startswith("_"))
        else:
            yield from (f"python rwx.{name}({each})" for each in inspect.signature(value).parameters)
