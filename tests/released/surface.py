"""The public surface, as facts: lines of the form `OWNER: FACT`. `make surface` runs this.

Each owner `exists`. It `takes` an optional argument, and `needs` a required one. An argument
`accepts` a type, which may only widen, and `defaults to` a value, which may not change. A result
`has type`, which may only narrow.
"""

import argparse
import inspect
import json
import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import get_args, get_type_hints

import agora
from agora.cli import catalog
from agora.cli.parser import Parser
from agora.client import arguments
from agora.hub import app, openapi
from agora.mcp import sets
from agora.square.authority.settings import DEFAULTS
from agora.square.operations import operations

from released import hints, playing, stream, ways_in
from support import PROJECT

FILE = Path(__file__).with_name("surface.txt")
# Objects whose keys are users' data, by the end of their path.
MAPS = re.compile(
    r"\.(agreed|by_task|by_worker|(not_)?counted|counts|first_vote|final_vote|roll_call)$"
)
# Those whose whole content is: a stored value, and what a run keeps in order to resume.
OPAQUE = re.compile(r"\.(value|data\.plan|data\.turn)$")
# The rest of Client is not public.
INHERITED = ("__init__", "__enter__", "__exit__", "close", "path")
# A command line has only text, so an argument's type is those of these that its parser takes.
SAMPLES = ("-1", "0", "7", "100000", "#7", "1.5", "1,2", "90s", "5m", "2h", "1d", "Text")
DETAIL = re.compile(r"(.+?: \S+) (accepts|has type|defaults to) (.+)")


def facts(root):
    """Today's. The story is played in `root`, an empty folder."""
    printed = playing.play(root)
    with tempfile.TemporaryDirectory() as folder:
        heard = list(frames(*stream.listen(Path(folder))))
    return formatted(
        [*commands(), *outputs(printed), *tools(), *routes(), *heard, *python(), *names()]
    )


def formatted(found):
    return {f"{owner}: {said}" for owner, fact in found for said in ("exists", fact)}


def promised():
    return set(FILE.read_text().splitlines()) if FILE.exists() else set()


def breaks(old, new):
    """What a program that was written against `old` could trip over in `new`."""
    gone = {
        fact
        for fact in old - new
        if fact.replace(": needs ", ": takes ") not in new and not DETAIL.fullmatch(fact)
    }
    demanded = {
        fact
        for fact in new - old
        if ": needs " in fact and f"{fact.partition(': ')[0]}: exists" in old
    }
    missing = [*(f"gone: {f}" for f in gone), *(f"newly required: {f}" for f in demanded)]
    return sorted([*missing, *changes(old, new)])


def changes(old, new):
    """The breaks in types and defaults. An argument or a field that is gone has its own line."""
    today = {(found[1], found[2]): found[3] for found in map(DETAIL.fullmatch, new) if found}
    for found in filter(None, map(DETAIL.fullmatch, old - new)):
        fact, (subject, verb, was) = found[0], found.groups()
        now = today.get((subject, verb))
        if verb == "defaults to":
            yield f"changed default: {fact}, and now {f'to {now}' if now else 'has none'}"
        elif now and verb == "accepts" and not hints.fits(was, now):
            yield f"narrowed type: {fact}, and now only {now}"
        elif now and verb == "has type" and not hints.fits(now, was):
            yield f"changed type: {fact}, and now {now}"


def additions(old, new):
    """What `new` would promise besides. A printed key keeps the type that it first had."""

    def seen_before(fact):  # whether it is null in one run of the story can depend on timing
        found = re.fullmatch(r"(json .+?): (\S+?)(\[\])* has type .+", fact)
        return found and f"{found[1]}: gives {found[2]}" in old

    return sorted(fact for fact in new - old if not seen_before(fact))


def unmarked(old):
    """A complaint for each operation that would become a promise though no user can reach it."""
    reached = ways_in.reached(ways_in.entries())
    return [
        f"No method of Agora, command or tool reaches the new operation {name}."
        " Mark it @internal, or it is a public route for good."
        for name, operation in operations().items()
        if f"route POST /v1/{name}: exists" not in old
        and operation not in reached
        and name not in ways_in.FOR_HOOKS
    ]


def argument(name, required):
    return f"{'needs' if required else 'takes'} {name}"


def default(name, value):
    """The same line for 5 and 5.0, and for a tuple and a list. A function goes by its name."""
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    text = json.dumps(value, default=lambda odd: getattr(odd, "__name__", type(odd).__name__))
    return f"{name} defaults to {text}"


