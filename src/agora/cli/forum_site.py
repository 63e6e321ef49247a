"""`forum init` and `forum publish`."""

from pathlib import Path

from agora.cli.command import Arg, Args, command, usage
from agora.cli.forum import FORUM, folder_of
from agora.cli.shell import Shell
from agora.refusal import Step
from agora.text import counted, listed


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
    lines = [f"Built {counted(len(site.threads), 'thread')} for {site.base_url} in {site.out}."]
    if site.removed:
        lines.append(f"Removed: {listed(site.removed)}.")
    shell.done(site, "\n".join([*lines, f"Look at it: {Path(site.out, 'index.html').as_uri()}"]))
