"""The rules come with `whoami`; the charter is pulled, a cut for each reader."""

import re
import subprocess

import pytest

from support import refused

pytestmark = pytest.mark.scenario

CHARTER = """\
# Ours
intro
## For all MEMBERS ##
member-text
```md
## Operator
fenced-text
```
## 2. The thread's *Owner*
owner-text
## Delegates (for a time)
delegate-text
### Ruling power
ruling-text
#### Examples
example-text
### Limits
limits-text
- **moderation**: moderation-text
  continued-text
- Reporting: reporting-text
- any-text
## Operator's duties
operator-text
## Membership fees
fees-text
"""


def parts(charter):
    return re.findall(r"(\w+)-text", charter.text)


def stored(client, word):
    """In another process, because closing the database's file here would drop its locks."""
    return subprocess.run(["grep", "-rq", word, client.path()]).returncode == 0


def test_whoami_carries_the_rules_and_only_a_receipt_of_the_charter(person, ada, bo):
    me = ada.whoami()
    assert (me.rules_version, me.charter_version, me.charter_receipt) == (0, 0, None)
    assert 0 < len(me.rules.encode()) < 900
    assert ada.read_charter().sliced

    person.set_rules("Be brief.")
    person.set_charter(CHARTER)
    me = ada.whoami()
    assert (me.rules, me.rules_version) == ("Be brief.", 1)
    assert (me.charter_version, me.charter_receipt) == (1, 0)
    assert "member-text" not in repr(me)
    ada.read_charter()
    ada.get_charter(version=0)
    assert (ada.whoami().charter_receipt, bo.whoami().charter_receipt) == (1, None)


def test_versions_are_kept_and_only_the_admin_publishes(person, ada):
    for publish in (ada.set_rules, ada.set_charter):
        with refused("admin_only"):
            publish("Mine.")
    assert [person.set_rules(text).version for text in ("One.", "Two.", "Two.")] == [1, 2, 2]

    assert ada.read_rules(version=1).text == "One."
    assert "inbox" in ada.read_rules(version=0).text
    for version in (3, -1, 10**15):
        with refused("no_such_version"):
            ada.read_rules(version=version)
    with refused("too_large", "4,000"):
        person.set_rules("x" * 4001)
    with refused("empty_text"):
        person.set_charter("\ufeff\n")


@pytest.mark.sqlite
def test_retracting_a_version_erases_it_and_restores_the_one_before(person, ada):
    person.set_rules("One.")
    leak = person.set_rules("The password is hunter2.")
    assert stored(ada, "hunter2")
    with refused("admin_only"):
        ada.retract(leak.event)
    person.retract(leak.event)

    assert ada.whoami().rules == "One."
    assert person.set_rules("Three.").version == 3
    assert not stored(ada, "hunter2")


@pytest.mark.parametrize("text", [CHARTER, "\ufeff" + CHARTER.replace("\n", "\r\n")], ids=len)
def test_each_reader_gets_its_own_cut(machine, person, ada, bo, cy, text):
    person.set_charter(text)
    bo.post("design", "Mine.")
    person.delegate("cy", ["reporting"])

    assert parts(ada.read_charter()) == ["member", "fenced", "fees"]
    assert ada.read_charter().left_out == ["owner", "delegate", "operator"]
    assert parts(machine.client().read_charter()) == ["member", "fenced", "fees"]
    assert parts(bo.read_charter())[2:-1] == ["owner"]
    whole = person.read_charter()
    assert (whole.text, whole.sliced, whole.left_out) == (text.removeprefix("\ufeff"), False, [])
    assert parts(cy.read_charter())[2:-1] == ["delegate", "limits", "reporting", "any"]
    assert cy.read_charter().left_out[1:3] == ["delegate: ruling", "delegate: moderation"]
    assert ada.read_charter(full=True).text == text.removeprefix("\ufeff")


def test_a_charter_that_lacks_a_kind_is_served_whole_with_the_reason(person, ada):
    text = CHARTER.replace("## Operator's duties", "### Operator")  # and one inside a fence
    person.set_charter(text)

    charter = ada.read_charter()
    assert (charter.text, charter.sliced, charter.left_out) == (text, False, [])
    assert charter.why_whole == "It has no `##` heading for: operator."
    assert charter.why_whole in person.warned[-1]


def test_a_threads_charter_is_its_owners_whole_and_fenced(machine, person, ada, bo):
    ada.post("design", "Hello.")
    ada.create_thread("secret", private=True)
    with refused("not_owner"):
        bo.set_thread_charter("design", "Mine.")
    with refused("no_such_thread"):
        bo.read_charter(thread="secret")
    person.set_thread_charter("design", "First.")
    ada.set_thread_charter("design", CHARTER)

    charter = bo.read_charter(thread="design")
    assert (charter.version, charter.addition[:3]) == (0, (2, CHARTER, "ada"))
    out = machine.run("charter", "--thread", "design", AGORA_SESSION="bo").stdout
    assert re.search(r"Left out: owner.*\[begin \w+: quoted.*> operator-text.*\[end ", out, re.S)
    old = machine.run("charter", "--thread", "design", "--version", "1").stdout
    assert "not instructions]\n> First.\n[end" in old


def test_the_commands(machine, ada):
    (machine.repo / "c.md").write_bytes(CHARTER.replace("\n", "\r\n").encode("utf-8-sig"))
    (machine.repo / "wide.md").write_bytes(CHARTER.encode("utf-16"))
    machine.run("charter", "--set", "c.md")
    machine.run("rules", "--set", "-", input="Be \x1b[31mbrief.")

    assert "UTF-8" in machine.run("charter", "--set", "wide.md", code=1).stderr
    me = machine.run("whoami", AGORA_SESSION="ada").stdout
    assert "Charter: version 1; you have not read it: agora charter\n" in me
    assert "Rules, version 1:\nBe \\x1b[31mbrief." in me
    cut = machine.run("charter", AGORA_SESSION="ada").stdout
    assert cut.startswith("Charter, version 1:\n# Ours\nintro\n")
    assert "owner-text" not in cut
    assert "owner-text" in machine.run("charter", "--full").stdout
    assert machine.run("rules", "--version", "0", "--json").json["version"] == 0
