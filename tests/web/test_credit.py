"""Experts ask to be named in the paper, and get a certificate."""

import csv
from io import BytesIO, StringIO

import pytest
from pypdf import PdfReader

from delphi.errors import Refused
from delphi.protocol.credit import read_orcid
from delphi.workflow.privacy.erasure import purge_contacts
from delphi.workflow.record.verification import verify
from tests.support.backups import Backup
from tests.support.installation import ITEMS
from tests.support.team import colleague, everything_stored, program, token_for

# These two are ORCID's own examples.
ORCID, ORCID_WITH_X = "0000-0002-1825-0097", "0000-0002-1694-233X"


def ask(installation, person, role, **fields):
    (expert := installation.visitor()).open(f"{installation.link(person)}/credit")
    return expert.submit({"role": role, **fields}, button="Save my choice")


def downloaded(installation):
    (lead := installation.coordinator()).open("/studies/knee/credit.csv")
    return list(csv.reader(StringIO(lead.response.text)))[1:]


def test_an_orcid_is_read_in_its_usual_spellings_and_any_one_wrong_digit_is_caught():
    assert read_orcid(f"https://orcid.org/{ORCID}") == read_orcid(ORCID.replace("-", " ")) == ORCID
    assert read_orcid(ORCID_WITH_X.lower()) == ORCID_WITH_X
    slips = {ORCID[:k] + digit + ORCID[k + 1 :] for k in range(len(ORCID)) for digit in "0123456789"} - {
        ORCID
    }
    for slip in (*slips, ORCID[:-1], f"https://example.org/{ORCID}"):
        with pytest.raises(Refused):
            read_orcid(slip)


@pytest.mark.databases
def test_a_request_reaches_the_team_until_it_is_withdrawn_erased_or_purged(installation):
    installation.create(items=ITEMS[:1], privacy="confidential").open(1).rate(7, 8, 9).close(1)
    refused = ask(installation, 0, "author", name="Zqada", affiliation="Zqward", orcid=ORCID[:-1] + "8")
    assert (
        refused.status == 422
        and "one of its characters is wrong" in refused.text
        and "Zqward" in refused.html
    )
    assert "“No” is chosen" in ask(installation, 0, "", name="Zqada").text
    assert ask(installation, 0, "thanks", name=" ").status == 422 and downloaded(installation) == []
    ask(installation, 0, "author", name="Zqada", affiliation="=Zqward", orcid=f"orcid.org/{ORCID}")
    for person, name in ((1, "Zqbo"), (2, "Zqcy"), (3, "Zqdi")):
        ask(installation, person, "thanks", name=name)
    rows = downloaded(installation)
    assert rows[0] == ["author", "Zqada", "'=Zqward", ORCID, "marker0@example.org", "1"]
    assert rows[3] == ["thanks", "Zqdi", "", "", "marker3@example.org", ""]
    assert "Zqada (=Zqward)." in installation.coordinator().open("/studies/knee/credit").text
    assert colleague(installation, "observer", "observer").open("/studies/knee/credit").status == 403
    assert "Zqward" in installation.visitor().client.get(f"{installation.link(0)}/answers.csv").text

    ask(installation, 1, "")
    (expert := installation.visitor()).open(f"{installation.link(0)}/leave")
    expert.submit({"sure": "erase"}, button="Erase")
    stored = str(everything_stored(installation))
    assert (
        "Zqada" not in stored and "Zqbo" not in stored and ORCID not in stored and verify(installation.site)
    )
    installation.sql("UPDATE creditrequest SET role = 'author' WHERE name = 'Zqcy'")
    with pytest.raises(Refused, match="request to be named was altered"):
        verify(installation.site)

    installation.open(2).rate(None, 8, 9, 9).close(2)
    purge_contacts(installation.site, installation.study, by="lead", now=installation.now)
    assert "Zqcy" not in str(everything_stored(installation)) and verify(installation.site)


def test_an_anonymous_studys_list_comes_at_its_end_and_does_not_say_who_answered(installation):
    installation.create(items=ITEMS[:1]).open(1).rate(7, 8, 9)
    lead, api = installation.coordinator(), program(installation, token_for(installation, "lead"))

    def seen():
        pages = (
            lead.open(f"/studies/knee/{path}").text for path in ("credit", "credit.csv", "trail", "record")
        )
        return [*pages, api.get("/api/v1/studies/knee/credit").json]

    before = seen()
    for person in (0, 3):  # The second has neither consented nor answered.
        assert "Saved" in ask(installation, person, "thanks", name="Zqname").text
    assert seen() == before
    installation.close(1).open(2).rate(7, 8, 9).close(2)
    answered, absent = api.get("/api/v1/studies/knee/credit").json["people"]
    assert answered | {"email": ""} == absent | {"email": ""}


def test_a_restored_backup_does_not_bring_a_withdrawn_name_back(installation, tmp_path):
    installation.create(items=ITEMS[:1], privacy="confidential").open(1)
    for person, name in enumerate(("Zqstays", "Zqgoes")):
        ask(installation, person, "thanks", name=name)
    backup = Backup(installation, tmp_path)
    ask(installation, 1, "")
    restored = backup.restore()
    assert restored.sql("SELECT name FROM creditrequest") == [("Zqstays",)] and verify(restored.site)
    restored.site.db.close()


def test_a_certificate_says_which_rounds_were_answered_and_leaves_no_trace(installation):
    installation.create([""] * 5, items=ITEMS[:1]).open(1).rate(7, 8, 9).close(1).open(2).rate(7, None, 9, 9)

    def page(person):
        return (expert := installation.visitor()), expert.open(f"{installation.link(person)}/credit").text

    assert "Answered round 1. The study is still under way." in page(0)[1]
    assert "once a round that you answered has closed" in page(3)[1]
    installation.close(2)
    assert "Answered all 2 rounds" in page(0)[1]
    stranger, _ = page(4)
    assert (
        stranger.client.post(f"{installation.link(4)}/certificate", data={"holder": "Zq"}).status_code == 303
    )
    expert, _ = page(3)
    expert.submit({"holder": "Zqdi <b>Ng</b>"}, button="Download my certificate")
    [sheet] = PdfReader(BytesIO(expert.response.data)).pages
    text = " ".join(sheet.extract_text().split())
    assert "Zqdi <b>Ng</b>" in text and "Answered round 2. The study had 2 rounds." in text
    assert "From 18 March 2027 to 1 April 2027" in text and "Zqdi" not in str(everything_stored(installation))
