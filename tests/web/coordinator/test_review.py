import re

import pytest
from playwright.sync_api import expect

from delphi.errors import Refused
from delphi.workflow.privacy.erasure import erase_person
from delphi.workflow.record.recomputing import recompute
from delphi.workflow.record.verification import verify
from delphi.workflow.rounds.drafting.edits import NewItem, add_items
from tests.support.browser import assert_usable, signed_in
from tests.support.installation import NAMES
from tests.support.record import made_file
from tests.support.review import after_round_one
from tests.support.studies import seat_of, summary_link
from tests.support.team import colleague, program, token_for

SCREEN, API = "/studies/knee/review/", "/api/v1/studies/knee"


def work(visitor, item, values=None, button="Save and next"):
    visitor.open(f"{SCREEN}?item={item}")
    return visitor.submit(values, button=button)


def shown(page):
    return next(form.values for form in page.forms if form.id == "review")


def listed(page):
    return re.findall(r'<li><button name="item" value="([^"]*)"', page.html)


def reviewed(client, query=""):
    return {each["item"]: each for each in client.get(f"{API}/review{query}").json["items"]}


@pytest.mark.databases
def test_the_items_are_worked_through_and_the_panel_and_the_history_are_told(installation):
    lead = after_round_one(installation).coordinator()
    page = lead.open(f"{SCREEN}?item=night")
    assert "As [name] says, it wakes me." in page.text and "for the coordinator only" in page.text
    assert listed(lead.submit({"outcome": "No consensus"}, button="Filter")) == ["night", "walk"]
    assert listed(lead.open(f"{SCREEN}?domain=Money")) == ["cost"]

    lead.open(f"{SCREEN}?item=night")
    comment = {"comment": f"Ask {NAMES[3]} first.", "decision": "rate-again", "note": "They *overlap*."}
    merged = lead.submit(comment | {"merge": "1"}, button="Merge them")
    assert shown(merged)["text"] == "Pain at night; Pain at rest" and "it wakes me" in merged.text
    lead.submit({"text": "Pain at rest or at night"}, button="3. Walking")
    lead.submit({"split": "Walking\nClimbing stairs"}, button="Split it")
    page = work(lead, "cost", {"decision": "include"}, "Drop it")
    assert page.status == 422 and "Give a reason for deciding otherwise" in page.text
    lead.submit({"decision": "exclude", "reason": "No one wants it."}, button="Drop it")
    assert "In round 2: dropped" in lead.page.text
    reworded = {"decision": "", "text": "Cost of travel to the clinic", "note": f"{NAMES[3]} asked where to."}
    assert "In round 2: reworded" in lead.submit(reworded, button="Restore it").text

    expert = installation.open(2).expert(0).page
    assert "This joins earlier questions: Pain at night Pain at rest Why: They overlap." in expert.text
    assert "Climbing stairs This is one part of an earlier question: Walking and climbing" in expert.text
    assert "What changed: Cost of travel[added: to the clinic]" in expert.text
    assert "Why: [name] asked where to." in expert.text

    for person in range(3):
        installation.answer(person, {"added-1.rating": "9", "added-1.reason": f"Better now {person}."})
    replaced = installation.close(2).visitor().open(f"{summary_link(installation, 2)}items/3").text
    assert "In its place, the panel was asked: Walking Climbing stairs" in replaced
    work(lead, "added-1", {"decision": "exclude", "reason": "Another set has it."})
    told = lead.open("/studies/knee/history?item=added-1").text
    story = [
        *("Consensus in", "Excluded, against the verdict", "Round 1", "Pain at rest", "Pain at night"),
        *("4 of 4 rated", "it wakes me", "To be rated again", "Ask [name] first.", "Round 2", "Merged"),
        *("Pain at rest or at night", "They overlap.", "3 of 3 rated", "Better now", "Another set has it."),
    ]
    assert re.search(".*".join(map(re.escape, story)), told), told
    assert "two things" not in told
    assert "No longer asked" in lead.open("/studies/knee/history?item=walk").text

    erase_person(installation.site, installation.study, seat_of(installation, 3), now=installation.now)
    history = program(installation, token_for(installation, "lead")).get(f"{API}/history?item=added-1").json
    assert sorted(history["ancestors"]) == ["night", "pain"]
    assert history["rounds"][0]["team_comments"][0]["text"] == "Ask [name] first."
    assert installation.sql("SELECT text FROM itemcomment") == [("Ask [name] first.",)]
    verify(installation.site)
    installation.sql("UPDATE itemcomment SET author = 'Someone else'")
    with pytest.raises(Refused, match="comment on an item"):
        verify(installation.site)


