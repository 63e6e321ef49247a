"""The resolver: what two agents did to one file, and what comes of it."""

import subprocess
import sys
import time

import pytest

from agora.shipping.resolve import Hunk, candidates, with_markers


def encoded(*texts):
    return [text.encode() for text in texts]


def merges(path, base, ours, theirs):
    return [found.content.decode() for found in candidates(path, *encoded(base, ours, theirs))]


def marked(path, base, ours, theirs):
    return with_markers(path, *encoded(base, ours, theirs), ("main", "ada"))


def test_two_parameters_come_with_the_trunks_first_and_then_the_other_way():
    base = "def send(to):\n    post(to)\n"
    ours = "def send(to, cc):\n    post(to, cc)\n"
    theirs = "def send(to, bcc):\n    post(to, bcc)\n"

    assert merges("mail.py", base, ours, theirs) == [
        "def send(to, cc, bcc):\n    post(to, cc, bcc)\n",
        "def send(to, bcc, cc):\n    post(to, bcc, cc)\n",
    ]


def test_a_hunk_says_where_it_is_and_what_each_side_had():
    base, theirs = "import os\n\nA = [1]\n", "import os\n\nA = [1, 3]\n"
    ours = "import re\nimport os\n\nA = [1, 2]\n"

    first = candidates("a.py", *encoded(base, ours, theirs))[0]

    assert first.hunks == [Hunk(4, "A = [1]\n", "A = [1, 2]\n", "A = [1, 3]\n", "A = [1, 2, 3]\n")]


@pytest.mark.parametrize(
    ("path", "base", "ours", "theirs", "merged"),
    [
        ("a.py", "f()", "f(a=1)", "f(b=2)", "f(a=1, b=2)"),
        ("a.py", "f(c)", "f(a, c)", "f(b, c)", "f(a, b, c)"),
        ("a.py", "f(a)", "g(a)", "f(a, b)", "g(a, b)"),
        ("a.py", "f(a, b)", "f(b)", "f(a, b, c)", "f(b, c)"),
        ("a.py", "f(a)", "f(g(a))", "f(a, b)", "f(g(a), b)"),
        ("a.py", "f(a)", "f(a, x=1)", "f(a, b)", "f(a, b, x=1)"),
        ("a.py", "x = (a,)", "x = (a, b)", "x = (a, c)", "x = (a, b, c)"),
        ("a.py", "x = 1", "x = 1  # why", "x = 2", "x = 2  # why"),
        (
            "a.py",
            "x = a and b",
            "x = a and b and c",
            "x = a and b and d",
            "x = a and b and c and d",
        ),
        ("a.py", "f(a)", "f(\n    a,\n    b,\n)", "f(a, c)", "f(\n    a,\n    b,\n    c,\n)"),
        ("a.py", "f(\n    a,\n)", "f(a, b)", "f(\n    a,\n    c,\n)", "f(a, b, c)"),
        (
            "a.py",
            "f(\n    a, b\n)",
            "f(\n    a,\n    b,\n    c,\n)",
            "f(\n    a, b, d\n)",
            "f(\n    a,\n    b,\n    c,\n    d,\n)",
        ),
        (
            "a.py",
            "from m import b",
            "from m import (\n    b,\n    c,\n)",
            "from m import a, b",
            "from m import (\n    a,\n    b,\n    c,\n)",
        ),
        (
            "a.py",
            "from m import b",
            "from m import a, b",
            "from m import b, a",
            "from m import a, b",
        ),
        (
            "a.py",
            "import os",
            "import os\nimport sys\nimport time",
            "import os\nimport re\nimport time",
            "import os\nimport re\nimport sys\nimport time",
        ),
        (
            "a.py",
            "import os\nimport sys",
            "import re\nimport os\nimport sys\nx = 1",
            "import os\nimport sys\nimport re\ny = 1",
            "import re\nimport os\nimport sys\nx = 1\ny = 1",
        ),
        (
            "a.py",
            "x = [\n    'a',\n]",
            "x = [\n    'a',\n    'b'  # bee\n]",
            "x = [\n    'a',\n    'c'\n]",
            "x = [\n    'a',\n    'b',  # bee\n    'c'\n]",
        ),
        (
            "a.json",
            '{\n  "a": {\n    "x": 1\n  }\n}',
            '{\n  "a": {\n    "x": 1\n  },\n  "b": 2\n}',
            '{\n  "a": {\n    "x": 1\n  },\n  "c": 3\n}',
            '{\n  "a": {\n    "x": 1\n  },\n  "b": 2,\n  "c": 3\n}',
        ),
        (
            "a.toml",
            "[a]\nx = 1",
            "[a]\nx = 1\n\n[b]\ny = 2",
            "[a]\nx = 1\nz = 3",
            "[a]\nx = 1\nz = 3\n\n[b]\ny = 2",
        ),
        (
            "a.toml",
            "x = 1",
            "x = 1\n[[bin]]\nname = 'a'",
            "x = 1\n[[bin]]\nname = 'b'",
            "x = 1\n[[bin]]\nname = 'a'\n[[bin]]\nname = 'b'",
        ),
        (
            "a.yml",
            "a:\n  x: 1",
            "a:\n  x: 1\nb: 2",
            "a:\n  x: 1\n  y: 3",
            "a:\n  x: 1\n  y: 3\nb: 2",
        ),
        ("a.ts", "type T = A;", "type T = A | B;", "type T = A | C;", "type T = A | B | C;"),
        (
            "a.tsx",
            "import { b } from 'm';",
            "import { a, b } from 'm';",
            "import { b, c } from 'm';",
            "import { a, b, c } from 'm';",
        ),
        ("a.rs", "use m::{a};", "use m::{a, b};", "use m::{a, c};", "use m::{a, b, c};"),
        (
            "a.go",
            "package a\nimport (\n)",
            'package a\nimport (\n\t"io"\n\t"os"\n)',
            'package a\nimport (\n\t"fmt"\n\t"os"\n)',
            'package a\nimport (\n\t"io"\n\t"fmt"\n\t"os"\n)',
        ),
        ("a.c", "int f(int a);", "int f(int a, int b);", "long f(int a);", "long f(int a, int b);"),
        (
            "CHANGES.md",
            "# Changes\n\n## 1.0",
            "# Changes\n\n## Next\n- Faster.\n\n## 1.0",
            "# Changes\n\n## Next\n- Safer.\n\n## 1.0",
            "# Changes\n\n## Next\n- Faster.\n- Safer.\n\n## 1.0",
        ),
        (
            "a.md",
            "The hub keeps one record\nof all that was said.",
            "The small local hub keeps\none record of all that was said.",
            "The hub keeps one record\nof all that was decided.",
            "The small local hub keeps\none record of all that was decided.",
        ),
    ],
)
def test_separators_brackets_and_wrapping_come_out_right(path, base, ours, theirs, merged):
    assert merges(path, base + "\n", ours + "\n", theirs + "\n")[0] == merged + "\n"


