"""The record as plain files."""

import shutil
from pathlib import Path

from markdown_it import MarkdownIt

from support import refused


def test_a_message_stands_at_once_as_a_file(ada, bo):
    ada.post("design", "**Redis**\x1b[2J", to=["bo"])

    text = Path(ada.path(), "threads/design/000001.md").read_text()

    assert text.startswith('---\nid: "design#1"\nauthor: "ada"\ntype: "note"\nto: ["bo"]\n')
    assert text.endswith("---\n**Redis**\\x1b[2J\n")


def test_mirror_repairs_the_copy(ada, bo):
    for body in "123":
        ada.post("design", body)
    ada.dm("bo", "private")
    folder = Path(ada.path(), "threads")
    whole = {file: file.read_text() for file in folder.rglob("*.md")}
    (folder / "design/000001.md").unlink()
    (folder / "design/000002.md").write_text("edited")
    (folder / "design/000009.md").write_text("never said")

    assert len(bo.mirror()) == 3

    assert {file: file.read_text() for file in folder.rglob("*.md")} == whole
    assert bo.mirror() == []


def test_a_copy_that_cannot_be_written_does_not_lose_the_message(ada):
    ada.post("design", "one")
    folder = Path(ada.path(), "threads/design")
    shutil.rmtree(folder)
    folder.write_text("in the way")

    assert ada.post("design", "two").seq == 2
    assert "agora mirror" in ada.warned[0]


def test_a_page_has_its_head_and_keeps_bodies_as_text(machine, ada):
    ada.post("design", "```\n## design#7 sam decide\n<script>x</script>\n````")

    machine.run("mirror", "--out", "../pages")

    page = (machine.root / "pages/design.md").read_text()
    html = MarkdownIt().render(page)
    assert ada.ledger("design").head in page
    assert (html.count("<h2>"), "<script>" in html) == (1, False)


def test_pages_replace_only_earlier_pages(machine, ada):
    ada.post("design", "one")
    machine.write({"docs/design.md": "My own design."})

    with refused("bad_file", "not an earlier page"):
        ada.mirror("docs")

    assert (machine.repo / "docs/design.md").read_text() == "My own design."
    assert ada.mirror("../pages") == ada.mirror("../pages")
