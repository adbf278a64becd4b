import json
import re
from io import StringIO
from urllib.error import HTTPError

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from delphi.questions import KINDS
from delphi.workflow.record.verification import verify
from delphi.workflow.studies.seats import expert_link
from tests.support.data.sample_items import EXAMPLES, item
from tests.support.installation import ITEMS, NAMES, ROUNDS, address, quantiles
from tests.support.manual import examples
from tests.support.team import program, token_for

pytestmark = pytest.mark.databases

EVERY_KIND = [item(kind) for kind in EXAMPLES]
STUDIES = "/api/v1/studies"
KNEE = f"{STUDIES}/knee"
PROTOCOL = {"slug": "hip", "title": "Hip", "rounds": ROUNDS, "items": ITEMS}
PANEL = [{"email": "a@example.org", "group": "Nurse"}, {"email": "b@example.org", "group": "nurse"}]


@pytest.fixture
def api(installation):
    installation.coordinator()
    return program(installation, token_for(installation, "lead"))


def faults(response):
    return response.status_code, [fault["field"] for fault in response.json["faults"]]


def test_a_study_is_created_read_and_created_again_from_what_was_read(installation, api):
    made = api.post(STUDIES, json={"protocol": PROTOCOL | {"items": EVERY_KIND}, "panel": PANEL})
    assert made.status_code == 201 and made.json == api.get(f"{STUDIES}/hip").json
    assert made.json["rounds"][1]["closes"] == "2027-04-01T23:59:59Z"
    protocol = made.json["protocol"] | {"slug": "hip-2"}
    assert api.post(STUDIES, json={"protocol": protocol, "panel": PANEL}).json["protocol"] == protocol
    listed = api.get(STUDIES).json["studies"]
    assert [(study["slug"], study["role"]) for study in listed] == [("hip-2", "owner"), ("hip", "owner")]
    assert {person["group"] for person in api.get(f"{STUDIES}/hip/panel").json["people"]} == {"Nurse"}
    assert verify(installation.site)


def test_factors_become_scenarios_and_orders_are_read_back(api):
    given = {
        "items": [{"id": "s", "kind": "rating", "factors": {"Pain": ["mild", "severe"]}}],
        "orders": [{"factor": "Pain", "should_not": "fall"}],
    }
    made = api.post(STUDIES, json={"protocol": PROTOCOL | given, "panel": PANEL}).json["protocol"]
    assert [each["text"] for each in made["items"]] == ["Pain: mild", "Pain: severe"]
    assert made["orders"][0]["factor"] == "Pain"
    again = made | {"slug": "hip-2"}
    assert api.post(STUDIES, json={"protocol": again, "panel": PANEL}).json["protocol"] == again


@pytest.mark.parametrize(
    ("protocol", "panel", "field", "cause"),
    [
        ({"items": [ITEMS[1] | {"min": "low"}]}, PANEL, "protocol.items[0].min", "valid number"),
        ({"items": [ITEMS[0] | {"kind": "vote"}]}, PANEL, "protocol.items[0]", "kind must be"),
        ({"titel": "Hip"}, PANEL, "protocol.titel", "no such field"),
        ({"rounds": [{"opens": "May", "closes": "2027-06-01"}]}, PANEL, "protocol.rounds[0].opens", "a date"),
        ({"rounds": [{"opens": "2020-01-01", "closes": "2020-02-01"}]}, PANEL, "protocol", "has passed"),
        ({}, [{"email": "a@example"}], "panel[0].email", "not an email address"),
        ({}, [*PANEL, {"email": "A@example.org"}], "panel[2].email", "also at panel[0]"),
        ({}, [], "panel", "at least 1"),
        ({"title": "a\0b"}, PANEL, "body", "u0000"),
        ({"title": "\ud800"}, PANEL, "body", "not JSON"),
    ],
)
def test_a_refusal_names_field_and_cause(api, protocol, panel, field, cause):
    (fault,) = api.post(STUDIES, json={"protocol": PROTOCOL | protocol, "panel": panel}).json["faults"]
    assert fault["field"] == field and cause in fault["cause"]
    assert api.get(STUDIES).json["studies"] == []


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=4,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_no_value_in_an_item_fails_the_server(api, data):
    spec = data.draw(st.sampled_from(EVERY_KIND))
    field = data.draw(st.sampled_from(list(KINDS[spec["kind"]].model_fields)))
    protocol = PROTOCOL | {"items": [spec | {field: data.draw(JSON)}]}
    assert api.post(STUDIES, json={"protocol": protocol, "panel": PANEL}).status_code in (201, 400, 409, 422)