@pytest.mark.parametrize(
    ("base", "ours", "theirs"),
    [
        ("limit = 1", "limit = 2", "limit = 3"),
        ("limit = 30", "limit = 60", "limit = 30 * 2"),
        ("x = a", "x = a + 1", "x = a * 2"),
        ("x = a", "x = a and b", "x = a or c"),
        ("ok = a < b", "ok = a <= b", "ok = a < b + 1"),
        ("version = 1.2.3", "version = 1.3.3", "version = 1.2.4"),
        (
            "say('one two three four five')",
            "say('1 two three four five')",
            "say('one two three four 5')",
        ),
        ("f(a)", "f(a, x=1)", "f(a, x=2)"),
        ("f(a)", "f(0, a)", "f(a, 0)"),
        ("f(a, b)", "f(a)", "f(a, c)"),
        ("f(a)", "f()", "f(a, b)"),
        ("f(a)", "f(a, c).g(b)", "f(a, c, d).h(b)"),
        ("x = 1  # a", "x = 1  # b", "x = 1  # c"),
        ("a()\nb(1)\nc()", "a()\nc()", "a()\nb(2)\nc()"),
        ("a()\nb()\nc()\nd()", "a()\nd()", "a()\nb()\nnew()\nc()\nd()"),
    ],
)
@pytest.mark.parametrize("path", ["a.py", "a.unknown"])
def test_two_changes_of_the_same_words_stay_in_conflict(path, base, ours, theirs):
    assert merges(path, base + "\n", ours + "\n", theirs + "\n") == []
    assert merges(path, base + "\n", theirs + "\n", ours + "\n") == []


