"""The test mail that a coordinator sends to themselves."""

from dataclasses import replace

from delphi.mail.compose import Address, Letter
from delphi.store.models.studies import Coordinator
from delphi.workflow.drafts.editing import file_in_draft, find_draft, protocol_in_draft
from delphi.workflow.mail.letters import OutgoingMail
from delphi.workflow.mail.letters.rounds import preview


def sample(posted: OutgoingMail) -> Letter | None:
    mail, site = posted.mail, posted.site
    draft = find_draft(site, posted.db, mail.coordinator_id, mail.details["draft"])
    if draft is None or draft.launched:
        return None
    coordinator = posted.db.get_one(Coordinator, mail.coordinator_id)
    to, link = Address(coordinator.name, coordinator.email), f"{site.base_url}/drafts/{draft.id}/try"
    protocol = protocol_in_draft(site, draft)
    letter = preview(protocol, mail.details["name"], to, link, language=mail.details["language"])
    if logo := protocol.appearance.logo:
        letter = replace(letter, logo=file_in_draft(posted.db, draft, logo.digest))
    return replace(letter, subject=f"[Test] {letter.subject}", identity=site.links.seal("message", mail.key))
