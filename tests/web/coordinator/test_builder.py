import tomllib
from datetime import UTC, date, datetime, timedelta, timezone
from io import BytesIO

import openpyxl
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from delphi.files.study import read_study, read_uploaded_study, study_text
from delphi.protocol.editing.study_templates import templates
from delphi.protocol.rules.wording import explain_on_scale
from delphi.protocol.study import Protocol
from delphi.workflow.record.verification import verify
from delphi.workflow.rounds.drafting.edits import add_item
from tests.support.builder import PANEL, Builder
from tests.support.data import sample_items
from tests.support.installation import ROUNDS
from tests.support.mail_server import text_of


def answers(protocol, asked):
    typed = {kind: fields for kind, (_, fields) in sample_items.EXAMPLES.items()} | {
        "rating": {"rating": "3"},
        "estimate": {"value": "2040"},
        "ranking": {f"option{place}": str(place) for place in range(1, 6)},
    }
    return {f"{id}.{name}": text for id in asked for name, text in typed[protocol.questions[id].kind].items()}


@pytest.mark.parametrize("template", templates())
def test_every_template_launches_as_it_is_and_runs_a_round(builder, installation, template):
    protocol = builder.start(template).launch()
    installation.sql("insert into lessontaken select id from participant")
    for person in range(3):
        installation.answer(person, answers(protocol, installation.round(1).items))
    installation.close(1)
    assert set(installation.export()["item"]) == set(protocol.items_by_id)
    assert builder.visitor.open("/studies/knee/").links["Report on round 1"]


def test_a_classic_study_rates_only_what_was_drawn_from_its_open_round(builder, installation):
    builder.start("classic-delphi").launch()
    for person in range(3):
        installation.answer(person, {"problems.answer": "Waiting lists"})
    installation.close(1)
    added = add_item(
        installation.site, installation.study, text="Waiting lists matter", by="lead", now=installation.now
    )
    assert installation.open(2).round(2).state == "open"
    assert installation.round(2).items == [f"{added.id}.agreement"]


WORDS = st.text('a"\\é痛<&%\n\t', max_size=8).map(lambda text: f"x{text}x")


def some(**choices):
    return st.fixed_dictionaries({}, optional=choices)


def among(*values):
    return st.sampled_from(values)


COMMON = some(
    help=WORDS, domain=WORDS, target=WORDS, version=among(1, 3), dossier=among({"text": "A", "changes": "B"})
)
OWN = {
    "rating": some(
        scale=among(
            "0-10", ["", "b", "c", "d", "e", "f", "g"], {"min": 1, "max": 9, "low": "1-2", "high": "8-9"}
        ),
        anchors=st.tuples(WORDS, WORDS),
    ),
    "quantiles": some(probabilities=among([1 / 3, 0.5, 0.9]), truth=among(1 / 7), challenge=st.booleans()),
    "proportion": among({}, {"event": True, "max": 100, "outcome": False}, {"max": 1}),
    "event": some(outcome=st.booleans(), max=among(100)),
    "multiple-choice": some(most=among(1)),
}
ITEMS = st.tuples(
    *(
        st.builds(
            lambda common, own, kind=kind: sample_items.item(kind, **common, **own),
            COMMON,
            OWN.get(kind, some()),
        )
        for kind in sample_items.EXAMPLES
    )
)
EXACT = {
    "opens": datetime(2027, 3, 1, 9, 0, 30),  # noqa: DTZ001
    "closes": datetime(2027, 3, 9, 17, tzinfo=timezone(timedelta(hours=5))),
    "reminders": [date(2027, 3, 3), datetime(2027, 3, 4, 1, 2, 3, tzinfo=UTC)],
}
SETTINGS = some(
    timezone=among("Asia/Tokyo", "Etc/GMT+3"),
    introduction=WORDS,
    contact=WORDS,
    rule=among(
        "rand",
        {"name": "comet", "against": 100},
        {"name": "share", "threshold": 70, "strict": True, "band": "3-4"},
        {"name": "median-iqr", "iqr": 0, "percentiles": "weibull", "can_exclude": False},
    ),
    pooling=among(
        {"cooke": "item", "pool": "cooke", "rationale": "R"}, {"group_weights": {"a b": 2}, "rationale": "R"}
    ),
    stable_under=among(7.5),
    extend_under=among(100 / 3),
    shuffle_domains=st.booleans(),
    feedback=some(groups=among("own"), reasons=st.booleans()),
    about=st.builds(lambda text: [{"id": "role", "text": text, "options": [text, "B"]}], WORDS),
    mails=some(reminder=some(subject=WORDS, text=WORDS)),
    translations=some(ar=some(title=WORDS, items=among({"choice": {"options": ["", "b"]}}))),
    rounds=among([EXACT], [EXACT | {"reminders": [], "asks": "written"}, ROUNDS[1]]),
    simulated=st.booleans(),
)
PROTOCOLS = st.builds(
    lambda items, more: Protocol.model_validate(
        {"slug": "k", "title": "K", "rounds": ROUNDS, "items": items} | more
    ),
    ITEMS,
    SETTINGS,
)


