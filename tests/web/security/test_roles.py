"""Every route against every role. The routes come from the app's own table, so that none can be missed."""

import re
from contextlib import contextmanager

import pytest

from tests.support.crawl import paths, seen
from tests.support.forms import without_tokens
from tests.support.routes import routes
from tests.support.sample_data import send
from tests.support.team import everything_stored, token_for

OWNERS_ONLY = ("/studies/<slug>/team/", "/studies/<slug>/panel/purge")
OBSERVERS_COMMENT = ("/studies/<slug>/review/", "/api/v1/studies/<slug>/review")
EDITORS_LOOK = (
    "/studies/<slug>/masking",
    *("/studies/<slug>/credit", "/studies/<slug>/credit.csv"),
    *(
        f"/studies/<slug>/themes{page}"
        for page in ("", "/code", "/theme", "/agreement", "/digest", "/groups")
    ),
    *(f"/studies/<slug>/themes/{table}.csv" for table in ("codes", "themes")),
    "/studies/<slug>/meetings/<id>/",
    "/studies/<slug>/meetings/<id>/cards",
)


@contextmanager
def nothing_changes(sample_data):
    def stored():
        # Attempts are counted, and so is the day on which a token was used.
        tables = everything_stored(sample_data.installation)
        tables["apitoken"] = [row[:-1] for row in tables["apitoken"]]
        return {name: rows for name, rows in tables.items() if "limit" not in name}

    before = stored()
    yield
    assert stored() == before


def ask(visitor, route, examples, **options):
    return send(visitor, route.path(examples), method=route.method, **options)


def test_no_link_and_no_token_stands_in_for_signing_in(sample_data):
    """One browser has been everywhere that an expert, a reader, a guest and a projector can go."""
    visitor = sample_data.installation.visitor()
    visitor.open(f"/m/door/{sample_data.links['door/<token>']}")
    visitor.submit({"name": "Guest"}, button="Join")
    for route in routes(sample_data.installation.app, "link", method="GET"):
        if route.pattern.rstrip("/").endswith("<token>"):
            ask(visitor, route, sample_data.examples)
    bearer = {"Authorization": f"Bearer {sample_data.tokens['owner']}"}
    with nothing_changes(sample_data):
        for route in routes(sample_data.installation.app, "team", "author", "account"):
            response = ask(visitor, route, sample_data.examples, headers=bearer)
            assert response.location == "/sign-in" or "Sign in again" in response.text, route
            assert "Zq" not in without_tokens(response.text), route


def test_no_session_and_no_link_stands_in_for_a_token(sample_data):
    with nothing_changes(sample_data):
        for route in routes(sample_data.installation.app, "token"):
            for key in ("", sample_data.links["e/<token>"], sample_data.links["s/<token>"]):
                response = ask(
                    sample_data.team["owner"],
                    route,
                    sample_data.examples,
                    headers={"Authorization": f"Bearer {key}"},
                )
                assert response.status_code == 401, route


def test_a_link_opens_its_own_routes_alone(sample_data):
    """Each is tried with a forged seal, and with the other links' seals after its own id, by an owner."""
    seals = [token.split("-")[1] for token in sample_data.links.values() if "-" in token]
    with nothing_changes(sample_data):
        for number, route in enumerate(routes(sample_data.installation.app, "link")):
            (name,) = (name for name in sample_data.links if f"/{name}" in route.pattern)
            id, _, own = sample_data.links[name].partition("-")
            others = [seal for seal in seals if not own.startswith(seal)]
            at_the_door = route.pattern.rstrip("/").endswith("<token>")
            for token in [f"{id}-{'0' * 32}", f"{id}1-{own}", *(f"{id}-{seal}" for seal in others)][
                slice(None) if at_the_door else slice(number % 9, number % 9 + 1)
            ]:
                response = ask(sample_data.team["owner"], route, sample_data.examples | {name: token})
                assert response.status_code == 404 and "Zq" not in without_tokens(response.text), (
                    route,
                    token,
                )


