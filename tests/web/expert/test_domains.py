"""Experts choose the domains that they answer."""

from datetime import timedelta

import pytest

from delphi.workflow.answers.results.summaries import report_on
from delphi.workflow.privacy.erasure import erase_person
from delphi.workflow.record.verification import verify
from tests.support.data.audience import rating, rounds
from tests.support.studies import seat_of

pytestmark = pytest.mark.databases

OPTIONAL = [
    rating("growth", domain="Children"),
    rating("school", domain="Children"),
    rating("falls", domain="Old age"),
]
STUDY = {
    "items": [rating("pain"), *OPTIONAL],
    "domains": [{"name": "Children", "optional": True}, {"name": "Old age", "optional": True}],
}


def only(*chosen):
    return {f"domain.{name}": "yes" if name in chosen else None for name in ("Children", "Old age")}


def asked(page):
    return {name.removesuffix(".rating") for name in page.questionnaire.names if name.endswith(".rating")}


def test_the_step_follows_consent_and_pressing_on_keeps_every_domain(installation):
    visitor = installation.create(**STUDY).open(1).expert(0)
    assert visitor.page.url.endswith("/domains") and "Children 2 items" in visitor.page.text
    assert asked(visitor.submit()) == {"pain", "growth", "school", "falls"}


def test_a_choice_can_be_changed_without_losing_an_answer(installation):
    visitor = installation.create(**STUDY).open(1).expert(0)
    assert asked(visitor.submit(only("Children"))) == {"pain", "growth", "school"}
    visitor.submit({"growth.rating": "7"})
    assert "You have answered 1" in visitor.follow("My topics").text
    page = visitor.submit(only("Old age"))
    assert asked(page) == {"pain", "growth", "falls"} and page.questionnaire.values["growth.rating"] == "7"
    refused = visitor.client.post(f"{installation.link(0)}/1/save", data={"school.rating": "2"})
    assert refused.status_code == 409 and "not in your questionnaire" in refused.json["message"]


def test_a_choice_holds_in_later_rounds_and_gives_each_item_its_denominator(installation):
    installation.create([""] * 6, **STUDY).open(1)
    for person in range(4):
        installation.answer(person, {**only("Children"), "pain.rating": "8", "growth.rating": "8"})
    for person in (4, 5):
        installation.answer(person, {**only(), "pain.rating": "8"})
    installation.close(1).open(2)
    assert asked(installation.expert(0).page) == {"pain", "growth", "school"}
    before = installation.export()
    erase_person(installation.site, installation.study, seat_of(installation, 5), now=installation.now)
    assert installation.export().equals(before) and verify(installation.site)
    assert installation.sql("SELECT count(*) FROM domainchoice") == [(5,)]
    with installation.site.db.read() as db:
        growth = report_on(installation.site, db, installation.study, 1, "coordinator").analysis.item(
            "growth"
        )
    assert (growth.n, growth.not_asked) == (4, 2)


def test_someone_whose_choice_leaves_nothing_is_finished_and_is_invited_again(installation):
    plan = rounds({}, {"invites": "last-respondents"})
    installation.create(**STUDY | {"items": OPTIONAL}, rounds=plan, close_when_complete=True).open(1)
    page = installation.answer(3, only())
    assert "round 1 has no question for you" in page.text and page.questionnaire is None
    for person in range(3):
        installation.answer(person, {"falls.rating": "8"})
    assert installation.go(timedelta(seconds=1)).round(1).state == "closed"
    visitor = installation.open(2).expert(3)
    assert asked(visitor.submit(only("Old age"))) == {"falls"}


def test_a_choice_survives_a_change_of_language(installation):
    french = {"fr": {"domains": {"Children": "Enfants", "Old age": "Grand âge"}}}
    visitor = installation.create(**STUDY, translations=french).open(1).expert(0)
    page = visitor.submit(only("Children"), button="Français")
    assert "Enfants" in page.text and "domain.Old age" not in page.questionnaire.values
    assert asked(visitor.submit()) == {"pain", "growth", "school"}
