"""When what `prepare` made is out of date."""

import os
import re
from collections.abc import Collection, Iterable
from hashlib import sha256

from agora.shipping import isolation
from agora.shipping.python_hook import copied_from

# The files that say what is to be installed, in any folder.
_MANIFEST = re.compile(
    r"""(?x)(?:\A|/)(?:
      [^/]*(?:\.lock|\.lockb|\.lockfile|-lock\.[a-z]+|\.lock\.[a-z]+)
    | pyproject\.toml | setup\.(?:py|cfg) | Pipfile | (?:uv|poetry|pixi|pdm|hatch)\.toml
    | [^/]*(?:requirements|constraints)[^/]*(?:/[^/]+)?\.(?:txt|in) | pylock[^/]*\.toml
    | environment[^/]*\.ya?ml
    | package\.json | npm-shrinkwrap\.json | pnpm-workspace\.yaml | \.pnpmfile\.cjs
    | \.npmrc | \.yarnrc(?:\.yml)? | bunfig\.toml | deno\.jsonc? | patches/[^/]+\.patch
    | [^/]+\.prisma
    | Cargo\.toml | rust-toolchain(?:\.toml)? | go\.(?:mod|sum|work|work\.sum)
    | Gemfile | [^/]+\.gemspec | composer\.json | mix\.exs | pubspec\.yaml
    | pom\.xml | [^/]+\.gradle(?:\.kts)? | libs\.versions\.toml | build\.sbt
    | [^/]+\.(?:cs|fs)proj | Directory\.Packages\.props | Package\.(?:swift|resolved) | Podfile
    | CMakeLists\.txt | meson\.build | conanfile\.(?:txt|py) | vcpkg\.json
    | \.(?:python|node|ruby)-version | \.nvmrc | \.tool-versions | \.?mise\.toml
    )\Z"""
)
_BUILD_FOLDERS = {"dist", "build", "out", "lib", "esm", "cjs", "bin", "generated", "gen"}
_INSTALLED = {"node_modules", "site-packages", "vendor", "__pycache__"}
_COMPILED = (".so", ".dylib", ".node", ".wasm", ".o", ".js", ".mjs", ".cjs")


def among(command: str, tracked: Collection[str]) -> list[str]:
    """The manifests and lock files, and the scripts that the command names."""
    if not command:
        return []
    return sorted({*filter(_MANIFEST.search, tracked), *isolation.named_files([command], tracked)})


def fingerprint(command: str, versions: Iterable[tuple[str, str]]) -> str:
    """One value for the command, and for each file's path and version."""
    return sha256(ascii((command, sorted(versions))).encode()).hexdigest()


def built_from_source(top: str, tracked: Collection[str], made: Iterable[str]) -> str:
    """One of the files that `prepare` made which holds the project's own code, if there is any.

    Such a build is out of date after any change, so that a check would test the old code.
    """
    stems = {_stem(path) for path in tracked} - {""}
    sources = {os.path.dirname(path) for path in tracked}
    for path in made:
        *above, name = path.split("/")
        if name == "direct_url.json":
            if (copied_from(os.path.join(top, path)) + "/").startswith(f"{top}/"):
                return path
        elif _INSTALLED.isdisjoint(above) and _stem(name) in stems and "." in name:
            hidden = any(folder.startswith(".") or "env" in folder for folder in above)
            beside = name.endswith(_COMPILED) and "/".join(above) in sources
            if beside or (not hidden and _BUILD_FOLDERS.intersection(above)):
                return path
    return ""


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]