@pytest.mark.parametrize(
    ("path", "base", "addition"),
    [
        ("a.py", "x = 0\n@", "def test_a():\n    assert VALUE\n"),
        ("a.py", "class A:\n    x = 0\n@", "    def f(self):\n        return VALUE\n"),
        ("a.py", "x = 0\n@", "LIMIT = VALUE\n"),
        ("a.py", "def f(self):\n    a()\n@", "    self.limit = VALUE\n"),
        ("a.py", "def f(\n    a,\n@): ...\n", "    b=VALUE,\n"),
        ("a.py", "f(\n    a,\n@)\n", "    b=VALUE,\n"),
        ("a.py", "x = {\n    'a': 0,\n@}\n", "    'b': VALUE,\n"),
        ("a.py", "def f():\n    a()\n@", "    return VALUE\n"),
        ("a.py", "syntax of the future\n@", "def f():\n    return VALUE\n"),
        ("a.json", '{\n@  "a": 0\n}\n', '  "b": VALUE,\n'),
        ("tsconfig.json", '{\n  // why\n@  "a": 0\n}\n', '  "b": VALUE,\n'),
        ("a.toml", "a = 0\n@", "b = VALUE\n"),
        ("a.yaml", "a: !Ref x\n@", "b: VALUE\n"),
        ("a.go", "package a\n@", "func F() int { return VALUE }\n"),
        ("a.go", "package a\n@", "func (t *T) F() int { return VALUE }\n"),
        ("a.go", "package a\ntype T struct {\n\tA int\n@}\n", "\tB [VALUE]int\n"),
        ("a.go", "package a\nvar x = T{\n\tA: 0,\n@}\n", "\tB: VALUE,\n"),
        ("a.ts", "let a;\n@", "export const b = VALUE;\n"),
        ("a.ts", "interface T {\n  a: 0;\n@}\n", "  b?: VALUE;\n"),
        ("a.js", "class T {\n  a() {}\n@}\n", "  b() { return VALUE; }\n"),
        ("a.js", "f({\n  a: 0,\n@});\n", "  b: VALUE,\n"),
        ("a.js", "let a;\n@", "it('works', () => { check(VALUE); });\n"),
        ("a.jsx", "f(<A\n  a={0}\n@/>);\n", "  b={VALUE}\n"),
        ("a.rs", "fn a() {}\n@", "#[test]\nfn b() { check(VALUE); }\n"),
        ("a.rs", "struct T {\n    a: u8,\n@}\n", "    b: [u8; VALUE],\n"),
        ("A.java", "class A {\n  int a;\n@}\n", "  int b(int x) { return VALUE; }\n"),
        ("a.rb", "class A\n  def a; end\n@end\n", "  def b\n    VALUE\n  end\n"),
        ("a.sh", "set -e\n@", "b() {\n  echo VALUE\n}\n"),
        ("a.c", "int a;\n@", "int b(void)\n{\n  return VALUE;\n}\n"),
        ("a.md", "# A\n@", "\nText VALUE.\n\n## Usage\n\nRun VALUE.\n"),
        ("a.ini", "[a]\nx = 0\n@", "b = VALUE\n"),
        ("requirements.txt", "a\n@", "b==VALUE\n"),
    ],
)
def test_one_name_is_never_defined_twice(path, base, addition):
    ours, theirs = (base.replace("@", addition.replace("VALUE", value)) for value in "12")

    assert merges(path, base.replace("@", ""), ours, theirs) == []


def test_a_name_that_a_side_defines_twice_itself_is_no_fault():
    base = "class A:\n    pass\n"
    pair = "    @property\n    def x(self): ...\n    @x.setter\n    def x(self, to): ...\n"

    assert merges("a.py", base, base + pair, base + pair.replace("x", "y"))


def test_methods_of_two_types_may_share_a_name():
    base = "package a\n"
    ours, theirs = (f"{base}\nfunc (t *{name}) Close() {{}}\n" for name in "AB")

    assert merges("a.go", base, ours, theirs)


def test_two_tests_that_look_alike_each_keep_their_decorators_and_assertions():
    def case(name):
        return (
            f"\n\n@slow\ndef test_{name}():\n    hub = start()\n    hub.{name}()\n    assert hub\n"
        )

    base = case("old").lstrip()

    first = merges("test_a.py", base, base + case("post"), base + case("read"))[0]

    assert first == base + case("post") + case("read")


def test_each_call_keeps_its_own_error_check():
    def call(name):
        return f"\terr = {name}()\n\tif err != nil {{\n\t\treturn err\n\t}}\n"

    def file(*calls):
        return f"package a\n\nfunc F() (err error) {{\n{''.join(calls)}\treturn nil\n}}\n"

    assert merges("a.go", file(), file(call("a")), file(call("b")))[0] == file(call("a"), call("b"))


@pytest.mark.parametrize(
    ("path", "start", "end"), [("a.py", "def {}():\n", ""), ("a.js", "function {}() {{\n", "}\n")]
)
def test_each_side_extends_a_function_and_adds_another_after_it(path, start, end):
    def function(name, *calls):
        return start.format(name) + "".join(f"    {call}()\n" for call in calls) + end

    ours = function("f", "x", "a") + "\n" + function("a", "one")
    theirs = function("f", "x", "b") + "\n" + function("b", "two")

    assert merges(path, function("f", "x"), ours, theirs)[0] == "\n".join(
        [function("f", "x", "a", "b"), function("a", "one"), function("b", "two")]
    )


