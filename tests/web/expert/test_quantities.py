"""Quantities on the expert's pages, without a script."""

import gzip
import re
from random import Random

import pytest

from delphi.questions import KINDS
from delphi.questions.quantity import Quantity
from delphi.workflow.answers.results.summaries import summary_links
from delphi.workflow.record.verification import verify
from tests.support.data.sample_items import item, typed
from tests.support.installation import ITEMS, NAMES, quantiles

PRACTICE = {"variability.choice": "1", "anchoring.choice": "3"} | quantiles(100, 200, 400, "lake")
PRACTICE |= quantiles(100, 200, 400, "anatomy") | quantiles(1, 2, 3, "mercury")


def test_the_curve_is_shown_on_request_and_before_finishing(installation):
    expert = installation.create().open(1).expert(0)
    assert expert.page.questionnaire.buttons[0]["text"] == "Review and finish"
    assert "Your curve" not in expert.page.html
    shown = expert.submit(quantiles(10, 20, 40), button="Show what my numbers say")
    assert shown.url.endswith("/1/1") and "Suppose it came out above 40." in shown.text
    for page in (shown, expert.submit()):
        assert "Your curve. Its middle is 20" in page.html and "You give 1 chance in 10" in page.text


def test_an_incoherent_change_shows_no_curve_and_is_not_mended(installation):
    expert = installation.create().open(1).expert(0)
    expert.submit(quantiles(10, 20, 40), button="Show")
    page = expert.submit(quantiles(10, 50, 40))
    assert page.status == 422 and "Your curve" not in page.html
    assert page.questionnaire.values["revision.p50"] == "50"


def test_the_review_asks_about_a_slip_of_unit_and_converts_nothing(installation):
    review = installation.create().open(1).answer(0, quantiles(0.1, 0.2, 0.3), finish=False)
    assert "look again at question 2" in review.text and "Did you mean 10, 20 and 30?" in review.text
    assert set(installation.rate(None, 5, 5).close(1).export().value) == {"", "0.1", "0.2", "0.3"}


def test_the_answer_to_the_challenge_is_treated_as_a_reason(installation):
    installation.create().open(1)
    shared = {"revision.reason": "Audit data", "revision.challenge": f"A bad implant, says {NAMES[0]}"}
    installation.answer(0, quantiles(1, 2, 3) | shared)
    installation.answer(
        1, quantiles(1, 2, 3) | {"revision.challenge": "Our own surgeon", "revision.private": "yes"}
    )
    installation.answer(2, quantiles(1, 2, 3))
    assert shared.items() <= installation.expert(0).page.questionnaire.values.items()
    reasons = " ".join(installation.close(1).export().reason)
    assert all(words in reasons for words in ("Audit data", "A bad implant", "Our own surgeon"))
    seen = installation.open(2).expert(2).page.text
    assert "A bad implant, says [name]" in seen and "Our own surgeon" not in seen


def test_a_reason_given_on_the_review_page_keeps_the_challenge(installation):
    installation.create().open(1).rate(5, 5, 5).answer(0, quantiles(1, 2, 3))
    expert = installation.close(1).open(2).expert(0)
    expert.submit(quantiles(1, 2, 9) | {"revision.challenge": "Infection"})
    expert.submit({"revision.reason": "New data"})
    values = installation.expert(0).page.questionnaire.values
    assert (values["revision.reason"], values["revision.challenge"]) == ("New data", "Infection")


@pytest.mark.parametrize("page_size", [1, 25])
def test_a_conditional_answer_stays_tied_to_the_guess_it_was_given_for(installation, page_size):
    installation.create(items=[item("quantiles"), item("conditional")], page_size=page_size).open(1)
    for person in range(3):
        installation.answer(person, typed("quantiles", "conditional"))
    for person in (0, 1):
        review = installation.answer(person, {"quantiles.p50": "30"}, finish=False)
        assert "supposing 20, and have since changed that to 30" in review.text
    assert "have since" not in installation.answer(1, {"conditional.holds": "30"}, finish=False).text
    if page_size > 1:  # a tick beside “hold for 30” does not vouch for what is typed with it
        changed_again = {"conditional.holds": "30", "quantiles.p50": "35"}
        assert "have since changed that to 35" in installation.answer(0, changed_again, finish=False).text
    rows = installation.close(1).export().query("item == 'conditional' and probability == '0.5'")
    assert sorted(rows.given_value) == ["20", "20", "30"]


