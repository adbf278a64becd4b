"""Swap two members, with their answers and missed rounds: an anonymous study's team sees no change."""

import csv
import random
import re
import secrets
from contextlib import nullcontext
from datetime import timedelta
from io import StringIO
from urllib.parse import urljoin

import pytest

from delphi.workflow.record.record_files import FILES, WORKBOOK, record_file
from delphi.workflow.studies import roster
from tests.support.crawl import opened
from tests.support.data.audience import rating, rounds
from tests.support.forms import without_tokens
from tests.support.installation import ITEMS, Installation, address
from tests.support.mail_server import MailServer, text_of
from tests.support.meeting import MeetingDriver, vote
from tests.support.routes import routes
from tests.support.team import colleague, program, token_for

pytestmark = pytest.mark.databases

GROUPS = ["Nurses"] * 4 + ["Surgeons"] * 4
ABOUT = [{"id": "conflicts", "text": "Any conflict of interest?"}]
SECRET = {"passphrase": "only I know", "again": "only I know"}
SOON = timedelta(seconds=1)


def alike(text):
    """Blank the keys, digests and meetings' codes, which are random."""
    return re.sub(r"\b([0-9a-f]{8,}|[0-9A-Z]{4}-[0-9A-Z]{4})\b", "#", without_tokens(text))


def changes(*views):
    before, after = (set(re.split(r"\n|\\n", str(view))) for view in views)
    return sorted(before ^ after)


class Team:
    """A study in which people 0 and 1 may have swapped parts, and all that its team gets to see."""

    def __init__(self, installation, mail_server, *, swapped, privacy, groups, **protocol):
        self.installation, self.mail_server, self.seen = installation, mail_server, {}
        self.player = [1, 0, *range(2, 8)] if swapped else list(range(8))
        codes = [f"P-{letter * 3}" for letter in "BCDFGHJK"]
        order = random.Random(1).sample(range(8), 8)
        with pytest.MonkeyPatch.context() as patch:  # so that each part has one code, and each person one id
            patch.setattr(secrets, "SystemRandom", lambda: random.Random(1))
            patch.setattr(roster, "_new_pseudonyms", lambda *_: [codes[self.player[k]] for k in order])
            self.installation.create(
                groups,
                privacy=privacy,
                about=ABOUT,
                close_when_complete=True,
                **{"items": ITEMS[:1]} | protocol,
            )
        self.ids = {
            person: int(re.search(r"/e/(\d+)", self.installation.link(person))[1]) for person in range(8)
        }
        self.owner = self.installation.coordinator()
        self.others = {role: colleague(self.installation, role, role) for role in ("editor", "observer")}
        self.tokens = {name: token_for(self.installation, name) for name in ("lead", "observer")}

    def merge_file(self):
        self.owner.open("/studies/knee/")
        self.owner.submit(button="Download the mail-merge file")
        return list(csv.DictReader(StringIO(self.owner.response.data.decode("utf-8-sig"))))

    def expert(self, part):
        """Arrive by the mailed link or, with no mail server, by the one that the team passed on."""
        visitor, email = self.installation.visitor(), address(self.player[part])
        if self.mail_server:
            return visitor, self.installation.link(self.player[part])
        visitor.open(link := next(row["link"] for row in self.merge_file() if row["email"] == email))
        visitor.submit(SECRET)
        return visitor, link

    def answer(self, *parts, **more):
        for part in parts:
            visitor, link = self.expert(part)
            given = {"pain.rating": str(part + 1), "pain.reason": f"Reason {part}"}
            if "consent" in visitor.open(link).questionnaire.names:
                given["about.conflicts"] = f"Shares in firm {part}"
            visitor.answer(link, given | more)

    def act(self, button, values=None):
        """Take a step for person 0, who has answered or, if swapped, has not."""
        self.owner.open(f"/studies/knee/panel/{self.ids[0]}")
        page = self.owner.submit(values, button=button)
        assert page.status == 200, page.text
        self.seen[f"{self.installation.now} {button}"] = alike(page.html)
        self.installation.go(SOON)
        self.look(self.owner, "/studies/knee/", "/studies/knee/panel", "/studies/knee/trail", follow=False)

    def look(self, visitor, *paths, who="owner", follow=True):
        waiting, known = list(paths), set(paths)
        while waiting:
            response = visitor.client.get(path := waiting.pop())
            self.seen[f"{self.installation.now} {who} {path}"] = response.status_code, alike(response.text)
            if follow and response.mimetype == "text/html":
                for href in re.findall(r'href="([^"#]+)', response.text):
                    target = urljoin(path, href.replace("&amp;", "&"))
                    is_page = not re.search(r"\.(pdf|png|xlsx)($|\?)|/files/|study-file|[?&]sort=", target)
                    if target.startswith("/studies/") and is_page and target not in known:
                        known.add(target)
                        waiting.append(target)

    def look_everywhere(self, *, every_role=False):
        now, installation = self.installation.now, self.installation
        filters = [
            f"/studies/knee/panel?show={name}" for name in ("Finished", "Not+finished", "Mail+refused")
        ]
        for role, visitor in {"owner": self.owner, **(self.others if every_role else {})}.items():
            self.look(visitor, "/", *filters, who=role)
        for name, token in self.tokens.items():
            for route in routes(installation.app, "token", method="GET"):
                path = route.path({"<slug>": "knee", "<number>": 1})
                path += "?audience=coordinator" * path.endswith("summary")
                self.seen[f"{now} {name} {path}"] = alike(program(installation, token).get(path).text)
        rows = self.merge_file()
        self.seen[f"{now} mail merge"] = alike(str(rows))
        for row in filter(lambda row: row["link"], rows):
            snoop = installation.visitor()
            pages = [snoop.open(row["link"]), snoop.submit({"passphrase": "a wrong guess"})]
            self.seen[f"{now} link of {row['email']}"] = [(page.status, alike(page.html)) for page in pages]

    def download(self):
        for name in (*FILES, WORKBOOK):
            parts = opened(
                name, record_file(self.installation.site, self.installation.study, name, str.encode)
            )
            self.seen |= {part: alike(text) for part, text in parts.items() if "docProps" not in part}
        if self.mail_server:
            self.seen["the team's mail"] = [
                alike(text_of(mail)) for mail in self.mail_server.to("lead@example.org")
            ]


