import pytest

from delphi.workflow.accounts.coordinators import set_password, setup_token
from delphi.workflow.core import audit
from delphi.workflow.record.verification import verify
from tests.support.installation import PASSWORD, quantiles


def test_the_first_account_is_made_once_and_owns_earlier_studies(installation):
    with installation.create().site.db.read() as db:
        link = f"/setup/{setup_token(installation.site, db)}"
    visitor = installation.visitor()
    assert visitor.open("/setup/guess").status == 404
    visitor.open(link)
    given = {"name": "Lead", "email": "Lead@Example.org", "password": "short"}
    assert "at least 10" in visitor.submit(given, button="Create").text
    assert visitor.page.forms[0].values["name"] == "Lead"
    assert "Knee" in visitor.submit({"password": PASSWORD}, button="Create").text
    assert installation.visitor().open(link).status == 404


def test_guessing_passwords_is_slowed_down(installation):
    installation.coordinator()
    visitor = installation.visitor()
    form = visitor.open("/sign-in")
    guess = {"email": "lead@example.org", "password": "guess"}
    statuses = [visitor.submit(guess, button="Sign in", page=form).status for _ in range(11)]
    assert statuses[0] == 422 and statuses[-1] == 429


def test_a_new_password_ends_old_sessions(installation):
    coordinator = installation.coordinator()
    set_password(installation.site, "lead@example.org", "another long password", now=installation.now)
    assert coordinator.open("/").url == "/sign-in"


def test_steering_a_study_from_its_page(installation):
    coordinator = installation.create().coordinator()
    coordinator.open("/studies/knee/")
    assert "Round 1 is open" in coordinator.submit(button="Open round 1").text
    installation.rate(7, 8, 9)
    page = coordinator.submit({"day": "2027-03-02", "reason": "Holidays"}, button="Extend")
    assert "after the current deadline" in page.text and "Holidays" in page.html
    assert "Sat 20 Mar 2027, 23:59" in coordinator.submit({"day": "2027-03-20"}, button="Extend").text
    assert "3 of 4 answered" in coordinator.submit(button="Close round 1").text
    assert "This study ended" in coordinator.submit({"why": "Decided"}, button="End the study").text
    assert [installation.round(number).state for number in (1, 2)] == ["closed", "cancelled"]
    coordinator.follow("Record")
    assert "Holidays" in coordinator.follow("Audit trail").text


@pytest.fixture
def flagged(installation):
    """Eight confident experts in two camps."""
    installation.create(groups=[""] * 8).open(1)
    for person, middle in enumerate([10, 11, 12, 13, 60, 61, 62, 63]):
        installation.answer(person, quantiles(middle - 3, middle, middle + 3))
    return installation.close(1)


def test_a_summary_flags_overconfidence_and_two_camps(flagged):
    page = (lead := flagged.coordinator()).open("/studies/knee/rounds/1/")
    for words in ("Narrower than the panel’s own views", "Two camps", "Linear pool"):
        assert words in page.text
    assert "Quantile average" in lead.open("/studies/knee/rounds/1/items/2").text


def test_an_answer_to_a_flag_enters_the_record_and_the_panels_summary(flagged):
    coordinator = flagged.coordinator()
    coordinator.open("/studies/knee/rounds/1/flags")
    coordinator.submit({"text": "They read the question in two ways."}, button="Add to the record")
    coordinator.follow("Back to the summary")
    assert "They read the question in two ways." in coordinator.follow("What the panel sees").text
    assert verify(flagged.site)
    flagged.sql("UPDATE flaganswer SET text = 'No comment'")
    with pytest.raises(ValueError, match=r"the answer to a flag of audit entry .* was altered"):
        verify(flagged.site)


def test_a_long_audit_trail_is_shown_a_page_at_a_time(installation):
    lead = installation.coordinator()
    installation.create()
    with installation.site.db.write() as db:
        trail = audit.lock_trail(db, installation.study.id)
        for _ in range(450):
            trail.record("links.downloaded", now=installation.now, by="lead")
    pages = [lead.open("/studies/knee/trail"), lead.follow("Next"), lead.follow("Next")]
    assert [page.html.count("<li><b>") for page in pages[:2]] == [200, 200]
    assert sum(page.text.count("Links downloaded") for page in pages) == 450
