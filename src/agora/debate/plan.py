"""Define and validate the plan that a debate starts with.

The plan is stored in the thread's first message, and never changes.
"""

import tomllib
from collections.abc import Callable
from importlib.resources import files
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from agora.refusal import Refusal, Step, did_you_mean
from agora.speakers import turns
from agora.speakers.choosing import parsed
from agora.speakers.run_config import RunConfig
from agora.speakers.speaker import Usage
from agora.square import limits, names
from agora.square.talk.runs import LEADER, Run
from agora.text import counted, one_line, quoted, size

KIND = "debate"
ADVOCATE = "advocate"
PLANNER = "planner"
ALIASES = {"zeus": PLANNER, "ares": "engineering", "eris": ADVOCATE}
ASK_AGAIN = turns.ASK_AGAIN | {"timeout": 2, "empty": 2}  # a silent member is tried three times
OPTIONS = range(2, 5)
MEMBERS = range(2, 9)
QUESTION = 2000  # characters, as are the next three
TITLE = 200
DESCRIPTION = 4000
BRIEF = 2000
CONTEXT = 32 * 1024  # bytes; every prompt carries all of it
ROLES_FILE = 32 * 1024
_ROLES_FORM = 'Write each role as a table: [security], and below it brief = "You look for ...".'


class Option(BaseModel):
    id: Annotated[str, Field(pattern="^[A-Z]{1,3}$")]
    title: str
    description: str = ""


class Frame(BaseModel):
    """The question, the options and the context of a debate.

    With fewer than two options, drafting the rest is the debate's first turn.
    """

    question: str
    options: list[Option] = Field(default=[], max_length=OPTIONS[-1])
    context: str = ""

    @property
    def ids(self) -> list[str]:
        return [option.id for option in self.options]

    @property
    def complete(self) -> bool:
        return len(self.options) in OPTIONS

    def option(self, id: str) -> Option:
        return self.options[self.ids.index(id)]

    def named(self, id: str) -> str:
        """Format an option as its id and title, such as `A (Redis)`."""
        return f"{id} ({one_line(self.option(id).title)})"


class Drafting(BaseModel):
    """The model that drafted the options before the thread began, and its usage."""

    model: str
    mock: bool
    usage: Usage


class BakeOff(BaseModel):
    """The bake-off that a debate's options came from.

    `proposals` has, for each option, the message that it was taken from.
    """

    thread: str
    proposals: dict[str, str]


class FromMotion(BaseModel):
    """The team's motion that a debate's question came from."""

    thread: str


Origin = BakeOff | FromMotion | None


class DebatePlan(BaseModel):
    frame: Frame
    roles: dict[str, str] = Field(min_length=MEMBERS[0], max_length=MEMBERS[-1])
    seed: int
    date: Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\d$")]
    hell: bool = False
    means: RunConfig = RunConfig()  # the key in stored plans, so it keeps its name
    drafting: Drafting | None = None
    bake_off: BakeOff | None = None
    motion: FromMotion | None = None
    # Not in the plans of release 0.1.0, whose turns replay only in the order that they had.
    questions_every_split: bool = False

    @property
    def planner(self) -> str:
        return planner(self.roles)


def planner(roles: dict[str, str]) -> str:
    """Return the role that drafts the options and breaks a tie."""
    return PLANNER if PLANNER in roles else next(iter(roles))


def without_aliases(run_config: RunConfig, roles: dict[str, str]) -> RunConfig:
    """Spell `zeus=SPEC` as `planner=SPEC`, and so on, unless a member is really called that."""
    seats = {names.slug(role) for role in (*roles, ADVOCATE)}

    def spelled(spec: str) -> str:
        given = parsed(spec)
        role = ALIASES.get(given.role)
        return f"{role}={given.speaker}" if role in seats and given.role not in seats else spec

    return run_config.model_copy(update={"speakers": list(map(spelled, run_config.speakers))})


def plan_of(run: Run) -> DebatePlan:
    try:
        return DebatePlan.model_validate(run.plan)
    except ValidationError:
        raise Refusal("not_a_debate", f"{run.thread} is not a debate.", Step("threads")) from None


