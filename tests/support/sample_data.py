"""An installation that uses every feature, with a marker in each secret and hostile text in each field.

`knee` has had a mailed round and a meeting, and its third round is open. `room` is a nominal group that is
under way. Both are the lead's, as are a draft, an upload and an imported study. `hip` is another
coordinator's, who also has a meeting under way.
"""

import re
import shutil
from copy import copy
from datetime import timedelta
from hashlib import sha256
from urllib.parse import urlsplit

from sqlmodel import select

from delphi.protocol.record import TOPICS
from delphi.store.models.accounts import Invitation
from delphi.store.models.meetings import Meeting
from delphi.store.models.panel import Applicant, SignUp
from delphi.store.models.studies import Coordinator
from delphi.workflow.accounts.invitations import invitation_link
from delphi.workflow.accounts.resets import reset_link
from delphi.workflow.answers.results.summaries import summary_links
from delphi.workflow.meetings import room
from delphi.workflow.panel import sign_ups
from delphi.workflow.themes import editing
from tests.support import importing
from tests.support.coding import Coding
from tests.support.data import sample_items
from tests.support.installation import NAMES, ROUNDS, Installation, address
from tests.support.meeting import MeetingDriver, ranks, vote
from tests.support.team import colleague, program, token_for

HOSTILE = "=\"' x-evil ><x-evil>%s{{7*7}}\x1b"
LINES = f"{HOSTILE}\r\nBcc: x-evil@example.org\n</textarea></title></style></svg>{HOSTILE}\u200b\x07"
EVIDENCE = b"%PDF-1.7 evidence"
FILE = f"{HOSTILE[:-1]};é.pdf"
GROUPS = [f"{HOSTILE[:-1]}{name}" for name in ["Nurses"] * 6 + ["Surgeons"] * 5] + ["Zqcarers"] * 2
AUTHOR, READER = 0, 1
"""AUTHOR is the expert who writes every secret. READER is any other expert."""
SLIP = "Ask Zqdfirst ZQDLAST or marker3@example.org"
"""A text that names another member, as an expert should not."""


def _item(kind):
    item = sample_items.item(kind, text=f"{LINES} {kind}", help=LINES, domain=HOSTILE, target=LINES)
    if "options" in item:
        item["options"] = [f"{HOSTILE}{option}" for option in item["options"]]
    return item | {
        "rating": {
            "anchors": [HOSTILE, HOSTILE],
            "scale": {"min": 1, "max": 9, "labels": [f"{HOSTILE}{k}" for k in range(9)]},
            "dossier": {
                "text": LINES,
                "attachments": [{"file": FILE, "title": HOSTILE, "content": EVIDENCE}],
            },
        },
        "quantiles": {"unit": HOSTILE},
        "estimate": {"unit": HOSTILE, "truth": 86420.5},
    }.get(kind, {})


PROTOCOL = {
    "title": f"{HOSTILE} Zqtitle",
    "introduction": LINES,
    "contact": HOSTILE,
    "items": [_item(kind) for kind in sample_items.EXAMPLES],
    "about": [{"id": "job", "text": HOSTILE}],
    "consent": {"sheets": [{"file": FILE, "content": EVIDENCE}]},
    "suggestions": True,
    "discussion": True,
    "shuffle_domains": False,
    "mails": {name: {"subject": LINES.replace("{", ""), "text": LINES} for name in ("invitation", "summary")},
    "translations": {"fr": {"title": HOSTILE, "items": {"rating": {"text": LINES, "help": LINES}}}},
    "rounds": ROUNDS,
}


def send(visitor, path, data=(), method="POST", **options):
    """Send a form with a valid CSRF token for the visitor's session."""
    client = visitor.client
    if not hasattr(client, "csrf_token"):
        client.csrf_token = re.search(r'name="csrf_token" value="(.*?)"', client.get("/sign-in").text)[1]
    return client.open(path, method=method, data={"csrf_token": client.csrf_token, **dict(data)}, **options)


def _do(visitor, path, **data):
    response = send(visitor, path, data)
    assert response.status_code in (200, 303), (path, response.text[-3000:])
    return response