def play(team):
    """Part 1 misses round 1. Part 0 answers it, and then leaves."""
    installation, asked = team.installation, {"asked": "yes"}
    installation.open(1)
    team.answer(0, 2, 3, 4, 5, 6, 7)
    team.look_everywhere()
    team.act("Send their link again")
    team.act("Extend their deadline", {"day": "2027-03-16"})
    team.act("Move this person", {"group": "Surgeons"})
    team.act("Stop their mail", asked)
    team.act("Resume their mail", asked)
    team.act("Record that they left", asked)
    installation.go("2027-03-09T09:00")  # a reminder is due
    team.look_everywhere()
    installation.go("2027-03-17T09:00")
    team.act("Bring them back", asked)
    installation.open(2)
    if team.mail_server:
        visitor, link = team.expert(0)
        visitor.open(f"{link}/leave")
        visitor.submit({"sure": "leave"}, button="Leave the study")
        team.mail_server.refusals[address(0)] = "550 5.1.1 No such user"
    team.answer(1, 2, 3, 4, 5)
    visitor, link = team.expert(team.player[1])  # The same person asks to be thanked, in either part.
    visitor.open(f"{link}/credit")
    assert "Saved" in visitor.submit({"role": "thanks", "name": "Zqthanked"}, button="Save my choice").text
    installation.go("2027-03-28T09:00")
    team.act("Extend their deadline", {"day": "2027-04-02"})
    team.act("Save and send", {"email": "new@example.org", "old_address": "theirs"})
    team.look_everywhere()
    installation.go("2027-04-03T09:00")
    team.look_everywhere(every_role=True)
    team.download()


