"""What the panel gets of the coding, and what it must not."""

import pytest

from delphi.errors import Refused
from delphi.workflow.answers.results.summaries import report_on
from delphi.workflow.privacy.erasure import erase_person
from delphi.workflow.record.verification import verify
from delphi.workflow.studies.redactions import redact
from delphi.workflow.studies.studies import find_study
from delphi.workflow.themes import editing
from tests.support.coding import COMMENTS, Coding, commented
from tests.support.installation import address
from tests.support.team import everything_stored


@pytest.fixture
def coding(installation):
    commented(installation).coordinator()
    return Coding(installation).code_pain()


def digest(installation):
    with installation.site.db.read() as db:
        report = report_on(installation.site, db, find_study(db, "knee"), 1, "panel")
    found = report.digest(report.entries_by_id["pain"].result)
    return found and {
        each.name: (each.people, [quote.text for quote in each.quotes]) for each in found.themes
    }


def seat(installation, person):
    where = f"WHERE email = '{address(person)}'"
    return installation.sql(
        f"SELECT id, pseudonym FROM participant JOIN contact ON id = participant_id {where}"
    )[0]


def test_the_next_round_has_the_reasons_until_the_digest_is_released_and_then_every_theme(
    installation, coding
):
    installation.open(2)
    before = installation.expert(2).page.text
    assert "Sleep" not in before and COMMENTS[0][1] in before
    coding.release()
    page = installation.expert(5).page.text
    assert "What people wrote: 4 themes" in page
    assert "Sleep 4 people · Rated 7 to 9" in page  # The private reason is not counted.
    assert "Rarity 1 person · Rated 1 to 3 “Rest pain is rare after the first month”" in page
    assert "Cost 2 people · Rated 7 to 9 (1) · Rated 1 to 3 (1)" in page
    assert "costs too much to measure" in page and "too expensive to measure" in page
    assert sum(words in page for words in ("people awake", "lose sleep", "sleeps well", "on sleep")) == 1
    assert not any(secret in page for secret in ("Neglect", "Zqprivate", "Zqafirst"))
    editing.withdraw_digest(coding.coder, 1)
    assert "Sleep" not in installation.expert(2).page.text


def test_later_coding_reaches_the_panel_only_when_it_is_released_again(installation, coding):
    released = digest(coding.release().installation)
    editing.rename_theme(coding.coder, coding.theme("Cost"), "Expense, says Zqbfirst Zqblast")
    coding.code("is rare")
    installation.sql("UPDATE study SET edition = edition + 1")
    assert digest(installation) == released
    assert list(digest(coding.release().installation)) == ["Sleep", "Expense, says [name]", "Wording"]


def test_a_redaction_holds_for_counts_quotes_and_names(installation, coding):
    editing.rename_theme(coding.coder, coding.theme("Sleep"), "My own surgeon ignored it completely")
    editing.choose_quote(coding.coder, theme := coding.theme("Cost"), coding.id("too expensive"))
    with pytest.raises(Refused, match="not under this theme"):
        editing.choose_quote(coding.coder, theme, coding.id("is rare"))
    coding.release()
    for person, text in {5: "", 4: "It is dear", 3: "I agree with [name] on sleep."}.items():
        given = {"pseudonym": seat(installation, person)[1], "item": "pain", "text": text}
        redact(installation.site, installation.round(1), **given, by="lead", now=installation.now)
    found = digest(installation)
    assert list(found) == ["", "Cost"]  # The first name repeats a private reason.
    assert found["Cost"] == (2, ["It is dear", "It also costs too much to measure."])


@pytest.mark.databases
def test_an_erasure_takes_a_persons_points_and_keeps_the_cuts_of_those_who_named_them(installation, coding):
    editing.rename_theme(coding.coder, coding.theme("Sleep"), "Pain at night keeps people")
    editing.rename_theme(coding.coder, coding.theme("Cost"), "Cost, after Zqafirst Zqalast")
    coding.code("Return to work", "Return to work")
    coding.release()
    id, pseudonym = seat(installation, 0)
    erase_person(installation.site, installation.study, id, now=installation.now)
    found = digest(installation)
    assert {name: people for name, (people, _) in found.items()} == {
        "": 3,
        "Cost, after [name]": 2,
        "Wording": 1,
        "Rarity": 1,
    }
    assert found["Wording"][1] == ["The wording is vague."]
    stored = str(everything_stored(installation)["codingstep"])
    assert not any(words in stored for words in ("keeps people", "Zqafirst", "Return to work", pseudonym))
    verify(installation.site)
    installation.sql("UPDATE codingstep SET coder = 9 WHERE number = 4")
    with pytest.raises(Refused, match=r"step in the coding of audit entry \d+ was altered"):
        verify(installation.site)
