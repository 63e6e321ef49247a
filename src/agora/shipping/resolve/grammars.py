"""The names that each scope defines in the languages that tree-sitter parses for us."""

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node

# A node of these types defines the names in its field `name`, if it has one.
DEFINITIONS = ("_declaration", "_declarator", "_definition", "_item", "_signature", "_spec")
# A node of these types defines the names in the field given here.
NAME_FIELDS = {
    **dict.fromkeys(["enum_assignment", "enum_constant", "enum_variant"], "name"),
    **dict.fromkeys(["formal_parameter", "method_elem", "type_alias"], "name"),
    **dict.fromkeys(["optional_parameter", "parameter", "required_parameter"], "pattern"),
    **dict.fromkeys(["keyed_element", "pair"], "key"),
    **dict.fromkeys(["expression_case", "switch_case"], "value"),
    "field_initializer": "field",
    "match_arm": "pattern",
    "object_assignment_pattern": "left",
    "use_declaration": "argument",
}
# A node of these types is itself a name.
NAMES = {
    "import_spec",
    "shorthand_field_initializer",
    "shorthand_property_identifier",
    "shorthand_property_identifier_pattern",
}
# A node of these types defines what its children define.
WRAPPERS = {
    "const_declaration",
    "export_clause",
    "export_statement",
    "expression_statement",
    "field_declaration",
    "import_clause",
    "import_declaration",
    "import_spec_list",
    "import_statement",
    "lexical_declaration",
    "local_variable_declaration",
    "named_imports",
    "type_declaration",
    "var_declaration",
    "var_spec_list",
    "variable_declaration",
}


class Grammar(NamedTuple):
    """The package that holds a grammar, and its function that returns it."""

    package: str
    function: str = "language"

    def scopes(self, text: str) -> Iterator[list[str]]:
        """Yield the names that each node's children define, and `ERROR` twice for each error.

        A grammar can lag behind its language, so errors count only beyond those of the sides.
        """
        from tree_sitter import Language, Parser

        language = Language(getattr(import_module(self.package), self.function)())
        pending = [Parser(language).parse(text.encode()).root_node]
        while pending:
            node = pending.pop()
            if node.is_error or node.is_missing:
                yield ["ERROR", "ERROR"]
            children = node.children if node.has_error else node.named_children
            pending += children
            if len(children) > 1 and node.type not in WRAPPERS:
                yield [name for child in children for name in defined_by(child)]


def defined_by(node: "Node") -> list[str]:
    """List the names that a node defines in the scope of its parent."""
    kind = node.type
    field = NAME_FIELDS.get(kind, "name" if kind.endswith(DEFINITIONS) else None)
    names = fields(node, field) if field else []
    if kind in WRAPPERS:
        names += [name for child in node.named_children for name in defined_by(child)]
    elif kind in NAMES:
        names = [text_of(node)]
    elif kind in ("import_specifier", "export_specifier"):
        names = [f"{kind} {name}" for name in fields(node, "alias") or fields(node, "name")]
    elif kind == "jsx_attribute":
        names = [text_of(node.children[0])]
    elif kind in ("method_declaration", "constructor_declaration"):
        names = [method_name(node)]
    elif kind == "call_expression" and fields(node, "function") in (["it"], ["test"]):
        arguments = node.named_children[-1].named_children
        names = [f"test {text_of(title)}" for title in arguments[:1] if title.type == "string"]
    elif kind == "function_declaration" and node.text and node.text.startswith(b"func init("):
        names = []  # Go runs each of them
    return [name for name in names if name != "_"]


def method_name(node: "Node") -> str:
    """Name a method by its receiver's type in Go, and by its parameters' types in Java."""
    typed = node.child_by_field_name("receiver") or node.child_by_field_name("parameters")
    types = [name for one in typed.named_children for name in fields(one, "type")] if typed else []
    return " ".join([*fields(node, "name"), *(name.lstrip("*") for name in types)])


def fields(node: "Node", field: str) -> list[str]:
    return [text_of(child) for child in node.children_by_field_name(field) if child.is_named]


def text_of(node: "Node") -> str:
    return (node.text or b"").decode().strip("'\"")


TYPESCRIPT = Grammar("tree_sitter_typescript", "language_typescript")
TSX = Grammar("tree_sitter_typescript", "language_tsx")  # which also reads JavaScript
BY_SUFFIX = {
    ".go": Grammar("tree_sitter_go"),
    ".java": Grammar("tree_sitter_java"),
    ".rs": Grammar("tree_sitter_rust"),
    **dict.fromkeys([".ts", ".mts", ".cts"], TYPESCRIPT),
    **dict.fromkeys([".tsx", ".js", ".jsx", ".mjs", ".cjs"], TSX),
}