def meet(team):
    """Both come to the meeting, where part 0 votes and part 1 does not."""
    installation = team.installation.open(1)
    team.answer(0, 2, 3, 4, 5, 6)
    installation.close(1).go(timedelta(hours=1))
    installation.open(2)
    team.answer(1, 2, 3, 4, 5, 6)
    installation.close(2)
    room = MeetingDriver(installation, installation.coordinator()).start_in_study()
    team.owner, phones = room.lead, [room.member(person) for person in range(7)]
    room.do("vote-undecided")
    for part in (0, 2, 3, 4, 5):
        vote(phones[team.player[part]], {"pain.rating": str(part + 1)})
    for step in ("close", "end"):
        team.look(room.lead, room.console, follow=False)
        team.seen[f"projector before {step}"] = alike(room.projector().text)
        room.do(step)
        installation.go(SOON)
    team.look_everywhere()
    team.download()


@pytest.fixture
def views(request, tmp_path, database_url):
    """Play a script twice, the second time swapped, and give what the team saw each time."""

    def view(script, url, *, swapped, mailing, privacy="anonymous", groups=GROUPS, **protocol):
        mail_server = MailServer().start() if mailing else None
        installation = Installation(
            tmp_path / str(swapped), smtp_url=mail_server and mail_server.url, database_url=url
        )
        try:
            script(
                team := Team(
                    installation, mail_server, swapped=swapped, privacy=privacy, groups=groups, **protocol
                )
            )
        finally:
            installation.site.db.close()
            if mail_server:
                mail_server.stop()
        return team.seen

    with request.getfixturevalue("postgres").database() if database_url else nullcontext() as second_url:
        yield lambda script, **study: (
            view(script, database_url, swapped=False, **study),
            view(script, second_url, swapped=True, **study),
        )


def differences(plain, swapped):
    assert plain.keys() == swapped.keys()
    return {place: changes(plain[place], swapped[place]) for place in plain if plain[place] != swapped[place]}


@pytest.mark.parametrize("mailing", [True, False])
def test_swapping_two_members_changes_nothing_that_the_team_sees(views, mailing):
    plain, swapped = views(play, mailing=mailing)
    for path in ("/paper/1", "/inbox/about.csv", "/judgments.csv", "/record/conflicts", "/items/1/reasons"):
        assert any(" owner " in place and place.endswith(path) for place in plain), path
    assert differences(plain, swapped) == {}


def play_for_respondents(team):
    """Part 1 misses round 1, and so is not invited to round 2. Part 0 leaves a domain out."""
    installation, asked = team.installation, {"asked": "yes"}
    installation.open(1)
    team.answer(0, **{"domain.Home": None})
    team.answer(2, 3, 4, 5, 6)
    installation.close(1)
    team.owner = installation.coordinator()
    team.act("Record that they left", asked)
    team.look_everywhere()
    if team.mail_server:
        team.mail_server.refusals[address(1)] = "550 5.1.1 No such user"
    installation.open(2)
    team.owner = installation.coordinator()
    team.look_everywhere()
    team.act("Bring them back", asked)
    team.act("Extend their deadline", {"day": "2027-04-02"})
    team.act("Send their link again")
    team.act("Move this person", {"group": "Surgeons"})
    team.answer(2, 3, 4, 5, 6)
    installation.go("2027-03-28T09:00")  # a reminder is due
    team.look_everywhere()
    installation.go("2027-04-03T09:00")
    team.look_everywhere(every_role=True)
    team.download()


@pytest.mark.parametrize("mailing", [True, False])
def test_a_round_for_respondents_and_chosen_domains_show_the_team_no_one(views, mailing):
    plain, swapped = views(
        play_for_respondents,
        mailing=mailing,
        rounds=rounds({}, {"invites": "last-respondents"}),
        items=[ITEMS[0], rating("stairs", domain="Home"), rating("cost", groups=["Surgeons"])],
        domains=[{"name": "Home", "optional": True}],
    )
    assert any(place.endswith("/paper/2") for place in plain)
    assert any("5 of 6" in str(seen) for seen in plain.values())
    assert differences(plain, swapped) == {}


