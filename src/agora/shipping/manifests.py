"""When what `prepare` made is out of date."""

import os
import re
from collections.abc import Collection, Iterable
from hashlib import sha256
from pathlib import Path

from agora import __version__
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
# What an install makes that holds none of the project's own code. All else counts as a build.
_INSTALLED = re.compile(
    r"""(?x)(?:\A|/)(?:
      (?: node_modules | bower_components | vendor | deps | Pods | __pycache__ | __pypackages__
        | [^/]+\.(?:egg|dist)-info
        | \.(?:bundle|cache|dart_tool|eggs|gradle|husky|npm|pixi|pnpm-store|terraform|tools|yarn)
      )/.*
    | \.env[^/]* | \.pnp\.[^/]+ | \.pdm-python | [^/]+\.(?:log|stamp) | _*version_*\.py
    )\Z"""
)
_ENVIRONMENTS = ("/pyvenv.cfg", "/CACHEDIR.TAG", "/conda-meta/history")  # each marks its folder
# A dependency on a folder of the repository. Some tools link it, and others copy it.
_OWN_PACKAGE = re.compile(rb'"([^"]+)"\s*:\s*"(?:file:|workspace:|\.\.?/)[^"]*(?<!\.tgz)"')


def among(command: str, tracked: Collection[str]) -> list[str]:
    """The manifests and lock files, and the scripts that the command names."""
    if not command:
        return []
    return sorted({*filter(_MANIFEST.search, tracked), *isolation.named_files([command], tracked)})


def fingerprint(command: str, versions: Iterable[tuple[str, str]]) -> str:
    """One value for the command, each file's path and version, and the release that judges."""
    return sha256(ascii((__version__, command, sorted(versions))).encode()).hexdigest()


def built_from_source(top: str, tracked: Collection[str], made: Collection[str]) -> str:
    """One of the files that `prepare` made which may hold the project's own code, if there is any.

    Such a build is out of date after any change, so that a check would test the old code.
    """
    marks = ((path, mark) for path in made for mark in _ENVIRONMENTS if path.endswith(mark))
    environments = tuple(f"{path.removesuffix(mark)}/" for path, mark in marks)
    copies = tuple(
        f"node_modules/{os.fsdecode(name)}/package.json"
        for path in tracked
        if os.path.basename(path) == "package.json" and (file := Path(top, path)).is_file()
        for name in _OWN_PACKAGE.findall(file.read_bytes())
    )
    for path in sorted(made):
        if path.endswith(copies) or (path.endswith("/direct_url.json") and _is_built(top, path)):
            return path
        known = path.startswith(environments) or _INSTALLED.search(path) or _MANIFEST.search(path)
        if not known and os.path.isfile(os.path.join(top, path)):
            return path
    return ""


def _is_built(top: str, note: str) -> bool:
    """Whether this Python package is a copy of the checkout's code, or was compiled from it."""
    file = Path(top, note)
    if (copied_from(str(file)) + "/").startswith(f"{top}/"):
        return True
    record = file.with_name("RECORD")
    listed = record.read_bytes() if b"editable" in file.read_bytes() and record.exists() else b""
    return bool(re.search(rb"\.(so|dylib),", listed))