def test_two_editors_keep_each_others_work_and_nothing_typed_is_lost(installation):
    lead = after_round_one(installation).coordinator()
    editor, client = (
        colleague(installation, "eve", "editor"),
        program(installation, token_for(installation, "lead")),
    )
    stale = editor.open(f"{SCREEN}?item=night")
    work(lead, "night", {"text": "Pain in bed"})

    editor.submit({"note": "You asked."}, button="Save and next", page=stale)
    assert (
        reviewed(client)["night"]["fields"] | {"text": "Pain in bed", "note": "You asked."}
        == (reviewed(client)["night"]["fields"])
    )
    for button in ("Split it", "Save and next"):
        typed = {"split": "One\nTwo"} if button == "Split it" else {"text": "Night pain", "comment": "Mine."}
        refused = editor.submit(typed, button=button, page=stale)
        assert refused.status == 422 and "Their version: Pain in bed" in refused.text
        assert typed.items() <= shown(refused).items()
    assert reviewed(client)["night"]["team_comments"] == 0
    editor.submit(button="Save and next")
    night = reviewed(client)["night"]
    assert (night["fields"]["text"], night["fields"]["note"], night["team_comments"]) == (
        "Night pain",
        "You asked.",
        1,
    )

    body = {"item": "night", "text": "Other", "was": {"text": "Pain in bed"}}
    assert client.post(f"{API}/review", json=body).status_code == 409
    decided = client.post(
        f"{API}/review", json={"item": "walk", "decision": "include", "reason": "Patients."}
    ).json
    assert (decided["verdict"], decided["departs"], decided["draft"]) == ("none", True, "left out")
    assert list(reviewed(client, "?progress=departing")) == ["walk"]
    assert client.post(f"{API}/review", json={"item": "walk", "restore": True}).json["draft"] == "reopened"
    assert client.post(f"{API}/review", json={"item": "walk", "undo": True}).json["draft"] == "left out"

    late = lead.open(f"{SCREEN}?item=cost")
    installation.open(2)
    refused = lead.submit({"text": "Too late"}, button="Save", page=late)
    assert "Round 2 is no longer the one to come" in refused.text and "Too late" in refused.html

    observer = colleague(installation, "olga", "observer")
    for path in (f"{SCREEN}?item=night", "/studies/knee/history?item=night"):
        page = observer.open(path)
        assert "it wakes me" in page.text and "Mine." in page.text
        assert "knee aches" not in page.text and 'name="text"' not in page.html
    assert work(observer, "night", {"comment": "Too vague."}).status == 200
    assert "Too vague. Olga" in lead.open(f"{SCREEN}?item=night").text
    forged = shown(observer.page) | {"decision": "include", "was.decision": ""}
    assert observer.client.post(SCREEN, data=forged).status_code == 403
    watching = program(installation, token_for(installation, "olga"))
    assert watching.post(f"{API}/review", json={"item": "pain", "comment": "Yes."}).json["team_comments"] == 1
    assert watching.post(f"{API}/review", json={"item": "pain", "decision": "include"}).status_code == 403


def test_a_colleagues_correction_does_not_pass_to_a_new_wording(installation):
    lead = after_round_one(installation).coordinator()
    stale = lead.open(f"{SCREEN}?item=night")
    work(lead, "night", {"help": "In bed.", "is_correction": "yes"})
    refused = lead.submit({"text": "Pain by day"}, button="Save and next", page=stale)
    assert refused.status == 422 and "marked their change as only a correction" in refused.text


def test_names_in_the_teams_reasons_reach_neither_the_panel_nor_the_record(installation):
    lead = after_round_one(installation).coordinator()
    work(lead, "pain", {"decision": "exclude", "note": f"{NAMES[1]} cannot measure it."})
    work(lead, "cost", {"drop": f"{NAMES[2]} has no car."}, "Drop it")
    summary = installation.open(2).visitor().open(summary_link(installation, 1))
    assert "Excluded. [name] cannot measure it." in summary.text
    assert "was dropped. [name] has no car." in lead.open("/studies/knee/record/deviations").text
    bundle = made_file(installation, "bundle.zip")
    assert NAMES[2].encode() not in bundle["trail.json"] and recompute(bundle).matches


def test_the_next_summary_explains_a_dropped_item_and_keeps_new_ones_together(installation):
    work(after_round_one(installation).coordinator(), "walk", {"note": "You found it vague."}, "Drop it")
    add_items(installation.site, installation.study, [NewItem("Scars")], by="Lead", now=installation.now)
    installation.open(2)
    for person in range(3):
        installation.answer(person, {"pain.rating": "9", "added-1.rating": "9", "night.rating": "1"})
    summary = installation.close(2).visitor().open(summary_link(installation, 2))
    assert re.findall(r'class="domain-name">([^<]*)', summary.html) == ["Body", "Money", "Other items"]
    assert "You found it vague." in installation.visitor().open(f"{summary.url}items/3").text


def test_very_long_comments_keep_the_screen_under_500_kb(installation):
    installation.create(groups=[""] * 40).open(1)
    for person in range(40):
        installation.answer(person, {"pain.rating": "9", "pain.reason": f"{person} " + "痛い。" * 1_650})
    page = installation.close(1).coordinator().open(SCREEN)
    assert len(page.html.encode()) < 500_000 and "痛い" in page.text and "Read all the comments" in page.text


def test_the_keys_work_through_the_items_and_typing_outlasts_a_reload(live_installation, open_browser):
    page = signed_in(after_round_one(live_installation), open_browser(1280))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(live_installation.site.base_url + SCREEN)
    page.evaluate("window.stayed = true")

    page.keyboard.type("1je in bed")  # The keys after “j” come before its reply.
    expect(page.locator(".tracked ins")).to_contain_text("in bed")
    assert page.evaluate("window.stayed")
    page.reload()
    expect(page.get_by_role("textbox", name="Wording")).to_have_value("Pain at night in bed")
    assert_usable(page)

    page.context.set_offline(True)
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("No connection")
    page.context.set_offline(False)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#item-heading")).to_contain_text("Walking")
    expect(page.locator(".worklist b")).to_have_text(["Included", "Reworded"])
