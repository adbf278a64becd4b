"""The panel's summary in the web app: its note, its next step, an expert's own answers, and its languages."""

import re

import pytest

from delphi.errors import Refused
from delphi.protocol.study import Protocol
from delphi.protocol.translation import translatable, translation_from
from delphi.reports.panel import outline
from delphi.workflow.record.verification import verify
from tests.support.commands import run
from tests.support.data import sample_items
from tests.support.data.panel_summary import METHOD_NAMES, mark_translations, untranslated_words
from tests.support.installation import ITEMS, ROUNDS
from tests.support.meeting import MeetingDriver, now_showing, vote
from tests.support.studies import summary_link
from tests.support.team import colleague, program, token_for

SLEEP = {"id": "sleep", "kind": "rating", "text": "Sleep"}


def rated(installation, **protocol):
    installation.create(items=[ITEMS[0], SLEEP], **protocol).open(1)
    for person, sleep in enumerate("259"):
        installation.answer(person, {"pain.rating": "789"[person], "sleep.rating": sleep})
    return installation.close(1)


@pytest.mark.databases
def test_the_covering_note_opens_the_page_and_the_file_and_is_vouched_for(installation, tmp_path):
    link, lead = summary_link(rated(installation), 1), installation.coordinator()
    other = colleague(installation, "editor", "editor")
    for visitor in (lead, other):
        visitor.open("/studies/knee/rounds/1/note")
    assert "**" not in lead.submit({"note.en": "**Thanks** <i>to</i> Zqafirst"}, button="Save the note").text
    clash = other.submit({"note.en": "Mine"}, button="Save the note")
    assert clash.status == 422 and "Mine" in clash.text and "Thanks" in clash.text
    assert run("report", "knee", "-o", tmp_path / "a.html", env=installation.environment).exit_code == 0
    for html in (installation.visitor().open(link).html, (tmp_path / "a.html").read_text(encoding="utf-8")):
        assert "<strong>Thanks</strong> &lt;i&gt;to&lt;/i&gt; Zqafirst" in html

    expert = installation.visitor()
    expert.open(f"{installation.link(0)}/leave")
    expert.submit({"sure": "erase"}, button="Erase")
    assert "Zqafirst" not in installation.visitor().open(link + "report.html").html and verify(
        installation.site
    )

    api, path = program(installation, token_for(installation, "lead")), "/api/v1/studies/knee/rounds/1/note"
    assert api.post(path, json={"text": "Hola", "language": "es"}).json["faults"][0]["field"] == "language"
    assert api.post(path, json={"text": "x" * 2_001}).status_code == 422
    assert api.post(path, json={"text": ""}).json == api.get(path).json == {"notes": {}}
    assert "From the study team" not in installation.visitor().open(link + "report.html").text
    installation.sql("UPDATE coveringnote SET text = 'Forged'")
    with pytest.raises(Refused, match="covering note"):
        verify(installation.site)


def test_what_comes_next_follows_the_study(installation):
    link, reader = summary_link(rated(installation, carry="undecided"), 1), installation.visitor()
    text = reader.open(link).text
    assert "a decision on 1 of 2 items" in text and "Round 2 is planned to open on Thu 18 Mar 2027" in text
    assert "It asks again about the item that is still open." in text
    installation.open(2)
    assert "Round 2 is open until" in reader.open(link).text
    for person in range(3):
        installation.answer(person, {"sleep.rating": "9"})
    installation.close(2)
    assert "Round 2 has closed since" in reader.open(link).text
    last = reader.open(summary_link(installation, 2)).text
    assert "The study has ended" in last and "How important is pain at rest? (round 1)" in last


def test_an_expert_sees_their_own_answers_and_only_once_the_summary_is_released(installation):
    rated(installation, review_gate=True)
    assert installation.visitor().open(f"{installation.link(0)}/summary/1/").status == 404
    (lead := installation.coordinator()).open("/studies/knee/")
    lead.submit(button="Release")
    for person, own in enumerate((["7", "2"], ["8", "5"])):
        (expert := installation.visitor()).open(installation.link(person))
        assert re.findall(r'class="yours">You: (\d)', expert.follow("See my answers").html) == own
        assert f"You: {own[0]}" in expert.open("items/1").text
    assert "You:" not in installation.visitor().open(summary_link(installation, 1)).text


def test_every_item_of_a_long_summary_is_on_one_of_its_pages_with_its_reason(installation, monkeypatch):
    monkeypatch.setattr(outline, "_ROOM_ON_A_PAGE", 2)
    items = [{"id": f"q{k}", "kind": "rating", "text": f"Topic {k}", "domain": "AB"[k % 2]} for k in range(5)]
    installation.create(items=items).open(1)
    for person in range(3):
        given = {f"q{k}.rating": "8" for k in range(5)}
        installation.answer(person, given | {f"q{k}.reason": f"Because {k}" for k in range(5) if not person})
    reader, link = installation.visitor(), summary_link(installation.close(1), 1)
    assert reader.open(link).links["B"] == "?page=2#item-2"
    pages = [reader.open(f"{link}?page={number}").text for number in (1, 2, 99)]
    for words in ("Topic", "Because"):
        assert [re.findall(rf"{words} (\d)", text) for text in pages] == [["0", "2"], ["4", "1"], ["3"]]
    assert reader.open(f"{link}items/4").links["Back to the summary"] == "../?page=3#item-4"


def test_every_kind_is_in_plain_words_and_translated_in_the_summary_and_on_a_meetings_phones(
    installation, monkeypatch
):
    given = {"items": [sample_items.item(kind, domain="Pain") for kind in sample_items.EXAMPLES]}
    given |= {"rule": {"name": "comet", "in_label": "Core"}, "rounds": ROUNDS[:1]}
    own = Protocol.model_validate({"slug": "knee", "title": "Knee", **given})
    texts = {each.path: f"Zqtext{k}" for k, each in enumerate(translatable(own))}
    installation.create(["Zqone"] * 3, translations={"es": translation_from(own, texts)}, **given).open(1)
    for person in range(3):
        answers = sample_items.typed(*sample_items.EXAMPLES) | {
            "text.answer": "Zqsleep",
            "rating.reason": "Zqwhy",
        }
        installation.answer(person, answers)
    mark_translations(monkeypatch, "es")
    link, reader = summary_link(installation.close(1), 1), installation.visitor()
    assert not METHOD_NAMES.search(reader.open(link).text) and "Core" in reader.page.text

    installation.sql("UPDATE participant SET language = 'es'")
    pages = [reader.open(f"{link}?language=es"), reader.open("report.html"), reader.open("items/5")]
    pages += [reader.open(f"{installation.link(0)}/{path}") for path in ("summary/", "credit")]
    room = MeetingDriver(installation).start_in_study()
    pages.append(reader.open(room.link("link to join")))
    phones = [room.member(person) for person in range(3)]
    room.do("vote", item=["rating", "choice", "ranking"])
    for phone in phones:
        pages += [now_showing(phone), vote(phone, sample_items.typed("rating", "choice", "ranking"))]
    room.do("close")
    pages.append(now_showing(phones[0]))
    assert "⟦" not in room.projector().text
    room.do("end")
    pages += [now_showing(phones[0]), reader.open(phones[0].page.links["⟦Read the report⟧"])]
    assert {page.url: words for page in pages if (words := untranslated_words(page.html))} == {}
    assert all(page.status == 200 and "⟦" in page.text for page in pages)
