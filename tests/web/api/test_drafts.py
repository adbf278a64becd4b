"""The next round's draft through the API."""

from tests.support.team import program, token_for

KNEE = "/api/v1/studies/knee"


def test_a_program_writes_the_next_round_and_adds_another(installation):
    installation.coordinator()
    api = program(installation, token_for(installation, "lead"))
    installation.create().open(1).rate(5, 7, 9).close(1)
    stamp = api.get(f"{KNEE}/draft").json["items"][0]["stamp"]
    edits = [
        {"do": "change", "id": "pain", "item": {"text": "Pain at night"}, "note": "Clearer", "stamp": stamp},
        {"do": "add", "item": {"id": "again", "kind": "yes-no", "text": "Again?"}},
        {"do": "split", "id": "other", "texts": ["What else?", "What less?"]},
        {"do": "drop", "id": "revision", "reason": "Known"},
    ]
    refused = api.post(f"{KNEE}/draft/items", json={"edits": [*edits, {"do": "restore", "id": "none"}]})
    assert (refused.status_code, refused.json["faults"][0]["field"]) == (409, "edits[4]")
    draft = api.post(f"{KNEE}/draft/items", json={"edits": edits}).json
    statuses = ["reworded", "dropped", "replaced", "added", "added", "added"]
    assert [each["status"] for each in draft["items"]] == statuses
    assert draft["items"][-1]["item"]["options"] == ["Yes", "No"]
    assert "was changed after" in api.post(f"{KNEE}/draft/items", json={"edits": edits[:1]}).json["error"]

    change = {
        "revision": draft["revision"],
        "settings": {"rule": {"in": "share(7-9) >= 60"}, "introduction": "Hello"},
    }
    draft = api.post(f"{KNEE}/draft/settings", json=change).json
    assert api.post(f"{KNEE}/draft/settings", json=change).status_code == 409
    assert (
        api.post(
            f"{KNEE}/draft/settings", json={"revision": draft["revision"], "settings": draft["settings"]}
        ).json
        == draft
    )
    assert "/e/" in api.post(f"{KNEE}/draft/preview", json={"revision": draft["revision"]}).json["link"]
    assert api.post(f"{KNEE}/draft/hold", json={"held": True}).json["held"]
    assert installation.open(2).round(2).state == "scheduled"
    assert api.post(f"{KNEE}/rounds/2/open").json["items"] == ["pain", "added-1", "added-2", "again"]
    lineage = [(e["item"], e["origin"], e["note"]) for e in api.get(f"{KNEE}/lineage").json["lineage"]]
    assert lineage[:2] == [("pain", "reworded", "Clearer"), ("added-1", "split", "")]

    assert api.get(f"{KNEE}/draft").json["round"] is None
    assert (
        api.post(f"{KNEE}/rounds", json={"opens": "2027-05-01", "closes": "2027-05-09"}).json["number"] == 3
    )
    moved = api.post(f"{KNEE}/rounds/3/dates", json={"opens": "2027-06-01", "closes": "2027-06-09"})
    assert moved.json["opens"] == "2027-05-31T23:00:00Z"
    installation.rate(5, 7, 9).close(2)
    assert api.get(f"{KNEE}/rounds/2/summary").json["items"][0]["verdict"] == "in"
    assert (
        api.post(f"{KNEE}/rounds/3/remove", json={"reason": "Enough"}).json["rounds"][2]["state"]
        == "cancelled"
    )
    assert api.post(f"{KNEE}/end", json={"reason": "Done"}).status_code == 200

    protocol = api.get(KNEE).json["protocol"] | {"slug": "hip"}
    protocol["rounds"] = [
        each | {"opens": "2028-01-01", "closes": "2028-01-09"} for each in protocol["rounds"][1:]
    ]
    again = api.post("/api/v1/studies", json={"protocol": protocol, "panel": [{"email": "a@example.org"}]})
    assert len(again.json["rounds"]) == 1 and "amended" not in again.text
