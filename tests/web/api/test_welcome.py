"""Amending a study's welcome through the API."""

from base64 import b64encode

from delphi.workflow.record.verification import verify
from tests.support.data.welcome import picture, welcome
from tests.support.installation import ITEMS
from tests.support.team import program, token_for

KNEE = "/api/v1/studies/knee"


def test_a_program_amends_the_welcome_and_reads_who_consented(installation):
    spanish = {"title": "Rodilla", "statements": {"quote": {"text": "Citas"}, "read": {"text": "Leído"}}}
    installation.coordinator()
    installation.create(
        items=ITEMS[:1], privacy="confidential", translations={"es": spanish}, **welcome()
    ).open(1)
    installation.answer(0, {"statement.read": "yes", "pain.rating": "5"})
    api = program(installation, token_for(installation, "lead"))
    was = api.get(KNEE).json["protocol"]

    def amend(**body):
        return api.post(f"{KNEE}/amendments", json={"reason": "The committee asked"} | body)

    logo = {"file": "new.png", "content": b64encode(picture(colour="blue")).decode()}
    now = amend(appearance=was["appearance"] | {"logo": logo}).json
    assert (
        now["introduction"] == was["introduction"]
        and now["appearance"]["pictures"] == was["appearance"]["pictures"]
    )
    assert api.get(f"/files/{now['appearance']['logo']['digest']}").mimetype == "image/png"
    scripted = amend(appearance={"logo": logo | {"content": b64encode(b"<script>").decode()}})
    assert scripted.json["faults"][0]["field"] == "appearance.logo"

    statements = [was["consent"]["statements"][0], {"id": "share", "text": "Data may be shared."}]
    consent = was["consent"] | {"statements": statements}
    assert amend(consent=consent).json["faults"][0]["field"] == "ask_again"
    assert "everyone has to be asked again" in amend(consent=consent, ask_again=False).json["error"]
    assert amend(contact="Us", translations={"es": {"title": "Otra"}}).status_code == 422
    assert (
        amend(consent=consent, ask_again=True, translations={"es": {"contact": "Nosotros"}}).status_code
        == 200
    )
    assert amend(consent=consent, ask_again=True).json["error"] == "Nothing has changed."
    texts = api.get(KNEE).json["protocol"]["translations"]["es"]
    assert (texts["title"], texts["contact"], [*texts["statements"]]) == ("Rodilla", "Nosotros", ["read"])

    found = api.get(f"{KNEE}/consents").json
    assert [(v["consent"]["valid_from"], v["agreed"]) for v in found["versions"]] == [
        (1, {"read": 1}),
        (2, {}),
    ]
    assert [each["agreed"] for person in found["people"] for each in person["records"]] == [["read"]]
    assert verify(installation.site)
