"""Real Chromium, for `make test-browser`. A page that errs or looks elsewhere fails its test."""

import os
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from support import PROJECT

AXE = PROJECT / ".tools/browser/node_modules/axe-core/axe.min.js"
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    program = shutil.which("chromium")
    assert program, "These tests need `chromium` on PATH."
    env = {"HOME": str(tmp_path_factory.mktemp("chromium")), "PATH": "/usr/bin:/bin"}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=OFFLINE, env=env)
        yield browser
        browser.close()


@pytest.fixture
def faults():
    """What went wrong in the test's pages. A test that expects a fault takes it out."""
    found = []
    yield found
    assert not found


@pytest.fixture
def new_page(browser, faults):
    """A page with cookies of its own, held to the origin that it visits first.

    Keywords go to Playwright's `new_context`, such as `color_scheme` or `viewport`.
    """
    contexts = []

    def new_page(**options):
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | options)
        contexts.append(context)
        context.set_default_timeout(60_000)
        visited = []

        def elsewhere(url):
            visited.append(urlsplit(url).netloc)
            return visited[-1] != visited[0]

        def stop(route):
            faults.append(f"a request to another origin: {route.request.url}")
            route.abort()

        def logged(message):
            if message.type == "error":
                faults.append(f"console: {message.text} ({message.location['url']})")

        context.route(elsewhere, stop)
        context.on("console", logged)
        context.on("weberror", lambda thrown: faults.append(f"uncaught: {thrown.error}"))
        return context.new_page()

    yield new_page
    for context in contexts:
        context.close()


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture(scope="session")
def axe():
    """`axe(page, *rules)` fails on what axe-core finds in the page, by default with all rules."""
    source = AXE.read_text()

    def axe(page, *rules):
        # The debugger evaluates this, so the page's content security policy stays in force.
        # Preloading would fetch the stylesheets again, which such a policy forbids.
        if not page.evaluate("'axe' in window"):
            page.evaluate(f"() => {{ {source} }}")
        options = {"preload": False, "resultTypes": ["violations"]}
        options |= {"runOnly": list(rules)} if rules else {}
        violations = page.evaluate("async (o) => (await axe.run(o)).violations", options)
        found = [
            f"{rule['id']} at {node['target']}: {node['failureSummary']}"
            for rule in violations
            for node in rule["nodes"]
        ]
        assert not found, "\n".join([page.url, *found])

    return axe


@pytest.fixture(scope="session")
def screenshot():
    """`screenshot(page, name)` saves a picture, if AGORA_SCREENSHOTS names a folder."""

    def screenshot(page, name, full_page=True):
        if folder := os.environ.get("AGORA_SCREENSHOTS"):
            # Hiding the caret takes an inline style, which a strict policy reports as an error.
            page.screenshot(path=Path(folder, f"{name}.png"), full_page=full_page, caret="initial")

    return screenshot
