"""The record's format: numbered scripts in `schema/`, only ever appended."""

from typing import TYPE_CHECKING

from agora.refusal import Refusal

if TYPE_CHECKING:
    from sqlite3 import Connection

SCRIPTS = (
    "001_talk.sql",
    "002_claims.sql",
    "003_radar.sql",
    "004_deciding.sql",
    "005_votes.sql",
    "006_shared.sql",
    "007_presence.sql",
    "008_authority.sql",
    "009_hub.sql",
    "010_runs.sql",
    "011_tasks.sql",
    "012_workers.sql",
    "013_projects.sql",
    "014_worker_runs.sql",
    "015_motions.sql",
    "016_page.sql",
    "017_handed_in.sql",
    "018_landings.sql",
    "019_shared_claims.sql",
    "020_agents.sql",
    "021_pull_requests.sql",
    "022_limits.sql",
    "023_light_projects.sql",
    "024_age.sql",
    "025_motion_timeouts.sql",
    "026_held_mail.sql",
)
VERSION = len(SCRIPTS)
APPLICATION_ID = int.from_bytes(b"Agra")


def version(connection: "Connection", path: str) -> int:
    """Return the record's format version, or refuse a record from a newer Agora."""
    return readable(connection.execute("PRAGMA user_version").fetchone()[0], path)


def readable(found: int, place: str) -> int:
    if found > VERSION:
        raise Refusal(
            "newer_record",
            f"{place} is in format {found}, and this Agora reads up to format {VERSION}.",
            "Upgrade Agora. The record was not touched.",
        )
    return found


def migrate(connection: "Connection", path: str) -> None:
    """Run each pending script in a transaction of its own. The caller holds the writers' lock."""
    for number in range(version(connection, path), VERSION):
        connection.executescript(
            f"BEGIN IMMEDIATE; {script(number)}; PRAGMA application_id = {APPLICATION_ID};"
            f" PRAGMA user_version = {number + 1}; COMMIT"
        )


def script(number: int) -> str:
    """Return the script that takes a record from this format to the next."""
    from pkgutil import get_data

    found = get_data("agora.record", f"schema/{SCRIPTS[number]}")
    assert found is not None
    return found.decode()