@given(PROTOCOLS)
def test_a_study_file_holds_the_whole_protocol(protocol):
    assert read_uploaded_study(study_text(protocol).encode()).model_dump() == protocol.model_dump()


@settings(
    max_examples=6, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(PROTOCOLS, st.sets(st.sampled_from(list(sample_items.EXAMPLES)), min_size=2, max_size=2))
def test_saving_every_page_loses_no_setting(builder, protocol, ids):
    builder.upload(study_text(protocol).encode())
    for path in ("method", "welcome", "schedule", "mails/reminder", "languages", "items/rating"):
        builder.do(path, "Save")
    for path in [*(f"items/{id}" for id in ids), *(f"languages/{code}" for code in protocol.translations)]:
        builder.do(path, "Save")
    builder.do("method", "Save", {"page_size": "7"})
    assert builder.protocol.model_dump() == protocol.model_dump() | {"page_size": 7}


def test_a_downloaded_study_is_one_for_the_command(builder, tmp_path):
    protocol = builder.start("trial-prior").launch()
    (tmp_path / "knee.toml").write_bytes(builder.visitor.client.get("/studies/knee/study-file").data)
    (tmp_path / "panel.csv").write_text(PANEL)
    assert read_study(tmp_path / "knee.toml")[0].model_dump() == protocol.model_dump()


def test_evidence_survives_a_download_an_upload_a_launch_and_a_copy(builder, installation):
    builder.start("idea").send(f"{builder.base}/items/uptake", {"attach": (BytesIO(b"21%"), "trials.txt")})
    builder.upload(builder.file())
    builder.launch()
    builder.base = builder.send("/studies/knee/copy", {}).url.removesuffix("/items")
    assert [(each.file, each.content) for each in builder.protocol.attachments.values()] == [
        ("trials.txt", b"21%")
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"slug = knee", "is not valid TOML"),
        (b"PK\x03\x04 and no more", "is not a ZIP file"),
        (b'[[items]]\ndossier = { attachments = ["README.md"] }', "“README.md”: was not uploaded"),
    ],
)
def test_a_wrong_upload_is_refused_with_its_cause(builder, content, cause):
    page = builder.upload(content)
    assert (page.status, cause in page.text) == (422, True)


def test_a_copy_starts_today_without_history_or_people(builder, installation):
    builder.start().launch()
    installation.go(timedelta(days=100))
    builder.visitor = installation.coordinator()
    builder.visitor.open("/")
    builder.base = builder.visitor.submit(button="Copy as a new draft").url.removesuffix("/items")
    first = builder.protocol.rounds[0]
    assert (first.opens, first.closes) == (date(2027, 6, 7), date(2027, 6, 28))
    assert "No one is invited yet" in builder.visitor.open(f"{builder.base}/launch").text
    assert builder.do("launch", "Launch the study").url == "/studies/knee-2/"


def test_pasted_items_replace_only_the_examples_and_take_the_studys_scale(builder):
    builder.start("statements").do("items/plan", "Save", {"text": "Mine"})
    page = builder.do("items", "Add the items", {"pasted": "One\nTwo\none"}, status=422)
    assert "Row 3: “one” is already in row 1" in page.text
    builder.visitor.submit(button="Leave those out")
    builder.do("items/two", "Save", {"position": "1"})
    builder.send(f"{builder.base}/order", {"down": "plan"})
    assert [(item.text, item.scale.label(4)) for item in builder.protocol.items] == [
        (text, "Agree") for text in ("Two", "One", "Mine")
    ]


def test_an_uploaded_list_comes_back_in_the_box_to_be_corrected(builder):
    content = "name;email\nZoë, Z;zoe@example\nB;b@example.org\n".encode()
    page = builder.start().send(f"{builder.base}/panel", {"file": (BytesIO(content), "panel.csv")})
    assert "Row 2: “zoe@example” is not an email address" in page.text
    mended = page.forms[1].values["pasted"].replace("zoe@example", "zoe@example.org")
    assert (
        "The first is Zoë, Z"
        in builder.visitor.submit({"pasted": mended}, button="Add these", page=page).text
    )


