"""Which operations a user can reach: by a method of `Agora`, by a command or by a tool."""

import inspect
from functools import cached_property, partial
from importlib import import_module
from pkgutil import iter_modules

import agora
from agora.cli import catalog
from agora.mcp import sets

# The packages that call an operation for a user. What any other calls, it calls for Agora itself.
FOR_USERS = ("agora.api", "agora.cli", "agora.client", "agora.mcp", "agora.shipping")
FOR_HOOKS = {"told_collisions"}  # routes on purpose: only hooks call them, but also through a hub


def entries():
    """The functions behind every method, command and tool."""
    methods = [value for name, value in vars(agora.Agora).items() if name[0] != "_"]
    commands = [catalog.load(name) for name in catalog.COMMANDS]
    return [
        *methods,
        *commands,
        *(tool for name in sets.SETS for tool in sets.chosen([name]).values()),
    ]


def reached(starts):
    """The operations that these refer to, directly or through the code of `FOR_USERS`."""
    found, seen, pending = set(), {}, list(starts)
    while pending:
        value = inspect.unwrap(pending.pop())
        if id(value) in seen:
            continue
        seen[id(value)] = value
        if is_operation(value):
            found.add(value)
        else:
            pending += filter(is_followed, referred_to(value))
    return found


def is_operation(value):
    return inspect.isfunction(value) and hasattr(value, "marks")


def is_followed(value):
    if is_operation(value) or isinstance(
        value, dict | list | tuple | partial | property | cached_property
    ):
        return True
    return f"{getattr(value, '__module__', '')}.".startswith(tuple(f"{p}." for p in FOR_USERS))


def referred_to(value):
    if isinstance(value, dict | list | tuple):
        return list(value.values() if isinstance(value, dict) else value)
    if isinstance(value, property | partial):
        return [value.fget] if isinstance(value, property) else [value.func, *value.args]
    if not inspect.isfunction(value):  # a class, a command or a tool
        return list(getattr(value, "__dict__", {}).values())
    names = names_in(value.__code__)
    found = [value.__globals__[name] for name in names & value.__globals__.keys()]
    found += [import_module(name) for name in names if name.startswith("agora.")]
    for module in filter(inspect.ismodule, found):  # it grows, so submodules are opened too
        if module.__name__.startswith("agora."):
            found += [
                inner for inner in members(module, names) if not any(inner is f for f in found)
            ]
    return [*found, *(cell.cell_contents for cell in value.__closure__ or ())]


def members(module, names):
    """What a module holds under these names. A package's modules may not be loaded yet."""
    inside = {found.name for found in iter_modules(getattr(module, "__path__", []))}
    loaded = [import_module(f"{module.__name__}.{name}") for name in names & inside]
    return [*loaded, *(vars(module)[name] for name in names & vars(module).keys() - inside)]


def names_in(code):
    """The globals, attributes and imports that a function names, its inner functions included."""
    return set(code.co_names).union(*map(names_in, filter(inspect.iscode, code.co_consts)))
