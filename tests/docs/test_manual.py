"""The manual fails when it is wrong."""

import re
import subprocess

import pytest

import agora
from agora import durations
from agora.client import ledgers
from agora.debate import plan
from agora.hub import bodies
from agora.mcp import stdio
from agora.square import limits
from agora.square.authority import charter
from agora.square.authority.settings import DEFAULTS
from agora.square.deciding import counting, votes
from agora.square.talk import moderation
from agora.square.work import collisions

from support import BIN, PROJECT

INDEX = PROJECT / "docs/README.md"
MANUAL = sorted(PROJECT.glob("docs/*/*.md"))
PAGES = [PROJECT / "README.md", PROJECT / "SECURITY.md", INDEX, *MANUAL]


def test_the_reference_is_current():
    fresh = subprocess.check_output([BIN / "python", PROJECT / "scripts/reference.py"], text=True)

    assert (PROJECT / "docs/reference/commands.md").read_text() == fresh, "run `make docs`"


def test_the_index_lists_every_page():
    listed = {INDEX.parent / name for name in re.findall(r"\]\(([^)#]+)", INDEX.read_text())}

    assert not set(MANUAL) - listed
    assert list(INDEX.parent.glob("*.md")) == [INDEX]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))
def test_a_pages_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)", page.read_text()):
        file = page.parent / (target or page.name)
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_limits_are_those_of_the_code():
    units = {"KiB": 1024, "MiB": 1024**2, "days": 86400}
    rows = re.findall(
        r"\| ([^|]+) \| ([\d,]+) ?(\w*) \|$",
        (PROJECT / "docs/reference/limits.md").read_text(),
        re.MULTILINE,
    )

    stated = {what: int(n.replace(",", "")) * units.get(unit, 1) for what, n, unit in rows}

    assert stated == {
        "a message, a charter or a phase's note": limits.BODY,
        "a handle, or the name of a thread, value or file": limits.NAME,
        "recipients of a message, or voters": limits.RECIPIENTS,
        "questions in an ask": limits.QUESTIONS,
        "attachments of a message": limits.ATTACHMENTS,
        "a retry key or a decision's scope": limits.KEY,
        "a search": limits.SEARCH,
        "`--limit`": limits.PAGE,
        "a duration": durations.LONGEST,
        "the square's rules": charter.LENGTH,
        "the reason for a block": moderation.REASON,
        "paths in a claim": limits.PATHS,
        "a path": limits.PATH,
        "claims of one seat": limits.HELD,
        "their paths together": limits.HELD_TEXT,
        "paths that one seat shares, counted for each other seat": limits.SHARED,
        "those paths together": limits.SHARED_TEXT,
        "pairs of overlapping paths in one write": limits.MATCHES,
        "reported worktrees in a square": collisions.MAX_REPORTED,
        "standing collisions in a square": collisions.MAX_STANDING,
        "a request to `agora mcp`": stdio.LONGEST,
        "a ledger to verify, unless it is a file": ledgers.STREAMED,
        "a value, as given and as stored": limits.VALUE,
        "nesting in JSON": limits.NESTING,
        "a file": limits.FILE,
        "a vote's question": votes.QUESTION,
        "options of a vote": counting.OPTIONS,
        "an option": counting.OPTION,
        "a ballot": votes.BALLOT_LENGTH,
        "ballots of one voter": votes.BALLOTS_A_VOTER,
        "a debate's question": plan.QUESTION,
        "an option's title": plan.TITLE,
        "an option's description": plan.DESCRIPTION,
        "`--context`": plan.CONTEXT,
        "`--roles`": plan.ROLES_FILE,
        "a role's brief": plan.BRIEF,
        "a request": bodies.SMALL,
        "a request with files or a commit's paths": bodies.LARGE,
        "items in a request": bodies.ITEMS,
        "worktrees that a clone reports": limits.WORKTREES,
    }


def test_troubleshooting_names_real_refusals():
    source = "".join(file.read_text() for file in PROJECT.glob("src/agora/**/*.py"))
    page = (PROJECT / "docs/how-to/troubleshooting.md").read_text()

    codes = set(re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE))

    assert codes
    assert codes <= set(re.findall(r'Refusal\(\s*"(\w+)"', source))


def test_the_settings_are_documented_with_their_defaults():
    for name, default in DEFAULTS.items():
        assert f"| `{name}` | {default} |" in (PROJECT / "docs/reference/seats.md").read_text()


def test_every_public_name_exists_and_every_method_has_help():
    from agora import public

    assert {name for name in vars(public) if name[0] != "_"} == set(agora.__all__)
    assert all(method.__doc__ for name, method in vars(agora.Agora).items() if name[0] != "_")