def _path(link):
    return urlsplit(link).path.rstrip("/")


class SampleData:
    def __init__(self, folder, mail_server):
        self.installation = installation = Installation(
            folder, smtp_url=mail_server.url, base_url="https://delphi.example"
        )
        lead = installation.coordinator()
        installation.create(GROUPS, **PROTOCOL)
        self.knee, self.experts = (
            installation.study,
            [_path(installation.link(k)) for k in range(len(GROUPS))],
        )
        self.team = {"owner": lead} | {
            role: colleague(installation, role, role) for role in ("editor", "observer")
        }
        self.passing = []
        self._first_round(lead)
        self._between_rounds(lead)
        self._meeting(lead)
        installation.open(3).answer(
            AUTHOR, {"estimate.value": "97531.5", "rating.rating": "2", "rating.reason": f"Zqopen {LINES}"}
        )
        _do(installation.visitor(), f"{self.experts[AUTHOR]}/ask/rating", text=f"Zqwaiting {SLIP} {LINES}")
        self._joining(lead)
        self._nominal_group(lead)
        self.draft = int(_do(lead, "/studies/knee/copy").location.split("/")[2])
        _do(lead, f"/drafts/{self.draft}/panel", pasted=f"email\tname\nmarker77@example.org\t{HOSTILE[:-1]}")
        self._imports(lead)
        self._another_study()
        self.tokens = {
            role: token_for(installation, "lead" if role == "owner" else role) for role in self.team
        }
        installation.go(timedelta(seconds=1))
        self.mail, self.raw_mail = mail_server.messages, mail_server.raw
        self._keys()
        self.original, self.stranger = self, installation.visitor()
        self.stranger.open("/sign-in")  # for a session, which its forms' tokens belong to

    def _look(self, who, *paths):
        """Fetch and keep pages that exist only at this point of the study."""
        visitor = self.team.get(who) or self.installation.visitor()
        self.passing += [(who, path, visitor.client.get(path)) for path in paths]

    def _first_round(self, lead):
        installation = self.installation.open(1)
        for person, link in enumerate(self.experts):
            visitor = installation.visitor()
            _do(visitor, link, consent="yes")
            _do(visitor, f"{link}/about", **{"about.job": f"{HOSTILE} Zqabout{person}."})
            words = f"{SLIP * (person == 2)} {LINES}"
            answers = sample_items.typed(*sample_items.EXAMPLES) | {
                f"{kind}.reason": LINES for kind in sample_items.EXAMPLES
            }
            answers |= {
                "rating.rating": "19"[person % 2],
                "rating.reason": words,
                "quantiles.p50": str(15 + person),
                "text.answer": words,
            }
            if person == AUTHOR:
                answers |= {"rating.reason": f"Zqprivate {LINES}", "rating.private": "yes"}
                answers |= {"quantiles.reason": "Zqredacted"}
            _do(visitor, f"{link}/1/1", **answers)
            _do(visitor, f"{link}/1/review", suggestion=f"{HOSTILE} {SLIP} Zqwaiting" * (person == AUTHOR))
        _do(installation.visitor(), f"{self.experts[-1]}/language", language="fr")
        installation.close(1)

    def _between_rounds(self, lead):
        installation, author = self.installation, self.experts[AUTHOR]
        _do(installation.visitor(), f"{author}/discussion/rating", text=f"{SLIP} {LINES}")
        ((key,),) = installation.sql("SELECT key FROM message WHERE kind = 'post'")
        _do(lead, "/studies/knee/inbox/posts", do="approve", **{f"tick.{key}": "yes"})
        _do(installation.visitor(), f"{author}/discussion/rating", text=f"Zqwaiting {LINES}")
        self._look("anyone", self.experts[READER], f"{self.experts[READER]}/discussion/rating")
        self.pseudonyms = [
            name for (name,) in installation.sql("SELECT pseudonym FROM participant ORDER BY id")
        ]
        ((self.person, pseudonym),) = installation.sql(
            "SELECT id, pseudonym FROM participant JOIN contact ON id = participant_id "
            "WHERE email = 'marker0@example.org'"
        )
        self.quantity = list(sample_items.EXAMPLES).index("quantiles") + 1
        _do(lead, f"/studies/knee/rounds/1/items/{self.quantity}/reasons", expert=pseudonym, text=LINES)
        _do(lead, "/studies/knee/rounds/1/flags", item="rating", code="two-camps", text=LINES)
        work = {"editing": "rating", "decision": "rate-again", "reason": LINES, "note": LINES}
        shown = dict.fromkeys(("was.decision", "was.reason", "was.note"), "")
        _do(lead, "/studies/knee/review/", **work, **shown, comment=f"Zqcomment {LINES}")
        self._look("owner", "/studies/knee/review/?item=rating", "/studies/knee/history?item=rating")
        _do(lead, "/studies/knee/mail/", do="test", subject=HOSTILE[:-8], text=LINES.replace("{", "("))
        self._themes()
        for topic in TOPICS:
            send(lead, f"/studies/knee/record/{topic}", {"text": LINES})

    def _themes(self):
        """Release a digest in which each secret has a theme that goes by its own words."""
        coding = Coding(self.installation)
        space = coding.space
        for point in space.points_in(1):
            if "Zq" in point.words:
                editing.code_point(coding.coder, space.id_of(point), names=["", f"{HOSTILE} {SLIP}"])
        coding.release()
        pages = ("theme?theme=1", "theme?theme=2", f"code?point={space.id_of(space.points[0])}")
        self._look("owner", *(f"/studies/knee/themes/{page}" for page in pages))

    def _meeting(self, lead):
        meeting = MeetingDriver(self.installation, lead).start_in_study()
        phones = [meeting.member(person) for person in range(5)]
        meeting.do("vote", item="quantiles")
        self.past_seat, projector = phones[READER].page.url, _path(meeting.link("projector"))
        self._look("owner", f"{meeting.console}cards")
        for person, phone in enumerate(phones):
            vote(
                phone,
                sample_items.typed("quantiles") | {"quantiles.reason": f"{SLIP * (person == 2)} {LINES}"},
            )
        self._look("anyone", self.past_seat)
        meeting.do("close")
        meeting.do("minute", minute=LINES)
        self._look("anyone", self.past_seat, projector)
        meeting.do("agree", item="quantiles")
        self._look("anyone", self.past_seat, projector)
        words = {"explanation": LINES, "dissent": LINES}
        meeting.do("agreed", item="quantiles", p5="15", p50="20", p95="25", **words)
        meeting.do("end")

    def _joining(self, lead):
        installation = self.installation
        _do(lead, "/studies/knee/team/invitations", email="invited@example.org", role="owner")
        _do(lead, "/studies/knee/panel/sign-up", groups=GROUPS[0])
        for name in ("marker88", "marker99"):
            sign_ups.ask_to_join(installation.site, self.knee.id, f"{name}@example.org", now=installation.now)
        with installation.site.db.read() as db:
            applicant = db.exec(select(Applicant).where(Applicant.email == "marker88@example.org")).one()
        sign_ups.confirm(
            installation.site, applicant, name=f"{HOSTILE} Zqzlast", group=GROUPS[0], now=installation.now
        )

    def _nominal_group(self, lead):
        meeting = MeetingDriver(self.installation, lead).start(title="Room", text=LINES)
        phones = [meeting.guest(f"{HOSTILE} Zq{letter}first") for letter in "uvw"]
        meeting.do("go", stage="clarifying")
        meeting.do("add", wording=f"{HOSTILE} one\n{HOSTILE} two\n{HOSTILE} three")
        meeting.do("vote-on-ideas", method="ranking", top="2")
        for phone in phones:
            vote(phone, ranks(1, 2))
        meeting.do("close")
        meeting.do("go", stage="writing")
        _do(phones[AUTHOR], phones[AUTHOR].page.url, idea=f"Zqidea {HOSTILE}")
        self.room, self.seats = meeting.slug, [phone.page.url for phone in phones]

    def _imports(self, lead):
        rows = [["Timestamp", "Email Address", "Name", f"{HOSTILE[:-1]} pain", "Any comments?", "Sleep"]]
        for k, name in enumerate(NAMES[:6]):
            rows.append(
                [f"2026-11-0{k + 1} 10:00:00", address(k), name, k + 1, f"{SLIP} {LINES}" * (k == 2), 9 - k]
            )
        files = {f"{HOSTILE[:-1]}.csv": importing.sheet(rows)}
        importing.to_check(lead, files)
        self.imported = importing.finish(
            copy(self.installation), lead, title="Earlier", share_reasons="yes"
        ).url.split("/")[2]
        self.upload = importing.to_check(lead, files).url.split("/")[2]
        self.upload_file = re.search(r"/files/(\w+)", lead.open(f"/imports/{self.upload}/").html)[1]

    def _another_study(self):
        installation = self.installation.create(
            slug="hip", rounds=[{"opens": "2027-06-01", "closes": "2027-06-09"}]
        )
        installation.sql(f"DELETE FROM membership WHERE study_id = {installation.study.id}")
        self.outsider = colleague(installation, "outsider", "owner")
        meeting = MeetingDriver(installation, self.outsider).start(title="Theirs")
        self.their_seat, self.their_console = meeting.guest("Their guest").page.url, meeting.console
        meeting.do("go", stage="writing")
        self.their_draft = int(_do(self.outsider, "/studies/hip/copy").location.split("/")[2])
        self.their_token = token_for(installation, "outsider")
        installation.study = self.knee

    def _keys(self):
        site = self.installation.site
        with site.db.read() as db:
            past, running, _ = db.exec(select(Meeting).order_by(Meeting.id))
            invitation, lead = db.exec(select(Invitation)).one(), db.get_one(Coordinator, 1)
            applicant = db.exec(select(Applicant).where(Applicant.email == "marker99@example.org")).one()
            links = [
                self.experts[READER],
                self.seats[READER],
                summary_links(site, db, self.knee.id)[1],
                sign_ups.sign_up_link(site, db.get_one(SignUp, self.knee.id)),
                sign_ups.confirmation_link(site, applicant),
                invitation_link(site, invitation),
                reset_link(site, lead, self.installation.now),
                f"/setup/{site.links.seal('setup', '')}",
                *(
                    room.path_of(site, running, each)
                    for each in (room.DOOR, room.PROJECTOR, room.PULSE, "room")
                ),
                room.path_of(site, past, room.RECORD),
            ]
        self.console = f"/studies/{self.room}/meetings/{running.id}/"
        self.links = {
            f"{kind}/<token>": token for *_, kind, token in (_path(each).split("/") for each in links)
        }
        self.examples = self.links | {
            "<slug>": "knee",
            "<draft>": self.draft,
            "<upload>": self.upload,
            "files/<key>": self.upload_file,
            "<number>": 3,
            "<page>": 1,
            "<item>": "rating",
            "<digest>": sha256(EVIDENCE).hexdigest(),
            "<extension>": "html",
            "assets/<version>": "0" * 12,
            "<kind>": "css",
            "files/<name>": "bundle.zip",
            "rounds/<number>": 1,
            "summary/<round>": 1,
            "items/<number>": 1,
            "items/<item>": self.quantity,
            "items/<id>": "rating",
            "plan/<number>": 1,
            "languages/<code>": "fr",
            "panel/<id>": self.person,
            "meetings/<id>": past.id,
            "team/<id>": 2,
            "tokens/<id>": 2,
            "invitations/<id>": invitation.id,
        }

    def copied(self, folder):
        """Return a copy that a test may change, with the same people signed in."""
        self.installation.site.db.close()
        shutil.copytree(self.installation.site.settings.data_dir, folder)
        other = copy(self)
        other.installation = Installation(
            folder,
            smtp_url=self.installation.site.settings.smtp_url,
            base_url=self.installation.site.base_url,
        )
        other.installation.now, other.installation.study = self.installation.now, self.knee

        def again(visitor):
            new = other.installation.visitor()
            new.client._cookies = dict(visitor.client._cookies)
            return new

        other.team, other.outsider = (
            {role: again(each) for role, each in self.team.items()},
            again(self.outsider),
        )
        other.stranger = again(self.stranger)
        return other

    def program(self, token):
        return program(self.installation, token)