def test_a_docstring_takes_what_each_side_wrote():
    file = 'def f():\n    """Send it.{}"""\n'.format
    more = "\n\n    {}\n    ".format

    assert merges("a.py", file(""), file(more("Retries.")), file(more("Logs.")))[0] == file(
        "\n\n    Retries.\n\n    Logs.\n    "
    )
    assert merges("a.md", "Sends.\n", "Sends. Retries.\n", "Sends. Logs too.\n")[0] == (
        "Sends. Retries. Logs too.\n"
    )


def test_two_examples_each_keep_the_import_that_they_share():
    base = "# Guide\n\n## One\n\nText.\n"
    ours, theirs = (f"\n```python\nimport agora\n\nagora.{name}()\n```\n" for name in "ab")

    assert merges("a.md", base, base + ours, base + theirs)[0] == base + ours + theirs


def test_two_new_sections_that_share_a_line_each_stay_whole():
    base = "Version 1\n---------\n"
    ours, theirs = (f"Version {n}\n---------\n\nUnreleased\n\n- Fix {n}.\n\n" for n in "32")

    assert merges("CHANGES.rst", base, ours + base, theirs + base)[0] == ours + theirs + base


def test_a_decorator_stays_on_its_function():
    base = "def f(): ...\n"

    assert merges("a.py", base, "@cache\n" + base, "def g(): ...\n" + base) == [
        "def g(): ...\n@cache\ndef f(): ...\n"
    ]


def test_an_else_stays_with_its_if():
    base = "if a:\n    one()\n"
    ours, theirs = base + "if b:\n    two()\n", base + "else:\n    three()\n"

    assert merges("a.py", base, ours, theirs) == [theirs + "if b:\n    two()\n"]


def test_a_test_is_not_put_inside_the_others_string():
    base = "class TestA:\n    x = 1\n"
    ours = '    def test_a(self):\n        text = """\ndef f():\n"""\n        assert text\n'
    theirs = "    def test_b(self):\n        assert 1\n"

    first = merges("a.py", base, base + ours, base + theirs)[0]

    assert first == base + ours + theirs


def test_a_statement_is_not_left_behind_by_its_deleted_function():
    kept = "def f():\n    a()\n"
    base = kept + "def g():\n    b()\n"

    assert merges("a.py", base, kept, base + "    c()\n") == []


def test_an_edit_follows_its_line_into_a_new_block_but_an_added_statement_does_not():
    base = "def f():\n    save(a)\n    done()\n"
    locked = "def f():\n    with lock:\n        save(a)\n        done()\n"

    assert merges("a.py", base, locked, base.replace("(a)", "(a, b)")) == [
        locked.replace("(a)", "(a, b)")
    ]
    assert merges("a.py", base, locked, base.replace("    done", "    log()\n    done")) == []


def test_an_edit_is_not_made_to_only_one_of_two_copies():
    base = "def f():\n    send(to, text)\n"
    fast = "    if a:\n        send(to, text, fast=True)\n"
    split = f"def f():\n{fast}    else:\n        send(to, text)\n"

    assert merges("a.py", base, split, base.replace("text", "text, retry=3")) == []


def test_hunks_that_need_opposite_orders_get_them():
    file = "def f(a{}): ...\n\n\nx = 0\n\n\ndef g(a{}): ...\n".format

    assert merges("a.py", file("", ""), file(", b=1", ", c"), file(", d", ", e=1")) == [
        file(", d, b=1", ", c, e=1")
    ]


def test_two_new_files_of_one_name_become_one_if_they_can_be_read():
    ours, theirs = (f"import os\n\n\ndef test_{name}():\n    assert os\n" for name in "ab")

    assert merges("test_a.py", "", ours, theirs)[0] == ours + "\n\ndef test_b():\n    assert os\n"
    assert merges(".gitignore", "", "dist/\n*.log\n", "*.log\n.env\n")[0] == "dist/\n*.log\n.env\n"
    assert merges("deploy.sh", "", "rsync -a . host:\n", "scp -r . host:\n") == []


