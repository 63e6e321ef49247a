"""The public surface, as facts: lines of the form `OWNER: FACT`. `make surface` runs this.

Each owner `exists`. It `takes` an optional argument, and `needs` a required one.
"""

import inspect
import re
import sys
import tempfile
from pathlib import Path
from typing import get_args, get_type_hints

import agora
from agora.cli import catalog
from agora.cli.parser import Parser
from agora.hub import app, openapi
from agora.mcp import sets
from agora.square.authority.settings import DEFAULTS

from released import playing
from support import PROJECT

FILE = Path(__file__).with_name("surface.txt")
# Objects whose keys are users' data, by the end of their path.
MAPS = re.compile(
    r"\.(agreed|by_task|by_worker|(not_)?counted|counts|first_vote|final_vote|roll_call)$"
)
# Those whose whole content is: a stored value, and what a run keeps in order to resume.
OPAQUE = re.compile(r"\.(value|data\.plan|data\.turn)$")
INHERITED = (
    "__init__",
    "__enter__",
    "__exit__",
    "close",
    "path",
)  # the rest of Client is not public


def facts(printed):
    """Today's, given what the story printed."""
    return spelt([*commands(), *outputs(printed), *tools(), *routes(), *python(), *names()])


def spelt(found):
    return {f"{owner}: {said}" for owner, fact in found for said in ("exists", fact)}


def promised():
    return set(FILE.read_text().splitlines()) if FILE.exists() else set()


def breaks(old, new):
    """What a program that was written against `old` could trip over in `new`."""
    gone = {fact for fact in old - new if fact.replace(": needs ", ": takes ") not in new}
    demanded = {
        fact
        for fact in new - old
        if ": needs " in fact and f"{fact.partition(': ')[0]}: exists" in old
    }
    return sorted([*(f"gone: {f}" for f in gone), *(f"newly required: {f}" for f in demanded)])


def argument(name, required):
    return f"{'needs' if required else 'takes'} {name}"


def commands():
    for name in catalog.COMMANDS:
        yield from command(name, catalog.load(name))
    for group, name in catalog.DEFAULTS.items():
        yield f"command {group}", f"means {name}"


def command(name, declared):
    owner, actions = f"command {name}", Parser(name, declared)._actions
    for place, action in enumerate((a for a in actions if not a.option_strings), 1):
        yield owner, f"position {place} is {action.dest}"
    for action in actions:
        # Python versions disagree on `required` for a positional.
        required = action.required if action.option_strings else action.nargs not in ("?", "*")
        for spelt in action.option_strings or [action.dest]:
            shape = " VALUE" if action.option_strings and action.nargs != 0 else ""
            yield owner, argument(spelt + shape, required)
            if action.option_strings and action.nargs == "?":
                yield owner, argument(spelt, required)
            if action.nargs in ("*", "+") or type(action).__name__ == "_AppendAction":
                yield owner, f"{spelt} repeats"
            for choice in action.choices or ():
                yield owner, f"{spelt} can be {choice}"


def outputs(printed):
    for name, result in printed:
        for path in key_paths(result):
            yield f"json {name or 'agora'}", f"gives {path}"


