"""Writing the letter for an outbox row, from the facts at the moment of sending.

Mail of the kind `topic.name` is written by the function `name` in the module `topic` here, from the
template `mail/topic/name.txt`. The function returns None if the mail is no longer due.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from importlib import import_module
from secrets import token_hex
from types import SimpleNamespace
from typing import Any

from markupsafe import escape
from sqlmodel import Session

from delphi.i18n import DEFAULT, _, use_language
from delphi.mail.compose import LOGO_ID, Address, Letter, find_address
from delphi.protocol.study import Protocol
from delphi.protocol.welcome.appearance import Appearance
from delphi.reports.templating import macros, render
from delphi.store.models.studies import Mail, Study
from delphi.workflow.core.site import Site
from delphi.workflow.studies.appearance import appearance_of

# These placeholders are random, so that no study's own wording can contain them.
ANY_NAME, ANY_LINK = token_hex(16), token_hex(16)
TO_EXPERTS = ("rounds", "messages", "panel")
_SHARED = ("rounds.summary", "rounds.thanks", "panel.confirm")
"""The kinds of mail to experts whose link opens no one's answers."""


def render_letter(
    kind: str,
    to: Address,
    link: str | None,
    *,
    study: Protocol | None = None,
    language: str = DEFAULT,
    unsubscribe: str | None = None,
    identity: str = "",
    instead: Mapping[str, str] = {},
    **facts: Any,
) -> Letter:
    """Render a letter from the template of its kind.

    The template has the macros `subject`, `before`, `button` and `after`, each taking (study, facts).
    `instead` gives text to use in place of some of them.
    """
    template, given = macros(f"mail/{kind.replace('.', '/')}.txt"), SimpleNamespace(**facts)
    to_expert = kind.partition(".")[0] in TO_EXPERTS
    with use_language(language):
        parts = {
            part: instead.get(part) or str(getattr(template, part)(study, given)).strip()
            for part in ("subject", "before", "button", "after")
        }
        if link and to_expert and kind not in _SHARED:
            care = _("The link is yours alone. Do not forward this mail, and delete the link from any reply.")
            parts["after"] = f"{parts['after']}\n\n{care}".lstrip()
        context = {"name": to.name, "study": study, "link": link, "unsubscribe": unsubscribe, **parts}
        appearance = study.appearance if study and to_expert else Appearance()
        text, html = (
            render(f"mail/letter.{end}", appearance=appearance, **context) for end in ("txt", "html")
        )
    html = appearance.with_pictures(html, lambda _logo: f"cid:{LOGO_ID}")
    reply_to, sender = (find_address(study.contact), study.title) if study and to_expert else (None, "")
    return Letter(to, parts["subject"], text, html, identity, unsubscribe, reply_to, sender)


@dataclass(frozen=True)
class OutgoingMail:
    """An outbox row that is about to be sent, with what is needed to write its letter."""

    site: Site
    db: Session
    mail: Mail
    now: datetime

    def letter(self, to: Address, link: str | None, **more: Any) -> Letter:
        return render_letter(self.mail.kind, to, link, identity=self._identity(to, link), **more)

    def merged(self, form: Letter, to: Address, link: str) -> Letter:
        """Personalise a letter that was rendered once for a whole panel, with `ANY_NAME` and `ANY_LINK`."""
        text = form.text.replace(ANY_LINK, link).replace(ANY_NAME, to.name)
        html = form.html.replace(ANY_LINK, escape(link)).replace(ANY_NAME, escape(to.name))
        unsubscribe = form.unsubscribe and form.unsubscribe.replace(ANY_LINK, link)
        return replace(
            form, to=to, text=text, html=html, identity=self._identity(to, link), unsubscribe=unsubscribe
        )

    def _identity(self, to: Address, link: str | None) -> str:
        return self.site.links.seal("message", f"{self.mail.key}:{to.email}:{link}")


def letter_for(posted: OutgoingMail) -> Letter | None:
    topic, name = posted.mail.kind.split(".")
    letter: Letter | None = getattr(import_module(f"{__name__}.{topic}"), name)(posted)
    if letter and posted.mail.study_id and f'<img src="cid:{LOGO_ID}"' in letter.html:
        logo = appearance_of(posted.site, posted.db, posted.db.get_one(Study, posted.mail.study_id)).logo
        return replace(letter, logo=logo.content if logo else None)
    return letter
