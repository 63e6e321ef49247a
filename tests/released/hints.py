"""Types as text without module paths, and whether one such type fits in another."""

import ast
import inspect
import re
from types import NoneType, UnionType
from typing import Annotated, Any, ForwardRef, Literal, Union, get_args, get_origin

import agora

RECORD = "record"  # an object with no public name; its fields have lines of their own
SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
WIDER = {
    "int": {"float"},
    "list": {"Sequence", "Collection", "Iterable"},
    "set": {"Collection", "Iterable"},
    "dict": {"Mapping"},
    "Sequence": {"Collection", "Iterable"},
    "Collection": {"Iterable"},
    "Iterator": {"Iterable"},
}


def union(parts):
    return " | ".join(sorted(set(parts), key=lambda part: (part == "None", part)))


def literal(values):
    return f"Literal[{', '.join(map(repr, values))}]"


def of_annotation(hint):
    origin, parts = get_origin(hint), get_args(hint)
    if hint in (Any, object, inspect.Parameter.empty):
        return "Any"
    if hint in (None, NoneType, ...):
        return "..." if hint is ... else "None"
    if isinstance(hint, str | ForwardRef):
        return re.sub(r"\b(\w+\.)+(?=\w)", "", getattr(hint, "__forward_arg__", hint))
    if isinstance(hint, list):  # a callable's parameters
        return f"[{', '.join(map(of_annotation, hint))}]"
    if origin is Annotated:
        return of_annotation(parts[0])
    if origin is Literal:
        return literal(parts)
    if origin in (Union, UnionType):
        return union(map(of_annotation, parts))
    if origin:
        return f"{origin.__name__}[{', '.join(map(of_annotation, parts))}]"
    return RECORD if hasattr(hint, "_fields") and not is_exported(hint) else hint.__name__


def is_exported(kind):
    return kind.__name__ in agora.__all__ and getattr(agora, kind.__name__) is kind


def of_schema(schema, schemas):
    """The type that a JSON schema describes. `schemas` holds those that it refers to."""

    def of(part):
        return of_schema(part, schemas) if isinstance(part, dict) else "Any"

    kind = schema.get("type")
    if "$ref" in schema:
        return of(schemas[schema["$ref"].rpartition("/")[2]])
    if "anyOf" in schema:
        return union(map(of, schema["anyOf"]))
    if isinstance(kind, list):
        return union(of(schema | {"type": one}) for one in kind)
    if "enum" in schema or "const" in schema:
        return literal(schema.get("enum") or [schema["const"]])
    if "prefixItems" in schema:
        return f"tuple[{', '.join(map(of, schema['prefixItems']))}]"
    if kind == "array":
        return f"list[{of(schema.get('items'))}]"
    if "properties" in schema:
        return RECORD
    if kind == "object":
        return f"dict[str, {of(schema.get('additionalProperties'))}]"
    return "bytes" if schema.get("contentEncoding") == "base64" else SCALARS.get(kind, "Any")


def of_value(value):
    """The type of a value in JSON, which has only one kind of number."""
    return {int: "float", dict: RECORD}.get(type(value), type(value).__name__)


def fits(narrow, wide):
    """Whether every value of the type `narrow` is also one of the type `wide`."""
    return narrow == wide or _fits(*(ast.parse(text, mode="eval").body for text in (narrow, wide)))


def _fits(narrow, wide):
    return all(any(_one_fits(one, other) for other in _options(wide)) for one in _options(narrow))


def _options(node):
    """The members of a union. Each value of a `Literal` is one."""
    if isinstance(node, ast.BinOp):
        return _options(node.left) + _options(node.right)
    name, parts = _split(node)
    return parts if name == "Literal" else [node]


def _split(node):
    """A type's name, and what stands in its brackets."""
    if not isinstance(node, ast.Subscript):
        return ast.unparse(node), []
    return node.value.id, node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


def _one_fits(narrow, wide):
    (name, parts), (wide_name, wide_parts) = _split(narrow), _split(wide)
    if wide_name == "Any":
        return True
    if isinstance(narrow, ast.Constant) and name != wide_name:
        name = type(narrow.value).__name__
    if name == "tuple" and wide_name in WIDER["list"]:
        name, parts = "Sequence", [part for part in parts if ast.unparse(part) != "..."]
        wide_parts = wide_parts * len(parts)
    if name != wide_name and wide_name not in WIDER.get(name, ()):
        return False
    if name == "Callable" and all(isinstance(p[0], ast.List) for p in (parts, wide_parts)):
        # A function serves if it takes at least what it will be given, so the parameters swap.
        parts, wide_parts = [*wide_parts[0].elts, parts[1]], [*parts[0].elts, wide_parts[1]]
    return not wide_parts or (len(parts) == len(wide_parts) and all(map(_fits, parts, wide_parts)))