def checked(frame: Frame) -> Frame:
    limits.check_text([frame.question, frame.context, *(o.title for o in frame.options)])
    if not frame.question.strip():
        raise Refusal("empty_text", "The question is empty.", "Say what is to be decided.")
    limits.at_most(
        QUESTION, len(frame.question), "characters a question", "Give the rest as context."
    )
    if size(frame.context) > CONTEXT:
        raise too_much_context(f"this has {size(frame.context):,}")
    titles = [names.folded(f"{o.title} {o.description}".strip()) for o in frame.options]
    if twice := next((title for title in titles if titles.count(title) > 1), None):
        raise Refusal(
            "bad_option", f"The option {quoted(twice)} is there twice.", "Remove one of them."
        )
    return frame


def option_of(id: str, text: str, warn: Callable[[str], object]) -> Option:
    """Make an option of what a seat has proposed. Its first line is the title."""
    first, _, rest = (text := text.strip()).partition("\n")
    description = rest.strip() if len(first) <= TITLE else text
    if len(description) > DESCRIPTION:
        warn(f"The members see only the first {DESCRIPTION:,} characters of {id}.")
    return Option(id=id, title=one_line(first, TITLE), description=description[:DESCRIPTION])


def too_much_context(found: str) -> Refusal:
    fact = f"The limit is 32 KiB ({CONTEXT:,} bytes) of context; {found}."
    return Refusal("too_large", fact, "Keep only what is relevant to the question.")


def options_from(texts: list[str]) -> list[Option]:
    """Parse options, each given as a title or as `TITLE: DESCRIPTION`."""
    if texts and len(texts) not in OPTIONS:
        fact = f"A debate takes two to four options, and this has {len(texts)}."
        raise Refusal("bad_option", fact, "Give two to four, or none to have them drafted.")
    options = []
    for id, text in zip("ABCD", texts, strict=False):
        title, _, description = (part.strip() for part in text.partition(": "))
        if not title:
            raise Refusal(
                "bad_option", f"Option {id} has no title.", "Write TITLE or TITLE: DESCRIPTION."
            )
        limits.at_most(TITLE, len(title), "characters a title", "Write TITLE: DESCRIPTION.")
        limits.at_most(DESCRIPTION, len(description), "characters a description", "Shorten it.")
        options.append(Option(id=id, title=title, description=description))
    return options


def read_data_file(name: str) -> str:
    """Read a data file of this package."""
    return files("agora.debate").joinpath(name).read_text(encoding="utf-8")


def default_roles() -> dict[str, str]:
    return roles_from(read_data_file("roles.toml"), "roles.toml")


def roles_from(text: str, file: str) -> dict[str, str]:
    """Parse a roles file into each role's brief, by the role's name."""
    try:
        tables = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as fault:
        raise Refusal("bad_roles", f"{file} is not TOML: {fault}.", _ROLES_FORM) from None
    roles: dict[str, str] = {}
    for typed, table in tables.items():
        role = names.name(typed, "role")
        if fault_found := _fault(role, table, roles):
            raise Refusal("bad_roles", f"In {file}, {role} {fault_found}", _ROLES_FORM)
        roles[role] = table["brief"].strip()
    if len(roles) not in MEMBERS:
        fact = (
            f"A committee has two to eight members, and {file} has {counted(len(roles), 'role')}."
        )
        raise Refusal("bad_roles", fact, f"The file replaces the default roles. {_ROLES_FORM}")
    return roles


def roles_too_large(found: str) -> Refusal:
    return Refusal("too_large", f"The limit is 32 KiB of roles; {found}.", "Shorten the briefs.")


def _fault(role: str, table: Any, earlier: dict[str, str]) -> str:
    if role in (ADVOCATE, LEADER):
        return "is taken: every debate has that seat, without a vote."
    if role in earlier:
        return "is there twice."
    if not isinstance(table, dict):
        return "is not a table."
    if unknown := next((key for key in table if key != "brief"), None):
        return f"has the unknown key {quoted(unknown)}.{did_you_mean(unknown.lower(), ['brief'])}"
    if not isinstance(brief := table.get("brief"), str) or not brief.strip():
        return "has no brief."
    return f"has a brief of over {BRIEF:,} characters." if len(brief) > BRIEF else ""
