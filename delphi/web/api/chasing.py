"""Reminders, messages to the panel, the standard mails' wording, and the response over time."""

from typing import get_args

from pydantic import AwareDatetime, Field, field_validator

from delphi.protocol.mails import MailName, MailText
from delphi.protocol.translation import languages_of
from delphi.store.models.studies import Coordinator, Study
from delphi.web.api.problems import blame_field, validating
from delphi.web.api.resource import Given, Reply, Resource
from delphi.web.pages import current_site
from delphi.web.security import rate_limit
from delphi.workflow.accounts.coordinators import actor
from delphi.workflow.mail import chasing
from delphi.workflow.mail.letters.chasing import preview_for
from delphi.workflow.rounds.response import response_curves
from delphi.workflow.studies.studies import protocol_of
from delphi.workflow.studies.team_texts import wording_in

routes = Resource("chasing")


class Words(Given):
    subject: str = Field(max_length=200)
    text: str = Field(max_length=10_000)
    """In both, {title}, {round} and {deadline} are filled in. The greeting and the link are added."""

    @field_validator("subject")
    @classmethod
    def _on_one_line(cls, subject: str) -> str:
        return " ".join(subject.split())

    def checked(self) -> MailText:
        with validating():
            return MailText(subject=self.subject, text=self.text)


class NewMessage(Words):
    subject: str = Field(min_length=1, max_length=200)
    text: str = Field(min_length=1, max_length=10_000)
    """In both, {title}, {round} and {deadline} are filled in. The greeting and the link are added."""
    to: chasing.To
    group: str | None = None
    """The only group to write to."""


class MessagePreview(Reply):
    subject: str
    text: str
    people: int
    """How many it is for. In an anonymous study this includes those who have finished, who do not get it."""


class Queued(Reply):
    queued: bool
    """False if the same mail was queued in the last half hour, and so does not go again."""


class SentMessage(Reply):
    to: chasing.To = Field(validation_alias="purpose")
    group: str | None
    subject: str
    text: str
    author: str
    at: AwareDatetime


class SentMessages(Reply):
    messages: list[SentMessage]


class MailWording(Reply):
    name: MailName
    language: str
    subject: str
    text: str
    """An empty part has the main language's wording, or else the standard one."""
    version: int


class MailWordings(Reply):
    mails: list[MailWording]


class NewWording(Words):
    name: MailName
    language: str = ""
    """By default the study's main language."""
    version: int | None = None
    """The version that you read. If someone has reworded the mail since, the request is refused."""


class RoundResponse(Reply):
    round: int
    invited: int
    days: int
    finished: list[int]
    """By the end of each day so far. In an anonymous study it rises by three or more at a time."""
    reminders: list[int]
    """The days, from 1, on which a reminder was queued."""


class Responses(Reply):
    rounds: list[RoundResponse]


@routes.operation("GET", "/studies/<slug>/response")
def read_response(study: Study) -> Responses:
    """Count how many had finished each mailed round, day by day."""
    site = current_site()
    with site.db.read() as db:
        curves = response_curves(db, study, protocol_of(site, db, study), site.now())
    return Responses(rounds=list(map(RoundResponse.model_validate, curves)))


@routes.operation("POST", "/studies/<slug>/remind")
def remind(caller: Coordinator, study: Study) -> Queued:
    """Send the usual reminder now, to those who have not finished the open round."""
    site = current_site()
    with blame_field("slug"):
        return Queued(queued=chasing.remind_now(site, study, by=actor(caller), now=site.now()))


@routes.operation("GET", "/studies/<slug>/messages")
def list_messages(study: Study) -> SentMessages:
    """List the team's messages to the panel, newest first."""
    with current_site().db.read() as db:
        return SentMessages(messages=list(map(SentMessage.model_validate, chasing.messages_of(db, study.id))))


@routes.operation("POST", "/studies/<slug>/messages")
def send_message(caller: Coordinator, study: Study, body: NewMessage) -> Queued:
    """Write to everyone, or to those who have not finished. Each gets their own link."""
    site, recipients, words = current_site(), chasing.Recipients(body.to, body.group), body.checked()
    with blame_field("to"):
        return Queued(
            queued=chasing.send_message(site, study, recipients, words, by=actor(caller), now=site.now())
        )


@routes.operation("POST", "/studies/<slug>/messages/preview")
def preview_message(caller: Coordinator, study: Study, body: NewMessage) -> MessagePreview:
    """Show a message as an expert would get it. Nothing is sent."""
    site, words = current_site(), body.checked()
    with site.db.read() as db, blame_field("to"):
        people = chasing.addressees(db, study, chasing.Recipients(body.to, body.group), site.now())
        letter = preview_for(site, db, study, body.to, words, caller)
    return MessagePreview(subject=letter.subject, text=letter.text, people=len(people))


@routes.operation("POST", "/studies/<slug>/messages/test")
def test_message(caller: Coordinator, study: Study, body: NewMessage) -> Queued:
    """Send a message to yourself alone."""
    site, words = current_site(), body.checked()
    rate_limit("10/minute", "test mail", caller.id)
    with blame_field("slug"):
        chasing.send_test(site, study, body.to, words, to=caller, now=site.now())
    return Queued(queued=True)


@routes.operation("GET", "/studies/<slug>/mails")
def list_mail_wordings(study: Study) -> MailWordings:
    """Give the team's own wording of each standard mail, in each language."""
    site = current_site()
    with site.db.read() as db:
        protocol = protocol_of(site, db, study)
        mails = [
            MailWording(
                name=name,
                language=code,
                version=chasing.wording_version(db, study, name, code),
                **wording_in(db, study.id, protocol, name, code).model_dump(),
            )
            for name in get_args(MailName)
            for code in languages_of(protocol)
        ]
    return MailWordings(mails=mails)


@routes.operation("POST", "/studies/<slug>/mails")
def reword_mail(caller: Coordinator, study: Study, body: NewWording) -> MailWordings:
    """Reword a standard mail, from now on."""
    site, words = current_site(), body.checked()
    with site.db.read() as db, blame_field("language"):
        protocol = protocol_of(site, db, study)
        chasing.require_language(protocol, code := body.language or protocol.language)
    with blame_field("version"):
        chasing.reword_mail(
            site, study, body.name, code, words, replaces=body.version, by=actor(caller), now=site.now()
        )
    wordings: MailWordings = list_mail_wordings(study)
    return wordings
