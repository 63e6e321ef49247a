"""Go on with another speaker while the first has met a limit, and go back when that has passed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from agora.speakers.speaker import LIMITS, Capped, Failure, Reply, Schema, Speaker
from agora.square.teams.worker_runs import UNTOLD_WAIT


class Fallback:
    """Chooses among speakers, by their specs, the first that is not waiting out a limit.

    `limited` has the time at which each may be asked again. The seats of a run share it.
    """

    def __init__(
        self, specs: Sequence[str], limited: dict[str, float], clock: Callable[[], float]
    ) -> None:
        self.specs = specs
        self._limited = limited
        self._clock = clock

    @contextmanager
    def attempt(self) -> Iterator[str]:
        """Give the spec to ask. If that meets a limit, the failure says when either can go on."""
        spec = min(self.specs, key=self._wait)
        try:
            yield spec
        except Failure as failure:
            if failure.cause in LIMITS and (others := set(self.specs) - {spec}):
                self._limited[spec] = self._clock() + (failure.wait or UNTOLD_WAIT)
                if not (wait := min(map(self._wait, others))):
                    failure.retry_after = 0
                elif wait < failure.wait:
                    failure.wait = wait
                    failure.retry_after = failure.retry_after and wait
            raise
        self._limited.pop(spec, None)

    def _wait(self, spec: str) -> float:
        return max(0, self._limited.get(spec, 0) - self._clock())


class WithFallback:
    """A seat's speaker and its fallback. The label and the session are those of the last asked."""

    mock = False
    longest: int | None = None

    def __init__(
        self, speakers: dict[str, Speaker], limited: dict[str, float], clock: Callable[[], float]
    ) -> None:
        self._speakers = speakers
        self._fallback = Fallback(list(speakers), limited, clock)
        self.current = next(iter(speakers.values()))
        self.label = self.current.label

    @property
    def session(self) -> str:
        return self.current.session

    @session.setter
    def session(self, session: str) -> None:
        self.current.session = session

    @property
    def wanted(self) -> int:
        return max((s.wanted for s in self._speakers.values() if isinstance(s, Capped)), default=0)

    def say(self, role: str, prompt: str, schema: Schema, timeout: float) -> Reply:
        with self._fallback.attempt() as spec:
            self.current = speaker = self._speakers[spec]
            self.label = speaker.label
            if isinstance(speaker, Capped):
                speaker.longest = self.longest
            return speaker.say(role, prompt, schema, timeout)


def speaking(speaker: Speaker) -> Speaker:
    """Return the speaker that is really being asked."""
    return speaker.current if isinstance(speaker, WithFallback) else speaker
