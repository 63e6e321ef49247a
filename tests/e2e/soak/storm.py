"""Seats that ask, claim and vote, while their processes and servers are killed."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from e2e.soak.checker import FILES, Ack

THREADS = ("plans", "bugs")
VOTING = 5  # seconds


class Storm:
    """`victims` has, by kind, the functions that kill one. Each tells whether it found one."""

    def __init__(self, ways, victims, seed):
        self.ways, self.victims, self.seed = ways, victims, seed
        self.acks, self.kills, self.over = [], Counter(), threading.Event()
        self.votes = {way.handle: [] for way in ways}  # those that each seat has yet to vote in
        self.numbers = count()

    def rage(self, seconds):
        """It goes on for longer if some kind of victim, or of call, has not yet had its turn."""
        chance, end = random.Random(self.seed), time.monotonic() + seconds
        with ThreadPoolExecutor(len(self.ways)) as pool:
            lives = [pool.submit(self.live, way) for way in self.ways]
            try:
                while time.monotonic() < end or not self.has_seen_all():
                    assert time.monotonic() < end + 120, (self.kills, self.tally())
                    if any(life.done() for life in lives):
                        break
                    time.sleep(chance.uniform(0, 0.4))
                    weights = [len(kills) for kills in self.victims.values()]
                    (kind,) = chance.choices(list(self.victims), weights)
                    self.kills[kind] += chance.choice(self.victims[kind])()
            finally:
                self.over.set()
        for life in lives:
            life.result()

    def tally(self):
        return Counter((ack.way, ack.operation) for ack in self.acks if ack.done)

    def has_seen_all(self):
        return len(self.tally()) == 3 * 5 and all(self.kills[kind] for kind in self.victims)

    def live(self, way):
        chance = random.Random(f"{self.seed} {way.handle}")
        others = [other.handle for other in self.ways if other is not way]
        while not self.over.wait(chance.uniform(0, 0.3)):
            thread, words = chance.choice(THREADS), f"words-{next(self.numbers)}"
            if self.votes[way.handle]:
                vote = self.votes[way.handle].pop()
                self.call(way, "cast_vote", id=vote, choice=chance.choice("ab"))
            elif (draw := chance.random()) < 0.4:
                ask = {"thread": thread, "body": words, "type": "ask", "key": words}
                self.insist(way, "post", **ask, to=[chance.choice(others)])
            elif draw < 0.85:
                self.call(way, "claim", paths=[chance.choice(list(FILES))], reason=words)
                time.sleep(chance.uniform(0, 0.1))
                self.insist(way, "release")  # also after a claim whose answer was lost
            else:
                voters = chance.sample(others, 3)
                vote = {"thread": thread, "question": words, "options": ["a", "b"]}
                ack = self.call(way, "open_vote", **vote, closes_in=VOTING, voters=voters)
                for voter in voters if ack.done else ():
                    self.votes[voter].append(ack.id)

    def call(self, way, operation, began=None, **given):
        began = began or time.monotonic()
        done, id, text = way.call(operation, **given) or (False, "", "killed")
        call = (way.handle, type(way).__name__, operation, given)
        self.acks.append(ack := Ack(*call, began, time.monotonic(), done, id, text))
        return ack

    def insist(self, way, operation, **given):
        """An earlier try may be the one that was stored, so each counts as begun with the first."""
        began = time.monotonic()
        while not (ack := self.call(way, operation, began, **given)).done:
            assert time.monotonic() < began + 120, ack
            time.sleep(0.2)