def test_an_item_changes_its_kind_and_asks_for_what_that_needs(builder):
    page = builder.start().do("items/pain", "Save", {"kind": "choice", "help": "Kept"}, status=422)
    assert "“Options” is missing" in page.text
    builder.visitor.submit({"options": "Mild\nSevere"}, button="Save")
    pain = builder.protocol.items[0]
    assert (pain.kind, pain.options, pain.help) == ("choice", ("Mild", "Severe"), "Kept")


def test_an_item_that_another_builds_on_cannot_go(builder):
    builder.start("trial-prior")
    builder.do("items/usual-care", "Remove this item", status=422)
    builder.do("items/new-treatment", "Remove this item")
    assert "needs at least one item" in builder.do("items/usual-care", "Remove this item", status=422).text


def test_the_method_is_set_in_plain_words_and_a_fault_keeps_what_was_typed(builder):
    chosen = {"rule.name": "share", "shuffle_domains": None, "review_gate": "yes"}
    page = builder.start().do("method", "Save", chosen | {"page_size": "0"}, status=422)
    assert "“Items on a page”: it should be greater" in page.text
    builder.visitor.submit({"page_size": "10", "extend_under": "60%"}, button="Save")
    protocol = builder.protocol
    assert (protocol.shuffle_domains, protocol.review_gate, protocol.extend_under) == (False, True, 60)
    assert explain_on_scale(protocol.rule, protocol.items[0].scale).startswith(
        "An item is in when at least 75% rate it 7 to 9 in each group."
    )
    assert protocol.rule.groups == "each"


def test_questions_about_oneself_are_added_and_removed(builder):
    builder.start().do(
        "welcome", "Save", {"about1.text": "", "about2.text": "Country?", "about2.options": "A\nB"}
    )
    assert [(q.id, q.options) for q in builder.protocol.about] == [("country", ("A", "B"))]


def test_the_timeline_names_the_zone_and_follows_the_fields(builder):
    given = {"1.closes.day": "2027-03-10", "1.reminder1.day": "2027-03-08", "2.remind": None}
    page = builder.start("idea").do("schedule", "Add a round", given)
    assert "Mon 8 Mar 2027, 09:00 (Europe/London)" in page.text
    assert "Wed 10 Mar 2027, 23:59 (Europe/London)" in page.text
    assert [round.reminders for round in builder.protocol.rounds][1:] == [(), None]
    late = builder.do("schedule", "Save", {"1.closes.day": "2027-04-30"}, status=422)
    assert "Round 2 opens before round 1 closes" in late.text and 'value="2027-04-30"' in late.html
    builder.do("schedule", "Move every date", {"start": "9999-12-30"}, status=422)


def test_translations_follow_their_texts(builder):
    page = builder.start().do("languages", "Add the language", {"other": "de"})
    boxes = [name.removeprefix("was.") for name in page.forms[1].values if name.startswith("was.")]
    builder.visitor.submit({name: f"de {k}" for k, name in enumerate(boxes)}, button="Save")
    before = builder.protocol.translations["de"]
    builder.do("items/pain", "Remove this item")
    builder.do("welcome", "Save", {"about1.options": "Over 10 years\nNever"})
    after = builder.protocol.translations["de"]
    assert after.items == {id: before.items[id] for id in ("daily-life", "side-effects")}
    assert after.about["experience"].options == tuple(before.about["experience"].options[k] for k in (2, 1))
    assert after.to_check == (("about", "experience", "options", 1),)


def test_a_test_mail_has_the_coordinators_words_and_goes_to_them_alone(builder, installation, mail_server):
    builder.start().do("panel", "Add these people", {"pasted": PANEL})
    builder.do("mails/invitation", "Save", {"mails.invitation.text": "Dear {name}"}, status=422)
    builder.do("mails/invitation", "send me a test", {"mails.invitation.text": "Please reply by {deadline}."})
    installation.go(installation.now)
    (mail,) = mail_server.messages
    assert (mail.recipients, mail["Subject"][:6]) == (["lead@example.org"], "[Test]")
    assert "Please reply by Sat 20 Mar 2027, 23:59 (Europe/London)." in text_of(mail)


