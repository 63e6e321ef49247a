"""The rig's own checks can fail, also on a page whose policy forbids every script."""

import pytest

from support.static_server import served

STRICT = """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src *">"""


def document(body):
    head = f'<!doctype html><html lang="en"><title>A page</title>{STRICT}'
    return f"{head}<main><h1>A page</h1>{body}</main>"


@pytest.fixture
def visit(tmp_path, page):
    (tmp_path / "favicon.ico").touch()

    def visit(body):
        (tmp_path / "index.html").write_text(document(body))
        page.goto(url)

    with served(tmp_path) as url:
        yield visit


def test_axe_finds_a_button_without_a_name(visit, page, axe):
    visit("<button></button>")
    with pytest.raises(AssertionError, match="button-name"):
        axe(page)


def test_a_console_error_is_a_fault(visit, faults):
    visit("<script>document.title = 'ran'</script>")
    assert "Content Security Policy" in faults.pop()


def test_a_request_to_another_origin_is_a_fault(visit, faults, tmp_path):
    with served(tmp_path) as other:
        visit(f'<img alt="" src="{other}picture.png">')
    assert f"a request to another origin: {other}picture.png" in faults
    faults.clear()
