"""What a study stores about its experts, who can see it and for how long, under that study's settings."""

from typing import NamedTuple

from delphi.protocol.study import Protocol
from delphi.workflow.panel.sign_ups import TO_CONFIRM


class Stored(NamedTuple):
    what: str
    who: str
    how_long: str
    tables: tuple[str, ...]
    """The tables that hold it. A test checks that every table about a person is named by some entry."""
    applies: bool = True


_ERASED = "Until the person is erased."
_PURGED = "Until the person is erased, or the team purges the contacts after the study."
_EDITORS = "The team’s owners and editors"


def stored_data(protocol: Protocol) -> list[Stored]:
    anonymous, named = protocol.privacy == "anonymous", protocol.naming != "anonymous"
    answers = {
        "anonymous": "under a random code"
        + (", with no name." if anonymous else ". They could work out whose it is."),
        "listed": "under a random code. They could work out whose it is.",
        "attributed": "and can put names to them, also in the study’s record.",
    }[protocol.naming]
    return [
        Stored(
            "Name, email address and group",
            f"{_EDITORS}."
            + " The study’s record lists the names of those who consented and answered." * named,
            _PURGED
            + " A keyed hash of each name stays, so that it can still be masked in what others wrote.",
            ("contact", "sealedname"),
        ),
        Stored(
            "Consent: its time, version and language, and the statements that were ticked",
            "The team sees counts only." if anonymous else f"{_EDITORS}, by name.",
            "As long as the study’s data. After an erasure or a purge it has no name.",
            ("consentrecord",),
        ),
        Stored(
            "Ratings, choices and numbers, with every change and its time",
            f"Once a round has closed, {_EDITORS.lower()} see each person’s last answers {answers} "
            "The panel and the team’s observers see figures for the whole panel and for groups of five or "
            "more.",
            "As long as the study’s data. An erasure deletes those in a round that has not closed.",
            ("participant", "revision", "omission", "importedseat"),
        ),
        Stored(
            "Reasons, written answers, questions, suggestions and discussion posts",
            f"{_EDITORS}, as they were written. "
            + (
                "The panel sees them without their author, with members’ names masked, unless one is marked "
                "as being for the coordinator only."
                if protocol.feedback.reasons
                else "The panel is not shown reasons. It sees other texts without their author."
            ),
            _ERASED
            + " They may choose to leave their words in closed rounds. An item made from a suggestion stays.",
            ("message", "redaction"),
        ),
        Stored(
            "Who has begun or finished a round, chosen a topic or taken the lesson, and who was invited",
            "The team sees counts only." if anonymous else f"{_EDITORS} see each person’s progress, by name.",
            "As long as the study’s data, under the random code.",
            ("participation", "extension", "notinvited", "domainchoice", "domainorder", "lessontaken"),
        ),
        Stored(
            "Answers to the questions about oneself",
            f"{_EDITORS}, "
            + ("without name or group." if anonymous else "by name.")
            + " They are in the record." * named,
            _ERASED,
            ("profile",),
            applies=bool(protocol.about),
        ),
        Stored(
            "Applicants’ names, addresses and answers, if a sign-up link is opened",
            f"{_EDITORS}, by name, once the address is confirmed.",
            "A declined application is deleted at once. An unconfirmed one lapses after "
            f"{TO_CONFIRM.days} days, and is deleted at the next sign-up or when the link is closed. "
            "A member’s answers are kept like their name.",
            ("applicant", "screeninganswers"),
        ),
        Stored(
            "Name, affiliation and ORCID of those who ask to be thanked or to be group authors",
            f"{_EDITORS}{', once the study has ended' * anonymous}, and the readers of what they publish.",
            f"{_PURGED} The person can also withdraw it. Nothing is kept of a certificate.",
            ("creditrequest",),
        ),
        Stored(
            "Presence, ideas and votes, if a meeting is held",
            "The facilitator sees who is present. The room sees ideas and votes without names.",
            "As long as the study’s data. An idea that the group has taken up cannot be erased.",
            ("attendee", "idea"),
        ),
        Stored(
            "Which mails were sent to whom, and when. Personal links are not stored",
            f"{_EDITORS} see whether invitations and summaries were sent or refused."
            + " They are not shown who was reminded." * anonymous,
            "As long as the study’s data. An erasure or a purge removes any address from it.",
            ("mail",),
        ),
        Stored(
            "A hash of the passphrase, if one is set, when each browser first used the link, and any "
            "step of the team’s that could single the person out",
            "Only the person is shown these.",
            _ERASED,
            ("guardedseat", "linkuse", "seatprivacy"),
        ),
        Stored(
            "An audit trail with the time of each step. It holds digests, and no expert’s name or answer",
            "The team sees its own steps, and not the experts’.",
            "As long as the study’s data.",
            ("auditentry",),
        ),
    ]


SAFEGUARDS = (
    "Whoever runs the server, or holds a backup, can read all of this and link names to answers. Whoever "
    "reads the mailbox that sends the study’s mail can see the personal links. Experts are told of both.",
    "An erasure does not reach backups, exports, reports or mail that have left the server. It is applied "
    "again if a backup is restored.",
    "Pages and mails load nothing from other sites, and have no tracking or advertising. Cookies remember an "
    "expert’s language and passphrase, and tell their browsers apart for the warning that a link was used "
    "elsewhere. Changes that could not be sent stay in the expert’s browser until the server has them.",
    "The application stores no network address. To slow down misuse it counts requests under a keyed hash of "
    "one. A web server in front of it may keep logs of its own.",
)