def test_a_preview_and_a_pilot_leave_the_real_study_untouched(builder, installation, mail_server):
    builder.start().do("schedule", "Move every date", {"start": "2027-03-10"})
    preview = builder.do("try", "Preview as an expert")
    assert "This is a pilot" in preview.text and builder.do("try", "Preview").url == preview.url
    installation.visitor().answer(preview.url, {"pain.rating": "1"})

    page = builder.do("try", "Start the pilot", {"pasted": "colleague@example.org"})
    installation.go(installation.now)
    for seat in (1, 2, 3):
        installation.visitor().answer(page.links[f"test seat {seat}"], {"pain.rating": "9"})
    builder.visitor.follow("Go to the pilot")
    builder.visitor.submit(button="Close round 1")
    assert "Round 2 is open" in builder.visitor.submit(button="Open round 2").text
    assert [mail["Subject"][:11] for mail in mail_server.to("colleague@example.org")] == ["Pilot: Knee"]

    builder.launch()
    assert installation.sql("select slug from study where ended is null") == [("knee",)]
    assert installation.sql(f"select count(*) from revision where round_id = {installation.round(1).id}") == [
        (0,)
    ]
    home = builder.visitor.open("/").text
    assert "1 pilot" in home and "Preview" not in home
    assert len(verify(installation.site)) == 3


def test_launch_freezes_what_was_shown_and_happens_once(builder, installation):
    shown = builder.start().visitor.open(f"{builder.base}/launch")
    method = builder.do("method", "Save", {"rule.name": "rand"})
    privacy = {"privacy": "anonymous"}
    assert "has changed since" in builder.visitor.submit(privacy, button="Launch", page=shown).text
    shown = builder.visitor.page
    for _ in range(2):
        assert builder.visitor.submit(privacy, button="Launch", page=shown).url == "/studies/knee/"
    late = builder.visitor.submit(button="Save", page=method)
    assert "Nothing was saved. This study has been launched" in late.text
    assert installation.sql("select count(*) from study") == [(1,)]
    assert (
        tomllib.loads(builder.visitor.client.get("/studies/knee/study-file").text)["rule"]["name"] == "rand"
    )


def test_a_draft_whose_dates_have_passed_says_so_and_can_still_be_previewed(builder, installation):
    builder.start()
    installation.now += timedelta(days=30)
    assert "cannot be launched yet" in builder.visitor.open(f"{builder.base}/launch").text
    assert builder.do("try", "Preview").questionnaire


def test_a_draft_is_private_and_can_be_deleted(builder, installation):
    builder.start()
    assert "/drafts/1/" in builder.visitor.open("/").html
    installation.sql(
        "insert into coordinator (id, email, name, password_hash) values (2, 'b@example.org', 'B', '')"
    )
    installation.sql("update draft set coordinator_id = 2")
    stranger, parts = (
        installation.app.test_client(),
        {
            "draft": 1,
            "id": "pain",
            "name": "summary",
            "code": "es",
            "number": 1,
            "digest": "0",
            "part": "consent",
        },
    )
    for rule in installation.app.url_map.iter_rules():
        if "draft" in rule.arguments:
            path = rule.build(parts, append_unknown=False)[1]
            page = builder.send(path, {}) if "POST" in rule.methods else builder.visitor.open(path)
            assert (page.status, "GET" not in rule.methods or stranger.get(path).status_code == 302) == (
                404,
                True,
            )
    assert "/drafts/1/" not in builder.visitor.open("/").html

    builder.start().do("launch", "Delete the draft")
    assert installation.sql("select id from draft") == [(1,)]


@pytest.mark.parametrize(
    ("steps", "threshold"),
    [
        ([{"rule.name": "share", "rule.threshold": "70"}], 70),
        ([{"rule.name": "share"}], 75),
        ([{"rule.name": "share"}, {"rule.name": "comet"}], 70),
        ([{"rule.threshold": "80"}, {"rule.name": "share"}], 80),
    ],
)
def test_a_change_of_rule_keeps_a_typed_threshold_and_otherwise_takes_the_rules_own(
    installation, steps, threshold
):
    builder = Builder(installation).start()
    for values in steps:
        builder.do("method", "Save", values)
    assert builder.protocol.rule.threshold == threshold


def test_a_stale_tab_saves_its_own_edits_and_undoes_no_one_elses(installation):
    builder = Builder(installation).start()
    stale = builder.visitor.open(f"{builder.base}/welcome")
    builder.do("welcome", "Save", {"introduction": "Written in the newer tab."})
    builder.visitor.submit({"title": "Hip"}, button="Save", page=stale)
    assert (builder.protocol.title, builder.protocol.introduction) == ("Hip", "Written in the newer tab.")

    page = builder.visitor.submit({"introduction": "Written in the old tab."}, button="Save", page=stale)
    assert page.status == 422 and "now says “Written in the newer tab.”" in page.text
    assert builder.protocol.introduction == "Written in the newer tab."
    builder.visitor.submit(button="Save")
    assert (builder.protocol.title, builder.protocol.introduction) == ("Hip", "Written in the old tab.")


