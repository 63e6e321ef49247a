"""Frame a debate from a team's deadlocked motion, and bring the decision back to the team."""

from agora.client.base import Client
from agora.debate.plan import CONTEXT, QUESTION, Frame, FromMotion, option_of
from agora.refusal import Refusal, Step
from agora.square import limits
from agora.square.deciding import decisions
from agora.square.messaging.messages import Message
from agora.square.talk import posting
from agora.square.teams import board, motions, projects
from agora.square.teams.motions import ADOPTED, OPEN, Motion
from agora.text import one_line, size

SHORTEST = 80  # bytes; a speech that is cut to less says nothing


def framed(client: Client, name: str, given: Frame) -> tuple[Frame, FromMotion]:
    """Fill in what `given` leaves out from a motion that ended with nothing adopted.

    The conclusion that was put to the vote is option A, and the others are left to be drafted.
    """
    motion = client.call(motions.motion_result, name)
    if motion.state == OPEN:
        fact = f"{motion.thread} is still open. Wait for its result, or close it."
        raise Refusal("not_deadlocked", fact, Step("close_motion", motion=motion.thread))
    if motion.state == ADOPTED:
        fact = f"{motion.thread} is not deadlocked: its conclusion was adopted."
        raise Refusal("not_deadlocked", fact, Step("motion_result", motion=motion.thread))
    for decision in client.call(decisions.decisions, motion.thread):
        if not decision.scope:  # or two would be in force, and the members would read the first
            fact = f"{decision.id} has settled {motion.thread}. To debate it anew, retract that."
            raise Refusal("not_deadlocked", fact, Step("retract", id=decision.id))
    # Of a longer one, the context has the rest.
    question = given.question or motion.question[:QUESTION]
    options, shown = given.options, [question]
    if not options and motion.vote and motion.conclusion:
        options = [option_of("A", motion.conclusion, client.warn)]
        shown.append(motion.conclusion)
    told = _told(client, motion, shown, CONTEXT - size(given.context) - len("\n\n"))
    context = "\n\n".join(filter(None, [given.context, told]))
    frame = Frame(question=question, options=options, context=context)
    return frame, FromMotion(thread=motion.thread)


def decide(client: Client, thread: str, body: str, key: str) -> str:
    """Post the decision in the motion's thread, tell the team, and return the decision's id."""
    motion = client.call(motions.motion_result, thread)
    project = client.call(projects.show_project, motion.project)
    # A reply tells the motion's author if it can read the thread, where `to` would be refused.
    id = client.call(decisions.decide, thread, body, reply_to=f"{thread}#1", key=key).id
    # Workers read no inbox: a leader is woken by its team's thread, and a task's worker is shown
    # the task's.
    places = [project.thread]
    if motion.task:
        places.append(client.call(board.show_task, motion.task).thread)
    said = f"A debate has settled {motion.thread}, in {id}. It made no tasks.\n{body}"
    for place in places:
        try:
            reader = [project.leader] if place == project.thread else []
            client.call(posting.post, place, said, to=reader, key=f"{key} in {place}")
        except Refusal as refusal:  # the decision stands without it
            client.warn(f"The decision was not repeated in {place}: {refusal.message}")
    return id


def _told(client: Client, motion: Motion, shown: list[str], room: int) -> str:
    """Tell how the motion ended and who said what, but for the `shown` texts, in `room` bytes."""
    outcome = motion.result.partition("\n")[0]
    head = f"A team discussed this in {motion.thread}. {outcome} What its members said:"
    page = client.call(motions.motion_messages, motion.thread, limit=limits.PAGE)
    said = [
        f"{message.author}: {one_line(message.body, limits.BODY)}"
        for message in page.messages
        if _is_position(message) and message.body not in shown
    ]
    lines = _fitted(said, room - size(head))
    if lines != said:
        client.warn(f"The members see only a part of what was said in {motion.thread}.")
    return "\n".join([head, *lines]) if lines else ""


def _is_position(message: Message) -> bool:
    """Return whether a message argues the motion, and is no mere step of its procedure."""
    if turn := message.data.get("turn"):
        answer = turn.get("answer")  # a note has none
        return bool(answer) and answer.get("action", "close") == "close"
    return bool(message.body) and message.type != "system" and "voters" not in message.data


def _fitted(lines: list[str], room: int) -> list[str]:
    """Fit lines into `room` bytes, by cutting the longest alike and then dropping the earliest."""
    lines = lines[max(0, len(lines) - room // SHORTEST) :]
    most = room
    for done, length in enumerate(sorted(size(line) + 1 for line in lines)):
        if length > (share := room // (len(lines) - done)):
            most = share
            break
        room -= length
    return [
        line if size(line) < most else line.encode()[: most - 4].decode(errors="ignore") + "…"
        for line in lines
    ]
