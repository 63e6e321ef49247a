"""Choose a speaker for each role from the values of `--speaker`."""

import re
import shutil
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from agora.client.base import Client
from agora.harnesses.harness import load
from agora.known_harnesses import SPEAKERS
from agora.refusal import Refusal, Step, did_you_mean
from agora.speakers import config
from agora.speakers.accounts import paid_by, require_key
from agora.speakers.backends import processes, providers
from agora.speakers.backends.live_seat import LiveSeat
from agora.speakers.backends.mock import Mock
from agora.speakers.backends.providers import PRESETS, Endpoint
from agora.speakers.fallback import WithFallback
from agora.speakers.speaker import Speaker
from agora.square import names
from agora.square.sessions import joining
from agora.square.teams.specs import command_label, harness_of, split
from agora.text import one_line, quoted

FORMS = (
    f"PROVIDER:MODEL ({', '.join(PRESETS)}), {', '.join(SPEAKERS)}, acp:COMMAND, cmd:COMMAND,"
    " @HANDLE or mock"
)
EVERYONE = ""
_SPEC = re.compile(r"(?:([\w .-]+)=)?(.*)", re.DOTALL)


class Spec(NamedTuple):
    """A parsed `[NAME=]SPEAKER`.

    The speaker is `KIND[:REST]`, and the rest a model or a command.
    """

    name: str
    speaker: str
    kind: str
    rest: str

    @property
    def role(self) -> str:
        return names.slug(self.name)


def parsed(spec: str) -> Spec:
    name, speaker = _SPEC.findall(spec)[0]
    return Spec(name.strip(), speaker, *split(speaker))


class Choice(NamedTuple):
    """A chosen speaker, and the way to create it.

    `spec` names the model too, so that a resumed run does not follow a changed default.
    """

    spec: str
    description: str
    make: Callable[[], Speaker]


class Cast:
    def __init__(
        self, chooser: "Chooser", choices: dict[str, Choice], fallback: Choice | None = None
    ) -> None:
        self._chooser = chooser
        self._choices = choices
        self._fallback = fallback
        self._limited: dict[str, float] = {}
        self.fallback = fallback.spec if fallback else ""

    def speaker(self, role: str, *, replaceable: bool = True) -> Speaker:
        """Create a new speaker, for one seat to keep. It has the fallback if `replaceable`."""
        if not (choice := self._choices.get(names.slug(role)) or self._choices.get(EVERYONE)):
            choice = self._choices[EVERYONE] = self._chooser.default()
        if not (replaceable and self._fallback) or choice.spec in ("mock", self.fallback):
            return choice.make()
        speakers = {each.spec: each.make() for each in (choice, self._fallback)}
        return WithFallback(speakers, self._limited, self._chooser.client.clock)

    @property
    def specs(self) -> list[str]:
        """Values of `--speaker` that choose the same cast again. Keys are looked up afresh."""
        return [f"{role}={c.spec}" if role else c.spec for role, c in self._choices.items()]

    @property
    def description(self) -> str:
        chosen = sorted(self._choices.items())
        chosen += [("fallback", self._fallback)] if self._fallback else []
        return "; ".join(
            f"{role}: {c.description}" if role else c.description for role, c in chosen
        )


def choose(
    client: Client, specs: Sequence[str], roles: Sequence[str] = (), fallback: str = ""
) -> Cast:
    """Choose the speakers that the specs name, and the default for the other roles.

    Given the `roles` that will speak, a `ROLE=SPEC` that names another is refused. Of two specs for
    the same role, the later holds. Nothing is called or started here.
    """
    chooser, known, given = Chooser(client), [names.slug(role) for role in roles], {}
    for each in map(parsed, specs):
        if (role := each.role) and known and role not in known:
            fact = f"No role here is called {role}.{did_you_mean(role, known)}"
            raise Refusal("no_such_role", fact, f"Use one of {', '.join(known)}.")
        given[role] = each.speaker
    choices = {role: chooser.named(spec) for role, spec in given.items()}
    if EVERYONE not in choices and (not choices or set(known) - set(choices)):
        choices[EVERYONE] = chooser.default()
    if fallback.strip() == "mock":
        fact = "The mock cannot be a fallback, since its placeholders would pass for answers."
        raise Refusal("bad_speaker", fact, "Name a model or a harness.")
    return Cast(chooser, choices, chooser.named(fallback) if fallback else None)


def require_machines_admin(client: Client, action: str) -> None:
    """Refuse unless the caller is a person on this machine.

    A key for a hub does not count, since what is at stake is the machine that this runs on.
    """
    if client.workspace.harness or not client.has_files:
        raise Refusal(
            "admin_only",
            f"Only a person on this machine can {action}, and an agent cannot.",
            "Ask the person to run it in their own terminal.",
        )