def test_a_stale_schedule_is_not_saved_over_a_newer_one(installation):
    builder = Builder(installation).start()
    stale, before = builder.visitor.open(f"{builder.base}/schedule"), len(builder.protocol.rounds)
    builder.do("schedule", "Add a round")
    page = builder.visitor.submit({"timezone": "UTC"}, button="Save the schedule", page=stale)
    assert "was changed after you opened this page" in page.text and builder.protocol.timezone != "UTC"
    builder.visitor.submit(button="Save the schedule")
    assert (builder.protocol.timezone, len(builder.protocol.rounds)) == ("UTC", before + 1)


def test_words_typed_for_an_item_that_has_been_removed_are_handed_back(installation):
    builder = Builder(installation).start()
    path = f"items/{builder.protocol.items[0].id}"
    stale = builder.visitor.open(f"{builder.base}/{path}")
    builder.do(path, "Remove")
    page = builder.visitor.submit({"text": "A wording that took an hour"}, button="Save", page=stale)
    assert "no longer in the draft" in page.text and "A wording that took an hour" in page.text


def test_neither_privacy_is_preselected_and_the_launch_needs_one(builder):
    builder.start(next(iter(templates())))
    assert "privacy" not in builder.do("method", "Save the method").forms[1].values
    assert "anonymous or confidential" in builder.do("launch", "Launch the study", status=422).text
    clash = {"privacy": "anonymous", "naming": "listed"}
    assert "cannot name its experts" in builder.do("method", "Save the method", clash, status=422).text
    builder.do("method", "Save the method", {"privacy": "confidential"})
    assert builder.do("method", "Save the method").forms[1].values["privacy"] == "confidential"
    assert builder.launch().privacy == "confidential"


def test_the_roles_chosen_in_the_preview_win_over_the_proposal(builder):
    pasted = "Nr.\tAussage\tBereich\n1\tPain\tBody\n2\tSleep\tMind\n3\tTotal\t"
    page = builder.start().do("items", "Add the items", {"pasted": pasted})
    assert "Check how the list is read" in page.text
    chosen = {"role.B": "text", "role.C": "domain", "list.skip": "4 or so"}
    assert "does not name rows" in builder.visitor.submit(chosen, button="Add the items").text
    assert "Left out: 1 row" in builder.visitor.submit({"list.skip": "4"}, button="Add the items").text
    assert [(item.domain, item.text) for item in builder.protocol.items] == [
        ("Body", "Pain"),
        ("Mind", "Sleep"),
    ]


def test_a_column_can_decide_who_is_invited(builder):
    pasted = "Courriel;Accord\na@example.org;oui\nb@example.org;non\nc@example.org;oui"
    builder.start().do("panel", "Add these people", {"pasted": pasted})
    assert "Choose the values" in builder.visitor.submit({"role.B": "filter"}, button="Add these").text
    assert "Added 2 people" in builder.visitor.submit(button="Add these").text
    assert "b@example.org" not in builder.visitor.open(f"{builder.base}/panel").text


def test_another_sheet_of_a_workbook_can_be_read(builder):
    book = openpyxl.Workbook()
    book.active.append(["Notes on how these items were chosen"])
    book.create_sheet("Items").append(["Pain"])
    book.save(file := BytesIO())
    upload = {"file": (BytesIO(file.getvalue()), "items.xlsx"), "replace": "examples"}
    builder.visitor.submit(button="Read “Items”", page=builder.start().send(f"{builder.base}/items", upload))
    builder.visitor.submit(button="Add the items")
    assert [item.text for item in builder.protocol.items] == ["Pain"]


def test_an_old_page_does_not_replace_items_that_were_added_since(builder):
    old = builder.start().do("items", "Add the items", {"pasted": "One"})
    builder.do("items", "Add the items", {"pasted": "Two"})
    page = builder.visitor.submit({"pasted": "Three", "replace": "all"}, button="Add the items", page=old)
    assert "Nothing was replaced" in page.text
    assert [item.text for item in builder.protocol.items] == ["One", "Two"]
    builder.visitor.submit(button="Add the items", page=page)
    assert [item.text for item in builder.protocol.items] == ["Three"]


def test_an_old_page_does_not_remove_people_who_were_added_since(builder):
    builder.start().do("panel", "Add these people", {"pasted": PANEL})
    old = builder.visitor.open(f"{builder.base}/panel")
    builder.do("panel", "Add these people", {"pasted": "late@example.org"})
    page = builder.visitor.submit(button="Remove everyone", page=old)
    assert "No one was removed" in page.text and "5 people" in page.text
    assert "The panel is empty" in builder.visitor.submit(button="Remove everyone").text
