"""Whole studies in Spanish and French, and a page that runs from right to left."""

import html
import re
from datetime import timedelta
from urllib.parse import urlsplit

import pytest

from delphi.catalogues import extracted
from delphi.i18n import language
from delphi.protocol.study import Protocol
from delphi.protocol.translation import translatable, translation_from
from delphi.workflow.answers.results.summaries import summary_links
from delphi.workflow.rounds.items import revise_item
from delphi.workflow.studies.seats import mail_merge_link
from tests.support.browser import assert_usable
from tests.support.data import sample_items
from tests.support.installation import ROUNDS, Installation, address
from tests.support.mail_server import link_in, text_of

ITEMS = [sample_items.item(kind, target="In adults") for kind in sample_items.EXAMPLES]
ANSWERS = sample_items.typed(*sample_items.EXAMPLES) | {"text.answer": "Zqsleep"}
REASONS = {f"{kind}.reason": "Zqbecause" for kind in ("rating", "yes-no", "quantiles", "estimate")}


def in_two_languages(installation, code, **conduct):
    """An English study whose translation is all marker words, with a panel that has chosen it."""
    given = {"items": ITEMS, "introduction": "Please help", "contact": "The office"}
    given |= {"about": [{"id": "job", "text": "Your job", "options": ["Nurse", "Surgeon"]}], **conduct}
    own = Protocol.model_validate({"slug": "knee", "title": "Knee", "rounds": ROUNDS, **given})
    texts = {each.path: f"Zqtext{k}" for k, each in enumerate(translatable(own))}
    installation.create(["Zqone"] * 6, translations={code: translation_from(own, texts)}, **given)
    installation.sql(f"UPDATE participant SET language = '{code}'")
    return installation


def words_in(text):
    text = re.sub(r"https?://\S+|\b[0-9a-f]{64}\b|Zq\w+|%\(\w+\)s", " ", text)
    return set(re.findall(r"[^\W\d_]+", text.casefold()))


def readable(page):
    """With what a screen reader says."""
    labels = re.findall(r'(?:aria-label|placeholder|title|alt)="([^"]*)"', page)
    return html.unescape(" ".join([re.sub(r"<(?:[^>'\"]|'[^']*'|\"[^\"]*\")*>", " ", page), *labels]))


@pytest.fixture(scope="module")
def messages():
    return [message.id for message in extracted() if message.id]


def vocabulary(code, messages):
    spoken = language(code)
    texts = [spoken.name, "English", "Londres"]
    texts += [
        *spoken.formats.months["format"]["wide"].values(),
        *spoken.formats.days["format"]["wide"].values(),
    ]
    for message in messages:
        if isinstance(message, str):
            texts.append(spoken.messages.gettext(message))
        else:
            texts += [spoken.messages.ngettext(*message, n) for n in (1, 2)]
    return words_in(" ".join(texts))


def follow_every_link(expert, link):
    for href in set(expert.open(link).links.values()):
        if href.startswith(urlsplit(link).path):
            expert.open(href)


@pytest.mark.parametrize("code", ["es", "fr"])
def test_two_rounds_and_their_mails_hold_no_word_from_outside_the_catalogue(
    installation, mail_server, code, messages
):
    pages = []

    @installation.app.after_request
    def keep(response):
        if response.mimetype == "text/html" and response.status_code != 303:
            pages.append(response.get_data(as_text=True))
        return response

    in_two_languages(installation, code, suggestions=True, discussion=True, real_time=code == "fr").open(1)
    expert = installation.expert(0)
    expert.open(f"{installation.link(0)}/1/1")
    wrong = {"quantiles.p5": "50", "quantiles.p50": "20", "quantiles.p95": "40", "estimate.value": "1.500"}
    assert expert.submit(wrong | {"roulette.bin1": "3", "probabilities.bin1": "1"}).status == 422
    expert.open(f"{installation.link(0)}/lesson")
    practice = {f"{id}.{p}": p[1:] for id in ("lake", "anatomy", "mercury") for p in ("p5", "p50", "p95")}
    expert.submit(practice | {"variability.choice": "1", "anchoring.choice": "3"})
    follow_every_link(expert, installation.link(0))
    for person in range(1, 6):
        challenge = {"quantiles.challenge": "Zqluck"} if person == 5 else {}
        installation.answer(person, ANSWERS | REASONS | challenge)
    installation.go(installation.round(1).closes - timedelta(days=1)).close(1)
    follow_every_link(expert, installation.link(0))
    installation.open(2)
    for person in range(3):
        installation.answer(person, ANSWERS | {"rating.rating": "3"})
    installation.close(2).go(timedelta(days=1))
    follow_every_link(expert, installation.link(0))

    mails = mail_server.to(address(0))
    assert len({mail["Subject"] for mail in mails}) >= 5 and len(pages) > 30
    pages += [mail.get_body(("html",)).get_content() for mail in mails]
    assert all(f'<html lang="{code}" dir="ltr">' in page for page in pages)
    assert all(re.search("modelo de lenguaje|modèle de langage", page) for page in pages)
    texts = [*map(readable, pages), *(f"{mail['Subject']} {text_of(mail)}" for mail in mails)]
    assert words_in(" ".join(texts)) - vocabulary(code, messages) == set()