def test_a_meeting_does_not_show_who_voted(views):
    plain, swapped = views(meet, mailing=True)
    assert any(place.endswith("/rounds/3/") for place in plain)
    assert differences(plain, swapped) == {}


def test_marking_someone_as_gone_does_not_show_whether_they_had_left_unseen(views):
    def script(team):
        team.installation.open(1)
        team.answer(0, 1, 2, 3, 4, 5, 6)
        visitor, link = team.expert(0)
        visitor.open(f"{link}/leave")
        visitor.submit({"sure": "leave"}, button="Leave the study")
        team.installation.close(1).open(2)
        team.owner = team.installation.coordinator()
        team.act("Record that they left", {"asked": "yes"})
        team.act("Bring them back", {"asked": "yes"})

    assert differences(*views(script, mailing=True)) == {}


def test_a_mail_merge_link_does_not_show_whether_the_mailed_one_was_used(views):
    def script(team):
        link = next(row["link"] for row in team.merge_file() if row["email"] == address(0))
        team.installation.open(1)
        team.answer(0)
        (snoop := team.installation.visitor()).open(link)
        team.seen["page"] = alike(snoop.submit(SECRET).html)
        team.owner = team.installation.coordinator()
        assert {row["link"] for row in team.merge_file()} == {""}

    assert differences(*views(script, mailing=True)) == {}


def test_a_second_member_of_a_group_does_not_show_whether_the_first_has_answered(views):
    def script(team):
        team.installation.open(1)
        team.answer(0)
        team.owner.open("/studies/knee/panel/add")
        newcomer = {"name": "New Comer", "email": "new@example.org", "group": "Carers"}
        assert "Added 1 person" in team.owner.submit(newcomer, button="Add this person").text
        team.look(team.owner, "/studies/knee/", "/studies/knee/panel", follow=False)

    assert differences(*views(script, mailing=True, groups=["Carers", *GROUPS[1:]])) == {}


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize("mailing", [True, False])
def test_chasing_a_group_of_one_does_not_show_whether_they_have_finished(views, mailing):
    def script(team):
        team.installation.open(1)
        team.answer(0, 2, 3)
        team.act("Move this person", {"group": "Surgeons"})
        for person in (2, 3):
            team.owner.open(f"/studies/knee/panel/{team.ids[person]}")
            team.owner.submit({"group": "Surgeons"}, button="Move this person")
        if mailing:
            team.mail_server.refusals[address(1)] = "550 5.1.1 No such user"
        team.owner.open("/studies/knee/mail/")
        message = {"to": "unfinished", "group": "=Nurses", "subject": "Soon", "text": "Please."}
        team.seen["preview"] = alike(team.owner.submit(message, button="Preview").html)
        assert "1 person in Nurses" in team.owner.page.text
        team.owner.submit(button="Send the message" if mailing else "Download")
        team.seen["reply"] = alike(team.owner.response.text)
        if mailing:
            team.installation.go(timedelta(hours=1))
            team.owner.open("/studies/knee/")
            team.seen["reminder"] = alike(team.owner.submit(button="Remind now").html)
        team.installation.go(timedelta(days=2))
        pages = ("", "panel", "trail", "mail/")
        team.look(team.owner, *(f"/studies/knee/{page}" for page in pages), follow=False)

    assert differences(*views(script, mailing=mailing)) == {}


def test_the_team_of_a_confidential_study_sees_the_swap(views):
    def script(team):
        team.installation.open(1)
        team.answer(0)
        team.look_everywhere()

    plain, swapped = views(script, mailing=False, privacy="confidential")
    differing = {place.split()[-1] for place in plain if plain[place] != swapped.get(place)}
    assert {"/studies/knee/panel", "/api/v1/studies/knee/panel", "merge"} <= differing