def unless_empty(value):
    """Null for each way in which a command or a tool can say that nothing was given."""
    return None if value is False or value in ("", [], (), argparse.SUPPRESS) else value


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
        for formatted in action.option_strings or [action.dest]:
            shape = " VALUE" if action.option_strings and action.nargs != 0 else ""
            yield owner, argument(formatted + shape, required)
            if action.option_strings and action.nargs == "?":
                yield owner, argument(formatted, required)
            if action.nargs in ("*", "+") or type(action).__name__ == "_AppendAction":
                yield owner, f"{formatted} repeats"
            for choice in action.choices or ():
                yield owner, f"{formatted} can be {choice}"
            if action.nargs != 0:
                yield owner, f"{formatted} accepts {parsed_by(action)}"
            if not required and action.dest != "help":
                yield owner, default(formatted, unless_empty(action.default))


def parsed_by(action):
    def parses(text):
        try:
            (action.type or str)(text)
        except (ValueError, argparse.ArgumentTypeError):
            return False
        return True

    taken = list(map(str, action.choices or filter(parses, SAMPLES)))
    return "str" if taken == list(SAMPLES) else hints.literal(taken)


def outputs(printed):
    return observed((f"json {name or 'agora'}", result) for name, result in printed)


def frames(heard, code, reason):
    yield from observed((f"stream {name} frame", frame) for name, frame in heard)
    yield "stream close", f"code is {code}"
    yield "stream close", f"reason after a revoked key is {reason}"


def observed(values):
    """The keys in each owner's JSON values, and their types where they were not null."""
    kinds = defaultdict(set)
    for owner, value in values:
        for path, item in key_paths(value):
            if not path.endswith("[]"):
                yield owner, f"gives {path}"
            if item is not None and not OPAQUE.search(path):
                kinds[owner, path].add(hints.of_value(item))
    for (owner, path), found in kinds.items():
        yield owner, f"{path} has type {hints.union(found)}"


def key_paths(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield f"{path}[]", item
            yield from key_paths(item, f"{path}[]")
    elif isinstance(value, dict) and not OPAQUE.search(path):
        for key, item in value.items():
            yield (inner := f"{path}.{'*' if MAPS.search(path) else key}"), item
            yield from key_paths(item, inner)


def tools():
    offered = {"default": sets.chosen()} | {title: sets.named(title) for title in sets.SETS}
    for title, found in offered.items():
        for name, tool in found.items():
            yield from takes(owner := f"tool {title} {name}", schema := tool.schema())
            defaults = defaults_of(tool.method)
            for key in schema["properties"].keys() - {*schema.get("required", ()), "session"}:
                yield owner, default(key, unless_empty(defaults.get(key)))


def defaults_of(function):
    parameters = arguments.signature(function).parameters.values()
    return {given.name: given.default for given in parameters if given.default is not given.empty}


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
                    kind = hints.of_schema(given["schema"], schemas)
                    yield owner, f"{given['name']} accepts {kind}"
            yield from gives(owner, body(route["responses"]["200"]), schemas)
    for name, operation in operations().items():  # the document has no defaults
        for key, value in defaults_of(operation).items():
            yield f"route POST /v1/{name}", default(key, value)
    yield from gives("route refusal", body(document["components"]["responses"]["Refused"]), schemas)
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
        for name, part in found["properties"].items():
            yield inner, argument(name, name in found.get("required", ()))
            yield inner, f"{name} accepts {hints.of_schema(part, schemas)}"


def gives(owner, schema, schemas):
    yield owner, f"result has type {hints.of_schema(schema, schemas)}"
    for path, found in objects(schema, schemas):
        for key, part in found["properties"].items():
            yield owner, f"gives {path}.{key}"
            yield owner, f"{path}.{key} has type {hints.of_schema(part, schemas)}"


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
        yield owner, f"{given.name} accepts {hints.of_annotation(given.annotation)}"
        if given.default is not given.empty:
            yield owner, default(given.name, given.default)
    yield owner, f"result has type {hints.of_annotation(signature.return_annotation)}"
    yield from held(owner, "gives", f"{owner}()", signature.return_annotation)


def fields(owner, kind):
    for place, (name, hint) in enumerate(get_type_hints(kind).items(), 1):
        yield owner, f"field {place} is {name}"
        yield owner, f"{name} has type {hints.of_annotation(hint)}"
        yield from held(owner, f"{name} holds", f"{owner}.{name}", hint)
    for name, value in kind._field_defaults.items() if hints.is_exported(kind) else ():
        yield owner, default(name, value)
    for name in vars(kind).keys() - set(kind._fields):
        if name[0] != "_":
            yield owner, f"has {name}"


def held(owner, verb, inner, hint):
    """A result type that is not exported has no public name, so it goes by where it turns up."""
    if hasattr(hint, "_fields"):
        if hints.is_exported(hint):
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
    added = additions(old, today)
    FILE.write_text("".join(f"{fact}\n" for fact in sorted({*old, *added})))
    print(f"Added {len(added)} lines to {FILE.name}.")


def main(*, afresh=False):
    if complaints := unmarked(promised()):
        sys.exit("\n".join(complaints))
    with tempfile.TemporaryDirectory() as folder:
        record(facts(Path(folder).resolve()), afresh=afresh)


if __name__ == "__main__":
    main(afresh="--afresh" in sys.argv)