def test_what_is_stored_and_what_the_coordinator_reads_do_not_depend_on_the_language(installation, tmp_path):
    english = in_two_languages(Installation(tmp_path / "english"), "es")
    english.sql("UPDATE participant SET language = ''")
    seen = []
    for each, comma in ((english, "."), (in_two_languages(installation, "es"), ",")):
        each.open(1)
        for person in range(5):
            each.answer(person, ANSWERS | REASONS | {"estimate.value": f"1{person}{comma}25"})
        each.close(1).open(2).expert(0)  # an expert's request is the first to need the report
        with each.site.db.read() as db:
            summary = each.visitor().open(summary_links(each.site, db, each.study.id)[1])
        table = each.export().drop(columns=["expert"])
        seen.append((re.sub(r"[0-9a-f]{64}", "", summary.text), sorted(map(tuple, table.to_numpy()))))
    english.site.db.close()
    assert seen[0] == seen[1]
    assert "12.3" in seen[1][0] and "Injected" in seen[1][0]


FRENCH = {"fr": {"title": "Genou", "items": {"quantiles": {"text": "Combien ?"}}}}


def test_earlier_wordings_the_download_and_the_evidence_are_in_the_experts_language(installation):
    installation.create(
        items=[sample_items.item("quantiles", dossier={"text": "Zqfacts"})], translations=FRENCH
    ).open(1)
    installation.sql("UPDATE participant SET language = 'fr'")
    for person in range(3):
        installation.answer(person, sample_items.typed("quantiles") | {"quantiles.challenge": "Zqluck"})
    anew = {"text": "When?", "help": "", "wordings": [("fr", "Quand ?", "")], "new_meaning": True}
    revise_item(
        installation.close(1).site, installation.study, "quantiles", **anew, by="x", now=installation.now
    )
    expert = installation.open(2).expert(0)
    pages = [expert.page.text, expert.open(f"{installation.link(0)}/evidence/").text]
    download = expert.client.get(f"{installation.link(0)}/answers.csv").text
    for text in (*pages, download):
        assert "Combien ?" in text and not re.search("Asked as|Knee|outside my range", text)
    assert "Zqluck" in download


def french_browser(installation):
    visitor = installation.visitor()
    visitor.client.environ_base["HTTP_ACCEPT_LANGUAGE"] = "fr-CH, fr;q=0.9, en;q=0.8"
    return visitor


def in_french(installation):
    return installation.create(items=[sample_items.item("quantiles")], translations=FRENCH)


def test_the_consent_page_follows_the_browser_and_later_mail_follows_the_consent(installation, mail_server):
    expert = french_browser(in_french(installation).open(1))
    assert '<html lang="fr"' in expert.open(installation.link(0)).html and "Genou" in expert.page.text
    assert installation.sql("SELECT DISTINCT language FROM participant") == [("",)]
    expert.submit({"consent": "yes"})
    installation.go(installation.round(1).closes - timedelta(days=1))
    assert (
        "Genou" in mail_server.to(address(0))[-1]["Subject"]
        and "Knee" in mail_server.to(address(1))[-1]["Subject"]
    )


def test_choosing_the_studys_own_language_overrules_the_browser(installation):
    expert = french_browser(in_french(installation).open(1))
    expert.open(installation.link(0))
    expert.submit(button="English")
    assert '<html lang="en"' in french_browser(installation).open(installation.link(0)).html


def test_changing_the_language_keeps_what_was_entered_and_sends_nothing(installation):
    about = [{"id": "job", "text": "Your job"}]
    installation.create(
        items=[sample_items.item("quantiles")], translations=FRENCH, about=about, suggestions=True
    )
    expert = installation.open(1).expert(0)
    page = expert.submit({"about.job": "Nurse"}, button="Français")
    assert '<html lang="fr"' in page.html and page.questionnaire.values["about.job"] == "Nurse"
    expert.submit()
    half = {"quantiles.p5": "10", "quantiles.reason": "So far"}
    page = expert.submit(half, button="English")
    assert "Asked as" in page.text and half.items() <= page.questionnaire.values.items()
    expert.submit(sample_items.typed("quantiles"))
    page = expert.submit({"suggestion": "Sle"}, button="Français")
    assert "Combien ?" in page.text and page.questionnaire.values["suggestion"] == "Sle"
    assert installation.sql("SELECT kind FROM message") == [("unsent",)]
    assert not installation.sql("SELECT 1 FROM participation WHERE finished")


