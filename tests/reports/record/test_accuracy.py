"""The pack, the dossier and the summary say what happened, and no more."""

import re
import sys
from types import ModuleType
from zipfile import ZipFile

import pytest
from click.testing import CliRunner
from docx import Document

from delphi.cli import main
from delphi.workflow.privacy.erasure import erase_person, purge_contacts
from delphi.workflow.record.recomputing import recompute
from delphi.workflow.rounds.drafting.edits import add_item, drop
from delphi.workflow.rounds.drafting.readiness import apply_now
from delphi.workflow.rounds.items import revise_item
from delphi.workflow.rounds.steering import thank_panel
from tests.support import importing
from tests.support.data import sample_items
from tests.support.installation import ITEMS, ROUNDS, address
from tests.support.record import dossier_text, made_file, pack_text, visible_text
from tests.support.team import colleague, program, token_for

STUDY = "/studies/knee"
PAIN, SLEEP = ITEMS[0], {"id": "sleep", "kind": "rating", "text": "Sleep?"}


def lead(installation):
    return {"by": "Lead", "now": installation.now}


def rate_both(installation, pain, sleep):
    for person, ratings in enumerate(zip(pain, sleep, strict=True)):
        installation.answer(
            person, dict(zip(("pain.rating", "sleep.rating"), map(str, ratings), strict=True))
        )
    return installation


def test_groups_of_ten_nine_and_three_are_all_accounted_for(installation):
    installation.create(["Surgeons"] * 10 + ["Nurses"] * 9 + ["Carers"] * 3, items=[PAIN])
    ratings = [9] * 6 + [5] * 4 + [9] * 3 + [5] * 9
    text = pack_text(installation.open(1).rate(*ratings).close(1).open(2).rate(*ratings).close(2))
    assert "figures by group too, but these were withheld" in text and "also saw" not in text
    assert "Nurses 9/9 (100%) 9/9 (100%) Surgeons 10/10 (100%) 10/10 (100%) Others 3/3 (100%)" in text
    assert re.search(
        r"Surgeons All others Item n Rated 7–9 n .*? How important is pain at rest\? 10 60% 12 25%", text
    )
    assert "Carers" not in text
    assert "(Surgeons 10, others 12)" in installation.coordinator().open(f"{STUDY}/rounds/2/for-panel/").text


@pytest.mark.parametrize(
    ("groups", "said"),
    [
        ("AAAAABBBBB", "They also saw figures by group."),
        ("AAAAABBBBBCCCDD", "For A and B they also saw figures by group; for other groups"),
    ],
)
def test_the_methods_claim_the_feedback_by_group_that_was_shown(installation, groups, said):
    installation.create([*groups], items=[PAIN]).open(1).rate(*[5] * len(groups)).close(1)
    assert said in pack_text(installation.open(2).rate(5, 5, 5).close(2))


def test_every_kind_of_item_is_compared_across_rounds_when_one_person_left(installation):
    installation.create([""] * 6, items=[sample_items.item(kind) for kind in sample_items.EXAMPLES])
    for round, people in ((1, 6), (2, 5)):
        installation.open(round)
        for person in range(people):
            installation.answer(person, sample_items.typed(*sample_items.EXAMPLES))
        installation.close(round)
    team, text = installation.coordinator(), pack_text(installation)
    summary = team.open(f"{STUDY}/rounds/2/for-panel/").html
    rows = dict(re.findall(r'<details class="item-row" id="item-(\d+)"(.*?)</details>', summary, re.DOTALL))
    for number, kind in enumerate(sample_items.EXAMPLES, 1):
        for page in (
            visible_text(rows[str(number)]),
            visible_text(team.open(f"{STUDY}/rounds/2/for-panel/items/{number}").html),
        ):
            assert re.search(r"Round 1\b|Round \D+ 1 ", page), kind
            assert ("At least three in four kept their answer" in page) == (kind != "text")
        assert bool(re.search(rf"Asked as {kind}\? At least three in four", text)) == (kind != "text")
    assert "All items, pooled At least 90%" in text


def signed(installation, **protocol):
    installation.create(rounds=ROUNDS[:1], **protocol).open(1).rate(7, 8, 9, 9).close(1)
    team = installation.coordinator()
    team.open(f"{STUDY}/record")
    team.submit({"capacity": "chair"}, button="Sign off")
    return team


