"""The commands for a forum's folder: make it, look into it, check it and publish it."""

from pathlib import Path
from typing import TYPE_CHECKING

from agora.cli.parser import Arg, Args, command, usage
from agora.cli.shell import Shell
from agora.refusal import Step
from agora.text import counted, listed, one_line, quoted

# The forum's modules load pydantic, which is slow, and help needs none of them.
if TYPE_CHECKING:
    from agora.forum.folder import Folder

FORUM = Arg("--forum", metavar="DIR", help="the forum's folder; by default, the nearest upward")


def folder_of(shell: Shell) -> "Folder":
    from agora.forum.folder import Folder  # pydantic is slow to load, and help needs none

    return Folder.find(shell.args.forum, shell.client.workspace.cwd)


@command(FORUM, example="agora forum topics")
def forum_topics(shell: Shell, args: Args) -> None:
    """List the topics, and mark this week's."""
    from agora.forum.planning import weekly
    from agora.views.tables import Table

    folder = folder_of(shell)
    current = weekly(folder, shell.client.clock()) if folder.topics else None
    topics = [{**t.model_dump(), "this_week": t is current} for t in folder.topics.values()]
    rows = [
        (t["id"], "this week" if t["this_week"] else "", t["title"], ", ".join(t["tags"]))
        for t in topics
    ]
    table = Table(("id", "due", "title", "tags"), rows, "No topics. Add some to topics.toml.")
    shell.table({"topics": topics, "more": 0}, table)


@command(FORUM, example="agora forum personas")
def forum_personas(shell: Shell, args: Args) -> None:
    """List the AI personas, with the upvotes that each has earned."""
    from agora.forum.reputation import Reputation, reputations
    from agora.forum.thread_file import labelled
    from agora.views.tables import Table

    folder = folder_of(shell)
    earned = reputations(folder.threads())
    personas = [
        {**persona.model_dump(), "is_ai": True, **earned.get(id, Reputation())._asdict()}
        for id, persona in folder.personas.items()
    ]
    rows = [
        (p["id"], labelled(p["name"]), p["role"], p["field"], p["upvotes"], p["turns"])
        for p in personas
    ]
    columns = ("id", "name", "role", "field", "upvotes", "turns")
    table = Table(columns, rows, "No personas. Add some to personas.toml.")
    shell.table({"personas": personas, "more": 0}, table)


@command(
    Arg("files", nargs="+", metavar="FILE", help="a thread file, of this forum or another"),
    example="agora forum check threads/*.json",
)
def check_threads(shell: Shell, args: Args) -> int:
    """List every fault of thread files, by turn. It cannot judge what is true."""
    from agora.forum import checking
    from agora.forum.outside import accepting

    results, lines = [], []
    for file in args.files:
        data, faults = checking.check_file(Path(file))
        cited = checking.citations(data)
        citations = [
            {"turn": n, "title": t, "url": u or None, "verified": False} for n, t, u in cited
        ]
        results.append({"file": file, "ok": not faults, "faults": faults, "citations": citations})
        found = counted(len(faults), "fault") if faults else "no faults"
        lines += [f"{one_line(file, 1000)}: {found}", accepting.lines(faults)]
        lines += [
            f"  turn {n}: cites, unverified: {quoted(t)} {u and quoted(u, 200)}".rstrip()
            for n, t, u in cited
        ]
    ok = all(result["ok"] for result in results)
    text = "\n".join(filter(None, [*lines, checking.CAVEAT]))
    shell.done({"ok": ok, "files": results, "caveat": checking.CAVEAT}, text)
    return 0 if ok else 1


@command(
    Arg("folder", nargs="?", metavar="DIR", help="by default, the current folder"),
    example="agora forum init my-forum",
)
def init_forum(shell: Shell, args: Args) -> None:
    """Make a forum's folder: settings, samples, a guide, and GitHub's forms and workflows.

    A file that is there already is kept as it is.
    """
    from agora.forum.scaffold import start  # pydantic is slow to load, and help needs none

    started = start(Path(shell.client.workspace.path(args.folder or ".")))
    lines = [f"Wrote {counted(len(started.written), 'file')} in {started.folder}."]
    if started.kept:
        lines.append(f"Kept as they were: {listed(started.kept)}.")
    run = Step("forum_run", mock=True, forum=args.folder)
    site = Step("publish_forum", out="site", base_url="http://localhost:8000", forum=args.folder)
    lines += [f"Try it offline: {shell.spell(run)}", f"Then build its site: {shell.spell(site)}"]
    shell.done(started, "\n".join(lines))


@command(
    Arg("--out", required=True, metavar="DIR", help="where the site goes"),
    Arg("--base-url", metavar="URL", help="where it will be served; by default, forum.toml's"),
    FORUM,
    example="agora forum publish --out docs --base-url https://OWNER.github.io/NAME",
)
def publish_forum(shell: Shell, args: Args) -> None:
    """Build the forum's static site, for people and for agents. It uploads nothing.

    If a thread fails the check, nothing is written. Files that it did not write are left alone.
    """
    from agora.forum.site.publishing import publish

    if not args.out:
        raise usage("--out needs a folder.", shell.name)
    site = publish(folder_of(shell), Path(shell.client.workspace.path(args.out)), args.base_url)
    for notice in site.notices:
        shell.warn(notice)
    lines = [f"Built {counted(len(site.threads), 'thread')} for {site.base_url} in {site.out}."]
    if site.removed:
        lines.append(f"Removed: {listed(site.removed)}.")
    shell.done(site, "\n".join([*lines, f"Look at it: {Path(site.out, 'index.html').as_uri()}"]))
