"""Every public operation, by name: the functions of this package that are marked as one."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from pkgutil import walk_packages

from agora import square
from agora.square.call import marked


@cache
def operations() -> dict[str, Callable[..., object]]:
    found: dict[str, Callable[..., object]] = {}
    for module in walk_packages(square.__path__, f"{square.__name__}."):
        for name, value in vars(import_module(module.name)).items():
            if getattr(value, "__module__", "") == module.name and hasattr(value, "marks"):
                if name in found:
                    raise RuntimeError(f"two operations are called {name}")
                found[name] = value
    return {name: found[name] for name in sorted(found) if not marked(found[name], "internal")}