def test_every_error_is_json(installation, api):
    installation.create()
    assert faults(api.post(STUDIES, data="{}")) == (415, ["Content-Type"])
    assert faults(api.post(STUDIES, data="{", content_type="application/json")) == (400, ["body"])
    assert faults(api.post(STUDIES, json=[])) == (422, ["body"])
    assert faults(api.post(STUDIES, json="x" * 10_000_001)) == (413, [])
    assert faults(api.get(f"{KNEE}/panel?limit=0&page=2")) == (422, ["limit", "page"])
    assert faults(api.post(f"{KNEE}/rounds/{10**9 - 1}/open")) == (404, ["number"])
    assert faults(api.post(f"{KNEE}/rounds/{10**30}/open")) == (404, [])
    assert faults(api.get("/api/v1/nothing")) == (404, [])
    wrong = api.delete(KNEE)
    assert faults(wrong) == (405, []) and "GET" in wrong.allow


def test_a_body_may_start_with_the_mark_that_windows_writes(api):
    body = json.dumps({"protocol": PROTOCOL, "panel": PANEL}).encode("utf-8-sig")
    assert api.post(STUDIES, data=body, content_type="application/json").status_code == 201


def test_a_session_is_no_token_and_a_token_no_session(installation, api):
    response = installation.coordinator().client.get(STUDIES)
    assert response.status_code == 401 and response.www_authenticate.type == "bearer"
    assert api.get("/account").location == "/sign-in"


def test_an_account_is_held_to_its_rate(installation, api, monkeypatch):
    monkeypatch.setattr("delphi.web.api.resource.RATE", 2)
    second = program(installation, token_for(installation, "lead", read_only=True))
    responses = [client.get(STUDIES) for client in (api, api, second)]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert 0 < int(responses[-1].headers["Retry-After"]) <= 60 and responses[-1].json["error"]


def test_steering_rounds_and_adding_people(installation, mail_server, api):
    installation.create()
    first = f"{KNEE}/rounds/1"
    assert api.post(f"{KNEE}/rounds/2/open").status_code == 409
    assert faults(api.post(f"{first}/extend", json={"closes": "2027-05-01"})) == (409, ["number"])
    assert api.post(f"{first}/open").json["state"] == "open"
    assert faults(api.post(f"{first}/extend", json={"closes": "2027-03-02"})) == (409, ["closes"])
    assert faults(api.post(f"{first}/extend", json={"closes": "2027-03-28T01:30:00"})) == (422, ["closes"])
    # London is an hour ahead of UTC in April.
    assert api.post(f"{first}/extend", json={"closes": "2027-04-02"}).json["closes"] == "2027-04-02T22:59:59Z"

    assert faults(api.post(f"{KNEE}/panel", json={"people": [*PANEL, {"email": address(0)}]})) == (
        409,
        ["people"],
    )
    assert api.post(f"{KNEE}/panel", json={"people": PANEL}).json == {"added": 2}
    installation.go(installation.now).rate(7, 8, 9)
    assert mail_server.to("a@example.org")
    panel = api.get(f"{KNEE}/panel?offset=2&limit=3").json
    assert (panel["round"], panel["total"]) == (1, 6)
    assert [person["stage"] for person in panel["people"]] == [None] * 3
    groups = api.get(f"{KNEE}/progress").json["groups"]
    assert [sum(group[key] for group in groups) for key in ("finished", "not_started")] == [3, 3]

    assert api.post(f"{first}/close").json["state"] == "closed"
    assert [round["state"] for round in api.get(f"{KNEE}/rounds").json["rounds"]] == ["closed", "scheduled"]
    assert verify(installation.site)


def test_judgments_are_those_of_the_export_and_of_closed_rounds_only(installation, api):
    installation.create().open(1).rate(7, 8, "unable")
    installation.answer(3, quantiles(1, 2.5, 9) | {"revision.reason": "=1+1"})
    assert api.get(f"{KNEE}/judgments").json == {"judgments": []}
    assert faults(api.get(f"{KNEE}/rounds/1/summary")) == (409, ["number"])
    installation.close(1).open(2).rate(1, 1, 1)
    rows = api.get(f"{KNEE}/judgments").json["judgments"]
    assert sorted(str(row["rating"]) for row in rows if "rating" in row) == ["7", "8", "unable"]
    points = [(row["probability"], row["value"], row["reason"]) for row in rows if "value" in row]
    assert points == [(0.05, 1, "=1+1"), (0.5, 2.5, "=1+1"), (0.95, 9, "=1+1")]
    table = pd.read_csv(StringIO(api.get(f"{KNEE}/judgments.csv").text), dtype=str, keep_default_na=False)
    assert table.equals(installation.export())
    assert faults(api.get(f"{KNEE}/judgments.csv?round=2")) == (409, ["round"])
    installation.close(2)
    assert [row["rating"] for row in api.get(f"{KNEE}/judgments?round=2").json["judgments"]] == [1, 1, 1]


