"""What the demo's coordinator has already done, as a study's `simulation` table describes it."""

from collections.abc import Mapping
from typing import Any

from delphi.store.models.studies import Coordinator, Study
from delphi.workflow.accounts.coordinators import actor
from delphi.workflow.core.site import Site
from delphi.workflow.record.statements import account_of, sign_off, store_statement
from delphi.workflow.review.decisions import decide
from delphi.workflow.themes import editing
from delphi.workflow.themes.workspace import Workspace


def play_coordinator(site: Site, study: Study, owner: Coordinator, simulation: Mapping[str, Any]) -> None:
    if themes := simulation.get("themes"):
        _code_comments(site, study, owner, themes)
    for item, decision in simulation.get("decisions", {}).items():
        decide(site, study, item, **decision, by=actor(owner), now=site.now())
    if entries := simulation.get("record"):
        _sign_record(site, study, owner, entries)


def _code_comments(site: Site, study: Study, owner: Coordinator, themes: Mapping[str, list[str]]) -> None:
    with site.db.read() as db:
        space = Workspace.of(site, db, study)
    for point in space.points_in(1):
        if names := [name for name, cues in themes.items() if any(cue in point.words for cue in cues)]:
            coder = editing.Coder(site, study, owner, site.now())
            editing.code_point(coder, space.id_of(point), names=names)


def _sign_record(site: Site, study: Study, owner: Coordinator, entries: Mapping[str, str]) -> None:
    by, now = actor(owner), site.now()
    for topic, text in entries.items():
        store_statement(site, study, topic, text=text, by=by, now=now)
    with site.db.read() as db:
        version = account_of(site, db, study).version
    sign_off(site, study, version=version, capacity="coordinator of the demo", by=by, now=now)