def test_to_another_account_a_study_or_a_draft_looks_like_none(sample_data):
    theirs, none = (
        sample_data.program(sample_data.their_token),
        sample_data.examples | {"<slug>": "none", "<draft>": 99},
    )
    assert "Zq" not in theirs.get("/api/v1/studies").text + without_tokens(
        sample_data.outsider.open("/").html
    )
    with nothing_changes(sample_data):
        for route in routes(sample_data.installation.app, "team", "author"):
            real = ask(sample_data.outsider, route, sample_data.examples)
            assert real.status_code == 404 and "Zq" not in without_tokens(real.text), route
        for route in routes(sample_data.installation.app, "token"):
            if "<slug>" in route.pattern:
                real, other = (
                    theirs.open(route.path(each), method=route.method)
                    for each in (sample_data.examples, none)
                )
                assert (real.status_code, real.json) == (404, other.json), route


def test_a_draft_or_an_upload_is_not_the_teams(sample_data):
    with nothing_changes(sample_data):
        for route in routes(sample_data.installation.app, "author"):
            assert ask(sample_data.team["editor"], route, sample_data.examples).status_code == 404, route


def test_the_server_is_its_administrators_alone(sample_data):
    admin = [route for route in routes(sample_data.installation.app, "account") if "/admin" in route.pattern]
    with nothing_changes(sample_data):
        for visitor in (sample_data.team["editor"], sample_data.outsider):
            assert {ask(visitor, route, sample_data.examples).status_code for route in admin} == {403}


def test_an_observer_changes_nothing(sample_data):
    with nothing_changes(sample_data):
        for route in routes(sample_data.installation.app, "team"):
            if route.method != "GET" or route.pattern in EDITORS_LOOK:
                reply = ask(sample_data.team["observer"], route, sample_data.examples)
                assert reply.status_code == (303 if route.pattern in OBSERVERS_COMMENT else 403), route


def test_an_observer_gets_results_but_no_name_and_no_single_experts_row(sample_data):
    codes = [code for (code,) in sample_data.installation.sql("SELECT pseudonym FROM participant")]
    secret = re.compile("|".join([r"Zq[acfghijkluvw](first|last)|marker[02]@|Zqprivate|Zqabout", *codes]))
    browser, program = (
        sample_data.team["observer"].client,
        sample_data.program(sample_data.tokens["observer"]),
    )
    visits = [(browser, path) for path in paths(sample_data, "team")]
    visits += [(program, path) for path in paths(sample_data, "token")]
    replies = {path: seen("observer", path, client.get(path)) for client, path in visits}
    assert [path for path, reply in replies.items() if secret.search(" ".join(reply.parts.values()))] == []
    for path in ("rounds/1/", "rounds/1/items/1", "rounds/1/flags", "panel"):
        assert replies[f"/studies/knee/{path}"].status == 200
    files = ("rounds/1/coordinator.pdf", "meetings/1/coordinator.pdf", "record/files/dossier.pdf")
    for path in (*files, "record/files/bundle.zip", "record/files/judgments.xlsx"):
        assert browser.get(f"/studies/knee/{path}").status_code == 403, path


@pytest.mark.parametrize("role", ["editor", "owner"])
def test_only_the_team_and_the_purge_are_beyond_an_editor(sample_data, role):
    examples = sample_data.examples | {"team/<id>": 3}
    for route in routes(sample_data.installation.app, "team", method="POST"):
        status = ask(sample_data.team[role], route, examples).status_code
        assert status < 500, route
        assert (status == 403) == (role == "editor" and route.pattern.startswith(OWNERS_ONLY)), route


@pytest.mark.parametrize(("name", "read_only"), [("observer", False), ("editor", False), ("lead", True)])
def test_a_token_has_its_holders_role_or_less(sample_data, name, read_only):
    client = sample_data.program(
        token_for(sample_data.installation, name, read_only=True) if read_only else sample_data.tokens[name]
    )
    for route in routes(sample_data.installation.app, "token"):
        status = client.open(route.path(sample_data.examples), method=route.method, json={}).status_code
        if route.method == "GET":
            assert status == (
                403
                if name == "observer"
                and re.search("panel|credit|consents|background|themes|judgments", route.pattern)
                else 200
            ), route
        else:
            is_editors = "<slug>" in route.pattern and route.pattern not in OBSERVERS_COMMENT
            barred = read_only or (name == "observer" and is_editors)
            needs_no_body = route.pattern.endswith("/remind")
            assert status in ((403,) if barred else (200,) if needs_no_body else (409, 422)), route