def test_one_person_can_sign_in_two_capacities_but_once_in_each(installation):
    team = signed(installation)
    for capacity in ("statistician", "chair"):
        team.submit({"capacity": capacity}, button="Sign off")
    text = dossier_text(installation)
    assert re.findall(r"as (\w+), signed this version", text) == ["chair", "statistician"]
    assert "Signed off by Lead (coordinator 1). It covers" in text


def erase(installation, **who):
    ((seat,),) = installation.sql(f"SELECT participant_id FROM contact WHERE email = '{address(0)}'")
    erase_person(installation.site, installation.study, seat, now=installation.now, **who)


def purge(installation):
    purge_contacts(installation.site, installation.study, **lead(installation))


LATER = {
    "the team erases someone": ("anonymous", lambda installation: erase(installation, by="Lead"), True),
    "someone erases themselves": ("anonymous", erase, True),
    "listed names are purged": ("listed", purge, True),
    "unlisted names are purged": ("anonymous", purge, False),
    "the panel is thanked": ("listed", lambda s: thank_panel(s.site, s.study, **lead(s)), False),
    "a colleague joins": ("listed", lambda installation: colleague(installation, "new", "editor"), False),
}


@pytest.mark.parametrize(("naming", "act", "changes"), LATER.values(), ids=list(LATER))
def test_a_sign_off_stands_just_as_long_as_the_files_say_the_same(installation, naming, act, changes):
    team = signed(installation, naming=naming)
    before = pack_text(installation), dossier_text(installation)
    act(installation)
    after = pack_text(installation), dossier_text(installation)
    assert (after != before) == changes
    versions = {re.search(r"From version (\w+)", text)[1] for text, _ in (before, after)}
    assert len(versions) == 1 + changes
    standing = "Changed since it was last signed off" if changes else "Signed off by Lead"
    assert standing in team.open(f"{STUDY}/record").text
    assert recompute(made_file(installation, "bundle.zip")).account.standing.startswith(standing)


def test_a_dropped_item_is_not_counted_as_without_consensus(installation):
    installation.create(items=[PAIN, SLEEP]).open(1)
    rate_both(installation, [9, 5, 5], [9, 5, 5]).close(1)
    drop(installation.site, installation.study, "sleep", reason="It repeats another.", **lead(installation))
    team = installation.open(2).rate(9, 5, 5).close(2).coordinator()
    assert "2 without consensus" in team.open(f"{STUDY}/rounds/1/").text
    text = team.open(f"{STUDY}/rounds/2/").text
    assert "1 without consensus 1 dropped" in text and "Dropped after round 1." in text
    assert "No consensus: item 1. Dropped before a verdict: item 2." in dossier_text(installation)
    assert "2. Sleep? (dropped after round 1)" in pack_text(installation)
    summary = program(installation, token_for(installation, "lead")).get(f"/api/v1{STUDY}/rounds/2/summary")
    assert summary.json["dropped"] == ["sleep"]


def settle_pain_narrowly(installation, **protocol):
    """Three of four make a consensus that hangs on one answer. Round 2 asks only about sleep."""
    installation.create(items=[PAIN, SLEEP], carry="undecided", **protocol).open(1)
    return rate_both(installation, [9, 9, 7, 6], [5] * 4).close(1)


def finish_sleep(installation):
    installation.open(2)
    for person in range(4):
        installation.answer(person, {"sleep.rating": "5"})
    return installation.close(2)


def test_a_flag_from_an_earlier_round_is_answered_from_the_latest_summary(installation):
    team = finish_sleep(settle_pain_narrowly(installation, rule="mean >= 7.75")).coordinator()
    team.open(f"{STUDY}/rounds/2/")
    assert "Raised in round 1" in team.follow("Answer the flags").text
    assert "We checked." in team.submit({"text": "We checked."}, button="Add").text
    assert "We checked." in team.open(f"{STUDY}/rounds/1/flags").text


def test_the_api_releases_a_summary_and_gives_the_items_that_were_settled_earlier(installation):
    settle_pain_narrowly(installation, review_gate=True).coordinator()
    api, rounds = program(installation, token_for(installation, "lead")), f"/api/v1{STUDY}/rounds"
    assert api.get(f"{rounds}/1/summary").json["panel_link"] is None
    assert api.post(f"{rounds}/1/release").json["panel_link"]
    assert api.post(f"{rounds}/1/release").status_code == 409
    finish_sleep(installation)
    items = api.get(f"{rounds}/2/summary").json["items"]
    assert [(each["item"], each["round"], each["verdict"]) for each in items] == [
        ("pain", 1, "in"),
        ("sleep", 2, "none"),
    ]


