"""The studies that `config/demo` describes, each played up to the present."""

import tomllib
from datetime import datetime
from random import Random

from sqlmodel import col, select

from delphi.demo.coordinator import play_coordinator
from delphi.demo.simulation import Panellist, seat_for_link
from delphi.files.study import load_attachments
from delphi.protocol.panel import Invitee
from delphi.protocol.rounds.schedule import DAY
from delphi.protocol.study import Protocol
from delphi.resources import CONFIG
from delphi.store.models.studies import Contact, Coordinator, Participant
from delphi.workflow.answers.messages import suggest
from delphi.workflow.answers.saving import finish, save_answers
from delphi.workflow.core.site import Site
from delphi.workflow.ops.engine import tick
from delphi.workflow.studies.seats import expert_link, give_consent
from delphi.workflow.studies.studies import create_study


def play_script(site: Site, owner: Coordinator, slug: str) -> dict[str, str]:
    """Play a study, and return the links to the seats that are left for visitors, by their description."""
    script = tomllib.loads((CONFIG / "demo" / f"{slug}.toml").read_text(encoding="utf-8"))
    now, simulation = site.now(), script.pop("simulation")
    today = now.date()
    rounds = [
        {"opens": today + opens * DAY, "closes": today + closes * DAY} for opens, closes in simulation["days"]
    ]
    load_attachments(script, CONFIG / "demo")
    protocol = Protocol.model_validate({**script, "rounds": rounds, "simulated": True})
    groups = [group for group, size in simulation["groups"].items() for _ in range(size)]
    panel = [
        Invitee(f"panellist{k:02}@example.org", f"Panellist {k:02}", group)
        for k, group in enumerate(groups, 1)
    ]
    study = create_study(site, protocol, panel, now=protocol.windows[0].opens - DAY)
    with site.db.read() as db:
        seats = select(Participant).join(Contact).where(Participant.study_id == study.id)
        links = [
            expert_link(site, seat.id, seat.link_salt) for seat in db.exec(seats.order_by(col(Contact.email)))
        ]

    rng = Random(protocol.slug)
    people = [Panellist(k, group, simulation["items"], rng) for k, group in enumerate(groups)]
    suggestions = simulation.get("suggestions", [])
    for window in protocol.windows:
        if window.opens > now:
            break
        tick(site, window.opens)
        running = window.closes > now
        # The last seat never answers, and the first sits out the open round: both are for visitors.
        for person, link in list(zip(people, links, strict=True))[running:-1]:
            if person.number == 0 or rng.random() > simulation["absent"]:
                when = window.opens + rng.random() * (min(window.closes, now) - window.opens)
                _answer(site, person, link, when, running)
                if suggestions:
                    suggest(site, seat_for_link(site, link, when), suggestions.pop(), now=when)
        if not running:
            tick(site, window.closes)
    play_coordinator(site, study, owner, simulation)
    return {"Answer as an expert who took part in round 1": links[0], "Answer as a newcomer": links[-1]}


def _answer(site: Site, person: Panellist, link: str, now: datetime, running: bool) -> None:
    seat = seat_for_link(site, link, now)
    assert seat.round
    give_consent(site, seat, now=now)
    save_answers(site, seat, seat.round, person.answers(seat.protocol, seat.round), now=now)
    if not running or person.number % 6:
        finish(site, seat, seat.round, now=now)