def test_ids_from_one_study_do_nothing_in_the_path_of_another(sample_data):
    examples = sample_data.examples | {"<slug>": "hip", "<draft>": sample_data.their_draft, "<number>": 1}
    sure = dict.fromkeys(("asked", "signed", "name", "group"), "yes")
    sure |= {"new_role": "observer", "email": "theirs@example.org", "day": "2027-08-01", "do": "end"}
    with nothing_changes(sample_data):
        for route in routes(sample_data.installation.app, "team", "account"):
            if "<id>" in route.pattern or "<digest>" in route.pattern:
                response = ask(sample_data.outsider, route, examples, data=sure)
                assert response.status_code in (403, 404, 422) and "Zqtitle" not in response.text, route


def test_ids_from_one_study_do_nothing_in_the_forms_of_another(sample_data):
    def ids(query):
        return [value for (value,) in sample_data.installation.sql(query)]

    ours = "meeting_id IN (1, 2)"
    ticks = dict.fromkeys((f"tick.{key}" for key in ids("SELECT key FROM message")), "yes")
    ticks |= dict.fromkeys((f"applicant.{salt}" for salt in ids("SELECT salt FROM applicant")), "yes")
    forms = [
        *(
            (f"/studies/hip/inbox/{tray}", ticks | {"do": do, "text": "Words", "item": "pain"})
            for tray, dos in {
                "questions": ["answer"],
                "suggestions": ["add", "cover"],
                "posts": ["approve"],
            }.items()
            for do in (*dos, "decline", "reopen")
        ),
        *(("/studies/hip/panel/applicants", ticks | {"decline": wish}) for wish in ("", "yes")),
        *(
            (sample_data.their_console, {"do": do, "seat": ids(f"SELECT id FROM attendee WHERE {ours}")[-1]})
            for do in ("move", "unseat", "restore")
        ),
        (sample_data.their_console, {"do": "undo", "step": ids(f"SELECT id FROM liststep WHERE {ours}")[-1]}),
        (
            sample_data.their_seat,
            {"vote": ids("SELECT id FROM round WHERE state = 'open'")[0], "rating.rating": "5"},
        ),
    ]
    with nothing_changes(sample_data):
        for path, data in forms:
            response = send(sample_data.outsider, path, data)
            assert response.status_code == 422 and "Zqtitle" not in response.text, (path, data)
    (idea,) = ids("SELECT id FROM idea")
    for seat in (sample_data.their_seat, sample_data.seats[1]):
        send(sample_data.outsider, seat, {"withdraw": idea})
    assert ids("SELECT id FROM idea") == [idea]


def test_no_form_is_taken_on_a_cookie_alone(sample_data):
    owner, foreign = sample_data.team["owner"].client, {"Origin": "https://elsewhere.example"}
    send(sample_data.outsider, "/healthz", method="GET")
    with nothing_changes(sample_data):
        for number, route in enumerate(
            routes(sample_data.installation.app, "team", "author", "account", method="POST")
        ):
            data = {"csrf_token": sample_data.outsider.client.csrf_token} if number % 2 else {}
            assert (
                owner.post(route.path(sample_data.examples), data=data, headers=foreign).status_code == 400
            ), route
        for path in (
            "/sign-in",
            "/sign-out",
            "/forgot",
            f"/invitation/{sample_data.links['invitation/<token>']}",
        ):
            assert owner.post(path, headers=foreign).status_code == 400, path


def test_leaving_the_team_ends_a_session_and_a_token_at_once(sample_data):
    editor, program = sample_data.team["editor"], sample_data.program(sample_data.tokens["editor"])
    assert (editor.open("/studies/knee/").status, program.get("/api/v1/studies/knee").status_code) == (
        200,
        200,
    )
    assert send(sample_data.team["owner"], "/studies/knee/team/2/remove").status_code == 303
    assert (editor.open("/studies/knee/").status, program.get("/api/v1/studies/knee").status_code) == (
        404,
        404,
    )


def test_only_an_owner_says_who_an_imported_expert_is(sample_data):
    sample_data.installation.sql(
        f"INSERT INTO membership SELECT id, 2, 'editor' FROM study WHERE slug = '{sample_data.imported}'"
    )
    for method in ("GET", "POST"):
        assert (
            send(
                sample_data.team["editor"], f"/studies/{sample_data.imported}/next-round", method=method
            ).status_code
            == 403
        )