def test_markers_stand_only_at_the_hunk_that_needs_a_person():
    file = "import {}\n\n\ndef f(): ...\n\n\nLIMIT = {}\n".format

    result = marked("a.py", file("a", 1), file("a, b", 2), file("a, c", 3))

    assert result.content.decode() == (
        "import a, b, c\n\n\ndef f(): ...\n\n\n"
        "<<<<<<< main\nLIMIT = 2\n=======\nLIMIT = 3\n>>>>>>> ada\n"
    )
    assert [(hunk.line, hunk.merged) for hunk in result.hunks] == [(1, "import a, b, c\n"), (7, "")]


def test_two_definitions_far_apart_are_both_marked():
    base = "x = [0]\ny = 0\nz = 0\nw = 0\n"
    ours = base.replace("[0]", "[0, 1]").replace("z =", "def f(): return 1\nz =")
    theirs = base.replace("[0]", "[0, 2]") + "def f(): return 2\n"

    hunks = marked("a.py", base, ours, theirs).hunks

    assert [(hunk.ours, hunk.theirs) for hunk in hunks if not hunk.merged] == [
        ("def f(): return 1\n", ""),
        ("", "def f(): return 2\n"),
    ]
    assert hunks[0].merged == "x = [0, 1, 2]\n"


def test_a_statement_whose_function_was_split_above_it_is_marked():
    base = "def f():\n    a()\n    b()\n    c()\n"
    ours = base.replace("    b()", "def g():\n    b()")

    assert marked("a.py", base, ours, base + "    d()\n").hunks == [
        Hunk(6, "", "", "    d()\n", "")
    ]


def test_a_hunk_that_resolves_to_nothing_is_not_taken_for_a_conflict():
    (result,) = candidates("a.py", *encoded("a()\nb()\nc()\n", "b()\nc()\n", "a()\nc()\n"))

    assert result.content == b"c()\n"
    assert result.hunks[0].merged


@pytest.mark.parametrize(
    "start", [b"\0\n", b"caf\xe9\n", b"x\n" * 600_000], ids=["nul", "latin", "big"]
)
def test_what_is_not_small_text_is_left_alone(start):
    versions = (start, start + b"a\n", start + b"b\n")

    assert candidates("a.txt", *versions) == []


def test_markers_keep_bytes_that_are_not_utf8_and_spare_a_binary_file():
    latin = with_markers("a.txt", b"", b"caf\xe9\n", b"tea\n", ("main", "ada"))
    binary = with_markers("a.png", b"\0", b"\0a", b"\0b", ("main", "ada"))

    assert latin.content == b"<<<<<<< main\ncaf\xe9\n=======\ntea\n>>>>>>> ada\n"
    assert latin.hunks[0].ours == "caf\ufffd\n"
    assert binary == (b"\0a", [Hunk(1, "", "", "", "")])


def test_too_many_hunks_are_left_alone():
    def file(added):
        return "".join(f"f{n}(a{added})\nkeep{n}()\n" for n in range(201))

    assert merges("a.py", file(""), file(", b"), file(", c")) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "versions",
    [
        lambda n: ["x\n" * n, "x\n" * n + "a\n" * n, "x\n" * n + "b\n" * n],
        lambda n: ["x\ny\n" * n, "y\nx\nx\n" * n, "y\ny\nx\n" * n],
        lambda n: ["\n" * n, "a\n\n" * n, "\n\nb\n" * n],
        lambda n: ["".join(f"{side}{i}(x)\n" for i in range(n)) for side in "abc"],
        lambda n: ["".join(f"{side}f{i}(x)\n" for i in range(n)) for side in ("", " ", "  ")],
        lambda n: ["".join(f"f{i}\n{side}{i}\n" for i in range(n)) for side in "aba"],
        lambda n: ["[" + "x, " * n + end + "]\n" for end in "abc"],
        lambda n: [text * n + end + "\n" for end in "abc" for text in ["'(\\\" "]],
    ],
)
def test_big_files_take_time_in_proportion(versions):
    def seconds(size):
        started = time.process_time()
        with_markers("a.txt", *(text.encode() for text in versions(size)), ("main", "ada"))
        return time.process_time() - started

    assert seconds(8000) < 20 * seconds(1000) + 0.5


def test_without_its_libraries_it_still_resolves_and_guesses_at_names(monkeypatch):
    monkeypatch.setitem(sys.modules, "tree_sitter", None)
    base = "package a\n"

    assert merges("a.go", base, base + "func A() {}\n", base + "func B() {}\n")
    assert not merges("a.go", base, base + "func A() { a() }\n", base + "func A() { b() }\n")


def test_importing_it_loads_no_library():
    code = "import sys, agora.shipping.resolve; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout

    assert "agora.shipping.resolve" in loaded
    assert "tree_sitter" not in loaded
    assert "ruamel" not in loaded