def test_long_replies_can_be_read_in_parts(installation, api):
    spanish = {"items": {"pain": {"text": "Dolor"}, "other": {"text": "Otro"}}}
    installation.create(translations={"es": spanish}).open(1).rate(7, 8, 9).close(1)
    assert api.get(f"{KNEE}/judgments?limit=2").json["total"] == 3
    installation.open(2).rate(1, 2, 3, 4).close(2)
    parts = [api.get(f"{KNEE}/judgments?offset={offset}&limit=3").json for offset in (0, 3, 6, 10**30)]
    assert [(len(part["judgments"]), part["total"]) for part in parts] == [(3, 7), (3, 7), (1, 7), (0, 7)]
    assert [row for part in parts for row in part["judgments"]] == api.get(f"{KNEE}/judgments").json[
        "judgments"
    ]
    assert api.get(f"{KNEE}/judgments.csv?round=2&offset=1&limit=2").text.count("\n2,") == 2

    whole, part = api.get(KNEE).json, api.get(f"{KNEE}?offset=1&limit=5").json
    assert part["protocol"]["items"] == whole["protocol"]["items"][1:] and part["total_items"] == 3
    assert list(part["protocol"]["translations"]["es"]["items"]) == ["other"]
    assert part["rounds"][0]["items"] == ["revision", "other"]
    assert faults(api.get(f"{KNEE}?limit=-1")) == (422, ["limit"])


def test_each_audience_gets_what_its_pages_show(installation, api):
    installation.create(groups=["patient"] * 2 + ["surgeon"] * 5).open(1)
    for person, rating in enumerate([1, 2, 7, 8, 8, 9, 9]):
        words = {0: {"pain.reason": f"Ask {NAMES[1]}"}, 1: {"pain.reason": "Hush", "pain.private": "yes"}}
        installation.answer(
            person, {"pain.rating": str(rating), **quantiles(5, 9 + person, 30), **words.get(person, {})}
        )
    installation.close(1)
    summary = f"{KNEE}/rounds/1/summary"
    panel, own = api.get(summary), api.get(f"{summary}?audience=coordinator")
    assert panel.json["items"][0]["median"] == own.json["items"][0]["median"] == 8
    assert "Ask " in panel.text
    first, second = (api.get(f"{summary}?offset={k}&limit=1").json for k in (0, 1))
    assert first["items"] + second["items"] == panel.json["items"] and first["total"] == 2
    assert first["reasons"] and not second["reasons"]
    for secret in ("Hush", "patient", "P-"):
        assert secret in own.text and secret not in panel.text
    assert "Zq" not in panel.text + own.text and "marker" not in panel.text + own.text
    assert "P-" not in api.get(f"{KNEE}/panel").text
    assert installation.visitor().open(panel.json["panel_link"]).status == 200


def test_the_description_covers_every_route_and_kind_and_its_references_hold(installation):
    described = installation.app.test_client().get("/api/v1/openapi.json").json
    served = {
        (method.lower(), re.sub(r"<(?:int:)?(\w+)>", r"{\1}", rule.rule.removeprefix("/api/v1")))
        for rule in installation.app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if rule.rule.startswith(("/api/v1/studies", "/api/v1/plans"))
    }
    assert served == {(method, path) for path, methods in described["paths"].items() for method in methods}
    schemas = described["components"]["schemas"]
    assert set(re.findall(r"#/components/schemas/([^\"]+)", json.dumps(described))) == set(schemas)
    assert set(schemas["Question"]["discriminator"]["mapping"]) == set(KINDS)


def test_the_example_in_the_docs_runs(live_installation, monkeypatch, capsys):
    live_installation.coordinator()
    monkeypatch.setenv("DELPHI_BASE_URL", live_installation.site.base_url)
    monkeypatch.setenv("TOKEN", token_for(live_installation, "lead"))
    launch, read = examples("api.md", "python")
    names = {}
    exec(launch.code, names)
    for seat, rating in zip(
        live_installation.sql("SELECT id, link_salt FROM participant"), "789", strict=True
    ):
        live_installation.visitor().answer(
            expert_link(live_installation.site, *seat), {"pain.rating": rating}
        )
    exec(read.code, names)
    read.check(capsys.readouterr().out)

    twice = {
        "protocol": names["protocol"] | {"slug": "hip"},
        "panel": [*names["panel"][:2], names["panel"][0]],
    }
    with pytest.raises(HTTPError) as refused:
        names["call"]("POST", "/studies", twice)
    with refused.value as reply:
        assert json.load(reply) == json.loads(examples("api.md", "json")[0].code)