def key_paths(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{path}[]")
    elif isinstance(value, dict) and not OPAQUE.search(path):
        for key, item in value.items():
            yield (inner := f"{path}.{'*' if MAPS.search(path) else key}")
            yield from key_paths(item, inner)


def tools():
    offered = {"default": sets.chosen()} | {title: sets.named(title) for title in sets.SETS}
    for title, found in offered.items():
        for name, tool in found.items():
            yield from takes(f"tool {title} {name}", tool.schema())


def routes():
    document = openapi.document()
    schemas = document["components"]["schemas"]

    def body(part):
        return part["content"]["application/json"]["schema"]

    for path, methods in document["paths"].items():
        for method, route in methods.items():
            owner = f"route {method.upper()} {path}"
            yield owner, "exists"
            if "requestBody" in route:
                yield from takes(owner, body(route["requestBody"]), schemas)
            for given in route.get("parameters", ()):
                if "name" in given:
                    yield owner, argument(given["name"], given.get("required"))
            for key in gives(body(route["responses"]["200"]), schemas):
                yield owner, f"gives {key}"
    for key in gives(body(document["components"]["responses"]["Refused"]), schemas):
        yield "route refusal", f"gives {key}"
    for name, header in document["components"]["parameters"].items():
        yield f"header {name}", "exists"
        yield from takes(f"header {name}", body(header) if "content" in header else {})
    page = {route.path for route in app.build("", page_only=True).routes}
    for path in {route.path for route in app.build("").routes} - page:
        yield f"route {path}", "exists"


def objects(schema, schemas, path="", inside=()):
    """Each object that a JSON schema describes, with its path."""
    if (name := schema.get("$ref", "").rpartition("/")[2]) and name not in inside:
        yield from objects(schemas[name], schemas, path, (*inside, name))
    if "properties" in schema:
        yield path, schema
    parts = [(path, part) for part in schema.get("anyOf", ())]
    parts += [(f"{path}[{n}]", part) for n, part in enumerate(schema.get("prefixItems", ()))]
    parts += [(f"{path}[]", schema.get("items")), (f"{path}.*", schema.get("additionalProperties"))]
    parts += [(f"{path}.{key}", part) for key, part in schema.get("properties", {}).items()]
    for inner, part in parts:
        if isinstance(part, dict):
            yield from objects(part, schemas, inner, inside)


def takes(owner, schema, schemas=None):
    for path, found in objects(schema, schemas):
        yield (inner := f"{owner} {path}".strip()), "exists"
        for name in found["properties"]:
            yield inner, argument(name, name in found.get("required", ()))


def gives(schema, schemas):
    return (f"{path}.{key}" for path, o in objects(schema, schemas) for key in o["properties"])


def python():
    for name in agora.__all__:
        value, owner = getattr(agora, name), f"python {name}"
        if hasattr(value, "_fields"):
            yield from fields(owner, value)
        elif inspect.isclass(value):
            own = [member for member in vars(value) if member[0] != "_" or member == "__init__"]
            for member in {*own, *(INHERITED if value is agora.Agora else ())}:
                yield from function(f"{owner}.{member}", getattr(value, member), skip=1)
            yield owner, "exists"
        else:
            yield from function(owner, value)


def function(owner, value, skip=0):
    yield owner, "exists"
    if not inspect.isfunction(value):
        return
    signature = inspect.signature(value)
    for place, given in enumerate(list(signature.parameters.values())[skip:], 1):
        if given.kind in (given.VAR_POSITIONAL, given.VAR_KEYWORD):
            yield owner, f"takes any {given.kind.description}"
            continue
        if given.kind != given.KEYWORD_ONLY:
            yield owner, f"position {place} is {given.name}"
        name = given.name + "/" * (given.kind == given.POSITIONAL_ONLY)
        yield owner, argument(name, given.default is given.empty)
    yield from held(owner, "gives", f"{owner}()", signature.return_annotation)


def fields(owner, kind):
    for place, (name, hint) in enumerate(get_type_hints(kind).items(), 1):
        yield owner, f"field {place} is {name}"
        yield from held(owner, f"{name} holds", f"{owner}.{name}", hint)
    for name in vars(kind).keys() - set(kind._fields):
        if name[0] != "_":
            yield owner, f"has {name}"


def held(owner, verb, inner, hint):
    """A result type that is not exported has no public name, so it goes by where it turns up."""
    if hasattr(hint, "_fields"):
        if hint.__name__ in agora.__all__ and getattr(agora, hint.__name__) is hint:
            yield owner, f"{verb} {hint.__name__}"
        else:
            yield from fields(inner, hint)
    for part in get_args(hint):
        yield from held(owner, verb, inner, part)


def names():
    files = [file for end in ("py", "toml", "yml") for file in PROJECT.glob(f"src/**/*.{end}")]
    source = "".join(file.read_text() for file in files)
    for name in re.findall(r"\bAGORA_[A-Z_]*[A-Z]\b", source):
        yield f"variable {name}", "exists"
    for code in re.findall(r'\bRefusal\(\s*"(\w+)"', source):
        yield f"refusal {code}", "exists"
    for name in DEFAULTS:
        yield f"setting {name}", "exists"


def record(today, *, afresh):
    old = set() if afresh else promised()
    if broken := breaks(old, today):
        sys.exit("\n".join(["Nothing was written, because this breaks a promise:", *broken]))
    FILE.write_text("".join(f"{fact}\n" for fact in sorted(old | today)))
    print(f"Added {len(today - old)} lines to {FILE.name}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        record(facts(playing.play(Path(folder).resolve())), afresh="--afresh" in sys.argv)