def test_the_passphrase_page_has_a_chooser_whose_choice_lasts(installation):
    ((seat, salt),) = (
        in_french(installation).open(1).sql("SELECT id, link_salt FROM participant ORDER BY id LIMIT 1")
    )
    link, expert = mail_merge_link(installation.site, seat, salt, None), installation.visitor()
    expert.open(link)
    assert '<html lang="fr"' in expert.submit(button="Français").html
    expert.submit({"passphrase": "long enough", "again": "long enough"})
    assert "Combien ?" in expert.submit({"consent": "yes"}).text
    assert '<html lang="en"' in installation.visitor().open(link).html


def test_someone_who_signs_up_in_french_is_invited_in_french(installation, mail_server):
    coordinator, visitor = in_french(installation).open(1).coordinator(), french_browser(installation)
    coordinator.open("/studies/knee/panel")
    visitor.open(re.search(r"http://\S+/join/\S+", coordinator.submit(button="Open the sign-up").text)[0])
    visitor.submit({"email": "new@example.org"}, button="e")
    installation.go(timedelta(seconds=1))
    visitor = installation.visitor()  # a mail program's browser, which names no language
    assert '<html lang="fr"' in visitor.open(link_in(mail_server.to("new@example.org")[0])).html
    visitor.submit({"name": "Nouvelle"}, button="Confirm")
    page = coordinator.open("/studies/knee/panel")
    boxes = [name for form in page.forms for name in form.names if name.startswith("applicant.")]
    coordinator.submit(dict.fromkeys(boxes, "yes"), button="Approve")
    installation.go(timedelta(seconds=1))
    assert ["Genou" in mail["Subject"] for mail in mail_server.to("new@example.org")] == [True, True]


ARABIC = [
    {"id": "pain", "kind": "rating", "text": "ما أهمية الألم أثناء الراحة؟", "anchors": ["غير مهم", "حاسم"]},
    {"id": "first", "kind": "choice", "text": "ما العلاج الأول؟", "options": ["الراحة", "الجراحة"]},
    {"id": "stay", "kind": "quantiles", "text": "كم تبلغ مدة الإقامة؟", "unit": "يوم", "min": 0},
]


def test_a_page_runs_from_right_to_left_while_its_scale_and_chart_rise_together(
    live_installation, open_browser
):
    live_installation.create(
        ["أطباء"] * 5 + ["مرضى"] * 5, title="دراسة الركبة", language="ar", items=ARABIC
    ).open(1)
    for person in range(10):
        given = {"pain.rating": str(person % 9 + 1), "pain.reason": "الألم يمنع النوم.", "first.choice": "2"}
        live_installation.answer(
            person, given | {"stay.p5": "2", "stay.p50": str(4 + person % 3), "stay.p95": "9"}
        )
    live_installation.close(1).open(2)
    page = open_browser()
    page.goto(live_installation.link(0))
    assert page.evaluate("[document.documentElement.lang, getComputedStyle(document.body).direction]") == [
        "ar",
        "rtl",
    ]

    def left(selector):
        return [each.bounding_box()["x"] for each in page.locator(selector).all()]

    assert left("#q1 .scale label") == sorted(left("#q1 .scale label"))
    assert left("#q1 .anchors span") == sorted(left("#q1 .anchors span"))
    assert "4 \u2068يوم\u2069 (2 to 9)" in page.inner_text("#q3 .own")
    assert left("#q2 .option input")[0] > 180
    assert page.evaluate(
        """[...document.querySelectorAll('.chart text')].every(text => {
            const [box, chart] = [text, text.closest('svg')].map(each => each.getBoundingClientRect());
            return box.left >= chart.left - 2 && box.right <= chart.right + 2 })"""
    )
    assert_usable(page)


def test_changing_the_language_keeps_an_unsent_question(installation):
    expert = (
        installation.create(items=[sample_items.item("quantiles")], translations=FRENCH).open(1).expert(0)
    )
    expert.open(f"{installation.link(0)}/ask/quantiles")
    page = expert.submit({"text": "At rest, or"}, button="Français")
    assert '<html lang="fr"' in page.html and page.forms[0].values["text"] == "At rest, or"
    assert not installation.sql("SELECT 1 FROM message")


def test_changing_the_language_keeps_the_lessons_answers_and_marks_none(installation):
    installation.create(items=[sample_items.item("quantiles")], translations=FRENCH, lesson="required")
    expert = installation.open(1).expert(0)
    field = next(name for name in sorted(expert.page.questionnaire.names) if name.endswith((".p5", ".lower")))
    page = expert.submit({field: "12"}, button="Français")
    assert page.url.endswith("/lesson") and '<html lang="fr"' in page.html
    assert page.questionnaire.values[field] == "12" and 'class="warning"' not in page.html
