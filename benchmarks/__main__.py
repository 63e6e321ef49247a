"""Measure Agora against its targets, and print Markdown tables. Exit 1 if one is missed."""

import argparse
import os
import platform
import sqlite3
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from tempfile import TemporaryDirectory

from benchmarks import subjects
from benchmarks.bench import PROJECT, Bench


def main() -> int:
    known = [module.name for module in iter_modules(subjects.__path__)]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(known)}; or all")
    parser.add_argument("--quick", action="store_true", help="small sizes, for development")
    parser.add_argument("--keep", metavar="DIR", help="work there, so `aged` can reuse its squares")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in known]:
        parser.error(f"there is no {unknown[0]}: choose from {', '.join(known)}")

    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores,"
        f" load {os.getloadavg()[0]:.1f}, Python {platform.python_version()},"
        f" SQLite {sqlite3.sqlite_version}{', quick sizes' if args.quick else ''}",
        flush=True,
    )
    missed, header = False, ""
    with TemporaryDirectory(prefix="agora-bench-") as root:
        bench = Bench(Path(args.keep or root).resolve(), quick=args.quick)
        bench.install("venv", "-c", PROJECT / "constraints.txt", PROJECT)
        for name in args.names or known:
            for row in import_module(f"{subjects.__name__}.{name}").measure(bench):
                if row.header() != header:
                    print(f"\n{(header := row.header())}")
                print(row, flush=True)
                missed |= not row.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
