"""The typed client, which is also the list of all that a square can do."""

from collections.abc import Callable
from functools import wraps

from agora.agents import alerts, brief, control, start
from agora.client import (
    admission,
    claiming,
    commit_guard,
    deciding,
    doctor,
    joining,
    ledgers,
    listening,
    madr,
    mirror,
    pruning,
    upkeep,
    waiting,
)
from agora.client.arguments import checked, signature
from agora.client.base import Arguments, Client, method
from agora.shipping import config, landing, leftovers, prepare, proofs, radar, sync
from agora.square.authority import blocks, charter, delegations, keys, pausing, settings
from agora.square.deciding import decisions, obligations, proposals
from agora.square.deciding import votes as voting
from agora.square.sessions import activity, attendance
from agora.square.sessions import joining as seats
from agora.square.state import files, phases, store
from agora.square.talk import (
    digests,
    feed,
    moderation,
    posting,
    reading,
    retraction,
    runs,
    search,
    thread_management,
)
from agora.square.teams import (
    board,
    motions,
    projects,
    teams,
    workers,
)
from agora.square.teams.overview import ProjectStatus
from agora.square.teams.projects import Project
from agora.square.work import landings
from agora.team import projects as running


def _giving_project(function: Callable[Arguments, ProjectStatus]) -> Callable[Arguments, Project]:
    """The same call, giving only the project. The commands print its whole status."""

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Project:
        return function(*args, **kwargs).project

    call.__dict__["__signature__"] = signature(function).replace(return_annotation=Project)
    call.__annotations__ = {**function.__annotations__, "return": Project}
    return call


@checked
class Agora(Client):
    """A seat in a square. Whatever cannot be done raises `Refusal`."""

    join = joining.join
    sit_in = joining.sit_in
    whoami = method(seats.whoami)
    roster = method(seats.roster)
    who = method(attendance.who)
    status = method(attendance.status)
    report_stop = method(activity.report_stop)

    post = method(posting.post)
    dm = method(posting.dm)
    read = method(reading.read)
    inbox = method(reading.inbox)
    ack = method(reading.ack)
    search = method(search.search)
    feed = method(feed.feed)
    watch = waiting.watch
    tail = waiting.tail
    listen = listening.listen
    retract = method(retraction.retract)

    threads = method(thread_management.threads)
    create_thread = method(thread_management.create_thread)
    invite_to_thread = method(thread_management.invite_to_thread)
    leave_thread = method(thread_management.leave_thread)
    set_sla = method(thread_management.set_sla)
    reserve_close = method(decisions.reserve_close)
    archive_thread = method(thread_management.archive_thread)
    reopen_thread = method(thread_management.reopen_thread)

    owed = method(obligations.owed)
    resolve = method(obligations.resolve)
    propose = method(proposals.propose)
    agree = method(proposals.agree)
    proposals = method(proposals.proposals)
    decide = deciding.decide
    object_to = method(decisions.object_to)
    decisions = method(decisions.decisions)
    export_decisions = madr.export_decisions
    digest = method(digests.digest)
    why = deciding.why

    start_run = method(runs.start_run)
    lead_run = method(runs.lead_run)
    save_turn = method(runs.save_turn)
    close_round = method(runs.close_round)
    refer_run = method(runs.refer_run)

    open_vote = method(voting.open_vote)
    cast_vote = method(voting.cast_vote)
    show_vote = method(voting.show_vote)
    close_vote = method(voting.close_vote)
    votes = method(voting.votes)

    raise_motion = method(motions.raise_motion)
    motion_messages = method(motions.motion_messages)
    motion_result = method(motions.motion_result)
    close_motion = method(motions.close_motion)
    motions = method(motions.motions)

    claim = claiming.claim
    release = claiming.release
    claims = claiming.claims
    guard = claiming.guard
    install_guard = commit_guard.install_guard
    uninstall_guard = commit_guard.uninstall_guard

    create_task = method(board.create_task)
    tasks = method(board.tasks)
    show_task = method(board.show_task)
    take_task = method(board.take_task)
    close_task = method(board.close_task)
    block_task = method(board.block_task)
    update_task = method(board.update_task)

    create_worker = method(workers.create_worker)
    update_worker = method(workers.update_worker)
    remove_worker = method(teams.remove_worker)
    workers = method(workers.workers)
    create_team = method(teams.create_team)
    remove_team = method(teams.remove_team)
    teams = method(teams.teams)

    projects = method(projects.projects)
    start_project = running.start
    project_status = running.status
    update_project = _giving_project(running.update)
    trigger_project = _giving_project(running.trigger)
    stop_project = _giving_project(running.stop)

    set_value = method(store.set_value)
    get_value = method(store.get_value)
    values = method(store.values)
    put_file = method(files.put_file)
    get_file = method(files.get_file)
    files = method(files.files)
    phase = method(phases.phase)
    set_phase = method(phases.set_phase)

    trust = config.trust
    prepare = prepare.prepare
    watch_radar = radar.watch_radar
    changed_elsewhere = radar.changed_elsewhere
    radar = radar.radar
    prove = proofs.prove
    check_proof = proofs.check_proof

    land = landing.land
    reject_landing = landing.reject_landing
    undo_landing = landing.undo_landing
    show_landing = method(landings.show_landing)
    resolved_hunks = method(landings.resolved_hunks)
    landings = method(landings.landings)
    sync = sync.sync

    start_agent = start.start_agent
    stop_agent = control.stop_agent
    peek = control.peek
    brief = brief.brief
    clean = leftovers.clean
    add_destination = alerts.add_destination
    remove_destination = alerts.remove_destination
    destinations = alerts.destinations
    test_alerts = alerts.test_alerts

    delegate = method(delegations.delegate)
    undelegate = method(delegations.undelegate)
    delegations = method(delegations.delegations)
    kick = method(moderation.kick)
    ban = method(moderation.ban)
    unban = method(moderation.unban)
    blocks = method(blocks.blocks)
    pause = method(pausing.pause)
    resume = method(pausing.resume)
    read_rules = method(charter.read_rules)
    set_rules = method(charter.set_rules)
    read_charter = method(charter.read_charter)
    get_charter = method(charter.get_charter)
    set_charter = method(charter.set_charter)
    set_thread_charter = method(charter.set_thread_charter)

    ledger = ledgers.ledger
    witness = ledgers.witness
    mirror = mirror.mirror
    prune = pruning.prune

    create_invite = admission.create_invite
    accept_invite = admission.accept_invite
    register = method(keys.register)
    seed_key = admission.seed_key
    rotate_key = admission.rotate_key
    rotate_admin_key = admission.rotate_admin_key
    revoke_key = method(keys.revoke_key)
    keys = method(keys.keys)

    get_setting = method(settings.get_setting)
    set_setting = method(settings.set_setting)
    settings = method(settings.settings)
    init = upkeep.init
    backup = upkeep.backup
    restore = upkeep.restore
    migrate = upkeep.migrate
    use_database = upkeep.use_database
    doctor = doctor.doctor
