"""The builder's page for who is invited to each round, and who is asked each domain and criterion."""

from typing import NamedTuple

from werkzeug.wrappers import Response

from delphi.protocol.editing import edits
from delphi.protocol.editing.edits import Data
from delphi.protocol.item_shuffling import domains_of
from delphi.protocol.rounds.audience import group_limits, launch_problem
from delphi.protocol.study import Protocol
from delphi.web.coordinator.access import show_refusal_on
from delphi.web.coordinator.builder.forms.fields import Setting, apply
from delphi.web.coordinator.builder.pages import (
    AnyDraft,
    RoundInBuilder,
    draft_page,
    draft_panel,
    draft_protocol,
    draft_routes,
    redirect_in_draft,
    save,
)
from delphi.workflow.core.audit import digest

routes = draft_routes("audience")

_INVITES = {
    "everyone": "Whether or not they have answered before",
    "last-respondents": "Only if they answered the round before",
    "any-respondents": "Only if they answered any earlier round",
}


class Part(NamedTuple):
    """A round, domain, criterion or background question, with the fields that say whom it is for."""

    title: str
    data: Data
    settings: list[Setting]


def group_names(draft: AnyDraft, protocol: Protocol) -> dict[str, str]:
    """List the groups to tick: the panel's, and any others that the protocol names."""
    if not (names := {person.group for person in draft_panel(draft)} - {""}):
        return {}
    names.update(group for _, groups in group_limits(protocol) for group in groups)
    return {name: name for name in sorted(names, key=str.casefold)}


def groups_field(names: dict[str, str], prefix: str = "") -> Setting:
    """Make the field for `groups`. They are typed where the panel has none yet, as before a sign-up."""
    if names:
        return Setting("groups", "Only for these groups (tick none for everyone)", "ticks", "", names, prefix)
    return Setting(
        "groups", "Only for these groups", "lines", "One a line. Empty for everyone.", prefix=prefix
    )


def _parts(protocol: Protocol, names: dict[str, str]) -> dict[str, list[Part]]:
    found: dict[str, list[Part]] = {"rounds": [], "domains": [], "criteria": [], "about": []}
    for number, round in enumerate(protocol.rounds, protocol.imported + 1):
        prefix = f"round{number}."
        invites = [Setting("invites", "People are invited", "radios", "", _INVITES, prefix)] * (number > 1)
        found["rounds"].append(
            Part(f"Round {number}", round.model_dump(), [groups_field(names, prefix), *invites])
        )
    stored = {each.name: each.model_dump() for each in protocol.domains}
    for name in dict.fromkeys([*domains_of(protocol.items), *stored]):
        prefix = f"domain{digest(name)[:8]}."  # a place in the list could change in another tab
        optional = Setting("optional", "Each expert chooses whether to answer it", "tick", prefix=prefix)
        found["domains"].append(
            Part(name, stored.get(name, {"name": name}), [groups_field(names, prefix), optional])
        )
    for each in protocol.criteria:
        found["criteria"].append(
            Part(each.name, each.model_dump(), [groups_field(names, f"criterion.{each.id}.")])
        )
    for about in protocol.about:
        tick = [Setting("breakdown", about.text, "tick", prefix=f"about.{about.id}.")] * bool(about.options)
        found["about"].append(Part(about.text, about.model_dump(), tick))
    return found


@routes.get("/audience")
def audience(draft: AnyDraft, error: str | None = None) -> Response:
    protocol = draft_protocol(draft)
    names = group_names(draft, protocol)
    return draft_page(
        "audience",
        draft,
        error,
        protocol=protocol,
        sections=_parts(protocol, names),
        has_groups=bool(names),
        used_domains=set(domains_of(protocol.items)),
        limited=[item for item in protocol.items if item.groups],
        launch_problem=not isinstance(draft, RoundInBuilder) and launch_problem(protocol, draft_panel(draft)),
    )


@routes.post("/audience")
@show_refusal_on(audience)
def save_audience(draft: AnyDraft) -> Response:
    def change(protocol: Protocol) -> Protocol:
        sections = _parts(protocol, group_names(draft, protocol))
        sent = {key: [apply(each.settings, each.data) for each in own] for key, own in sections.items()}
        sent["domains"] = [each for each in sent["domains"] if each.get("groups") or each.get("optional")]
        return edits.edited(protocol, **sent)

    save(draft, change)
    return redirect_in_draft(draft, "audience", "Saved.")