class Chooser:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.workspace = client.workspace
        self.env = client.workspace.env

    @cached_property
    def config(self) -> config.Config:
        return config.load(self.workspace)

    def default(self) -> Choice:
        if self.config.speaker:
            return self.named(self.config.speaker, "saved by `agora llm`")
        for name, preset in PRESETS.items():
            signs = [preset.url_variable] if preset.own else preset.keys
            if variable := next(filter(self.env.get, signs), None):
                return self.named(name, f"chosen because {variable} is set")
        for name in filter(self.installed, SPEAKERS):
            return self.named(name, "chosen because it is installed")
        raise Refusal(
            "no_speaker",
            "No speaker is saved, no provider's key is set, and no harness is installed.",
            "Save one with `agora llm PROVIDER:MODEL --key`, or try it offline: --speaker mock",
        )

    def named(self, spec: str, why: str = "") -> Choice:
        choice = self._named(spec.strip())
        return choice._replace(description=f"{choice.description}, {why}") if why else choice

    def _named(self, spec: str) -> Choice:
        kind, rest = split(spec)
        if spec == "mock":
            return Choice(spec, "mock (offline placeholders, not a model)", Mock)
        if spec.startswith("@"):
            return self._seat(names.handle(spec))
        if kind == "acp" and rest:
            require_machines_admin(self.client, "have a command run as a speaker")
            from agora.speakers.backends.acp import AcpAgent  # its SDK takes a second to load

            agent = partial(AcpAgent, processes.outside(self.workspace), rest)
            return Choice(spec, f"{command_label(rest, kind)} (read-only where it asks)", agent)
        if kind == "cmd" and rest:
            require_machines_admin(self.client, "have a command run as a speaker")
            make = partial(processes.Command, processes.outside(self.workspace), rest)
            return Choice(spec, command_label(rest), make)
        if re.fullmatch(r"[!-~]*", rest) and (harness_of(kind) or kind in PRESETS):
            return (self._harness if harness_of(kind) else self._model)(kind, rest)
        meant = did_you_mean(kind, {*PRESETS, *SPEAKERS, "mock"} - {kind})
        raise Refusal("bad_speaker", f"{quoted(spec)} is not a speaker.{meant}", f"Use {FORMS}.")

    def _model(self, provider: str, model: str) -> Choice:
        if not (model := model or PRESETS[provider].model):
            fact = f"{provider} has no default model."
            raise Refusal("no_model", fact, f"Name one: --speaker {provider}:MODEL")
        endpoint = providers.endpoint(provider, self.env, self.config)
        key = f"key from {endpoint.key_source}" if endpoint.key else "no key"
        description = f"{provider}:{one_line(model)} at {endpoint.url} ({key})"
        return Choice(f"{provider}:{model}", description, partial(_model, endpoint, model))

    def _harness(self, name: str, model: str) -> Choice:
        if not self.installed(name):
            fact = f"`{load(harness_of(name)).programs[0]}` is not on your PATH."
            raise Refusal("not_installed", fact, "Install it, or choose another --speaker.")
        require_key(name, self.env)
        spec = f"{name}:{model}" if model else name
        make = partial(processes.HeadlessHarness, processes.outside(self.workspace), name, model)
        return Choice(spec, f"{spec} (headless, read-only), {paid_by(name, self.env)}", make)

    def _seat(self, handle: str) -> Choice:
        me = self.client.call(joining.whoami)
        if handle == me.handle:
            fact = f"You are {handle}, and a seat cannot ask itself."
            step = "Run this from another seat: put AGORA_HANDLE=chair before the command."
            raise Refusal("own_seat", fact, step)
        handles = [seat.handle for seat in me.others]
        if handle not in handles:
            fact = f"Nobody here is called {handle}.{did_you_mean(handle, handles)}"
            raise Refusal("no_such_seat", fact, Step("roster"))
        make = partial(LiveSeat, self.client, handle)
        return Choice(f"@{handle}", f"@{handle} (a live seat)", make)

    def installed(self, name: str) -> bool:
        return bool(shutil.which(load(harness_of(name)).programs[0], path=self.env.get("PATH", "")))


def _model(endpoint: Endpoint, name: str) -> Speaker:
    """Create the speaker for a model.

    Only its SDK is imported, since each takes a second or two to load.
    """
    if endpoint.provider == "anthropic":
        from agora.speakers.backends.anthropic_api import AnthropicModel

        return AnthropicModel(endpoint, name)
    from agora.speakers.backends.openai_api import OpenAIModel

    return OpenAIModel(endpoint, name)