@pytest.mark.parametrize(("third", "contradicts"), [("10", True), ("85", False)])
def test_dependences_that_cannot_all_hold_are_pointed_out(installation, third, contradicts):
    pairs = [item("dependence", id=pair, between=list(pair)) for pair in ("ab", "bc", "ac")]
    installation.create(items=[*(item("quantiles", id=name) for name in "abc"), *pairs]).open(1)
    review = installation.answer(0, {"ab.value": "90", "bc.value": "90", "ac.value": third}, finish=False)
    assert ("cannot all be true at once" in review.text) == contradicts


def test_a_known_answer_reaches_no_expert(installation, mail_server):
    kinds = [kind for kind in KINDS if issubclass(KINDS[kind], Quantity)]
    secret = {"event": {"outcome": True}, "dependence": {}}
    items = [item(kind, **secret.get(kind, {"truth": 37.1937})) for kind in kinds]
    pooling = {"cooke": "global", "rationale": "Set beforehand"}
    installation.create(items=items, pooling=pooling)
    seen = []
    for round in (1, 2):
        installation.open(round)
        for person in range(3):
            expert = installation.expert(person)
            saved = expert.client.post(f"{installation.link(person)}/{round}/save", data=typed(*kinds))
            assert "1 chance in 10" in saved.text
            seen += [expert.page.html, saved.text, expert.open(installation.link(person)).html]
            seen += [expert.submit().html, expert.submit().html]
        installation.close(round)
    with installation.site.db.read() as db:
        links = summary_links(installation.site, db, installation.study.id)
    for path in ("", "report.html", "evidence/", *(f"items/{k + 1}" for k in range(len(kinds)))):
        page = installation.visitor().open(links[2] + path)
        assert page.status == 200
        seen.append(page.html)
    seen += [
        part.get_content() for mail in mail_server.messages for part in mail.walk() if not part.is_multipart()
    ]

    leak = re.compile(r"37\.19|known answer, which|The event <b>|\btruth\b[\"=]")
    assert mail_server.messages and not any(map(leak.search, seen))
    assert leak.search(installation.coordinator().open("/studies/knee/rounds/2/items/1").html)


def test_the_lesson_is_offered_where_numbers_are_asked(installation):
    expert = installation.create().open(1).expert(0)
    lesson = expert.follow("lesson")
    assert "1642" not in lesson.html and "The best answer" not in lesson.html
    marked = expert.submit(PRACTICE).text
    assert "That is how much single patients vary" in marked and "Yes. Working inward" in marked
    assert "1642 metres, which is above your range" in marked and "1 of your 3 ranges held" in marked
    assert "pain.rating" in expert.submit().questionnaire.names
    assert installation.sql("SELECT count(*) FROM revision") == [(0,)]


@pytest.mark.parametrize("protocol", [{"items": ITEMS[:1]}, {"lesson": "off"}])
def test_the_lesson_is_not_offered_otherwise(installation, protocol):
    assert "lesson" not in installation.create(**protocol).open(1).expert(0).page.text


def test_a_required_lesson_is_a_step_once(installation):
    expert = installation.create(lesson="required").open(1).expert(0)
    assert expert.page.url.endswith("/lesson")
    page = expert.submit(PRACTICE | {"lake.p50": "900"})
    assert "Still to answer: question 3" in page.text and page.questionnaire.values["anatomy.p5"] == "100"
    assert expert.open(f"{installation.link(0)}/1/review").url.endswith("/lesson")
    assert "Thank you" in installation.answer(0, PRACTICE | {"pain.rating": "7"}).text
    assert "pain.rating" in installation.expert(0).page.questionnaire.names
    assert verify(installation.site)


def test_a_full_page_of_curves_with_feedback_stays_within_50_kb_and_4_requests(installation):
    rng, ids = Random(1), [f"q{k}" for k in range(25)]
    installation.create(groups="AB" * 6, items=[item("quantiles", id=id, max=None) for id in ids]).open(1)

    def answers():
        ranges = (quantiles(*sorted(rng.sample(range(900), 3)), id) for id in ids)
        return {name: text for each in ranges for name, text in each.items()}

    for person in range(12):
        installation.answer(person, answers())
    installation.close(1).open(2).answer(0, answers())
    expert = installation.expert(0)
    paths = [installation.link(0), *re.findall(r'(?:src|href)="(/assets/[^"]+)"', expert.page.html)]
    bodies = [expert.client.get(path, headers={"Accept-Encoding": "gzip"}).data for path in paths]
    assert gzip.decompress(bodies[0]).count(b'aria-label="Your curve') == 50
    assert len(bodies) <= 4 and sum(map(len, bodies)) < 50_000