def test_the_pack_quotes_an_earlier_wording_and_lists_an_item_that_is_still_to_be_asked(installation):
    installation.create(items=[PAIN]).open(1).rate(5, 5, 5).close(1)
    revise_item(
        installation.site,
        installation.study,
        "pain",
        text="At night?",
        help="",
        new_meaning=True,
        **lead(installation),
    )
    add_item(installation.site, installation.study, text="Stairs?", **lead(installation))
    assert "Stairs" not in pack_text(installation)
    apply_now(installation.site, installation.study, **lead(installation))
    text = pack_text(installation)
    assert "2. Stairs? 15 March 2027 Added from round 2, which is not in this pack." in text
    assert "It had read “How important is pain at rest?”" in text
    assert "The software mailed no invitation." in text
    assert dossier_text(installation).count("not asked in any closed round") == 2


def test_a_result_stays_under_the_words_that_were_rated(installation):
    rate_both(installation.create(items=[PAIN, SLEEP]).open(1), [5] * 3, [9] * 3).close(1)
    revise_item(
        installation.site,
        installation.study,
        "sleep",
        text="Dreams?",
        help="",
        new_meaning=True,
        **lead(installation),
    )
    drop(installation.site, installation.study, "sleep", reason="On second thoughts.", **lead(installation))
    text = installation.open(2).rate(5, 5, 5).close(2).coordinator().open(f"{STUDY}/rounds/2/").text
    assert "Consensus in 2. Sleep?" in text and "Dreams" not in text
    assert "2. Sleep? (dropped after round 1) 1 3" in pack_text(installation)


def test_imported_rounds_tell_of_a_reworded_and_an_added_item(installation):
    def export(*items):
        rows = [[address(k), *[9 - k] * len(items)] for k in range(5)]
        return importing.sheet([["Email", *items], *rows])

    team = installation.coordinator()
    files = {"r1.csv": export("Pain", "Sleep"), "r2.csv": export("Pain", "Sleep at night", "Stairs")}
    page = importing.to_check(team, files)
    same = page.html.split('">Is “Sleep”')[0].rpartition('"')[2]
    importing.finish(
        installation, team, keep_addresses="yes", **{importing.field_beside(page, ">Sleep at night<"): same}
    )
    overview = team.page.url
    text = pack_text(installation)
    assert "Between these rounds, 1 item was added and 1 item was reworded." in text
    assert "2. Sleep at night Not known (imported) Reworded from round 2. It had read “Sleep”" in text
    assert "3. Stairs Not known (imported) Added from round 2." in text
    assert "1 item added to this round, 1 item reworded" in text
    assert re.search(r"Worded then: Sleep ?Version 2, from round 2", dossier_text(installation))
    assert "In round 1 it read “Sleep”" in team.open(f"/studies/{installation.study.slug}/rounds/2/").text
    assert recompute(made_file(installation, "bundle.zip")).matches

    team.open(overview)
    team.follow("Run the next round here")
    team.submit({"privacy": "confidential"}, button="Preview")
    team.submit(button="Launch round 3")
    assert "Sleep at night" in installation.go(installation.now).expert(0).page.text


def test_without_pango_only_the_pdfs_are_missing(installation, tmp_path, monkeypatch):
    class Unloadable(ModuleType):
        def __getattr__(self, name):
            raise OSError("cannot load library libpango") if name == "HTML" else AttributeError(name)

    monkeypatch.setitem(sys.modules, "weasyprint", Unloadable("weasyprint"))
    installation.create().open(1).rate(7, 8, 9).close(1)
    out = tmp_path / "out"
    result = CliRunner().invoke(main, ["record", "knee", "--out", str(out)], env=installation.environment)
    assert result.exit_code and "libpango" in result.stderr
    assert sorted(file.name for file in out.iterdir()) == [
        "knee-bundle.zip",
        "knee-pack.zip",
        "knee-workbook.xlsx",
    ]
    archive = ZipFile(out / "knee-pack.zip")
    assert {"figures/figure-2.svg", "data/results.xlsx"} <= {*archive.namelist()}
    assert "pack.pdf" not in archive.namelist() and b"libpango" in archive.read("pack.pdf is missing.txt")
    assert len(Document(archive.open("pack.docx")).inline_shapes) == 2
