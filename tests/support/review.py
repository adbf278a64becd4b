"""A small study whose first round has closed, for working through its items."""

from tests.support.installation import NAMES, ROUNDS

WORDINGS = {
    "pain": "Pain at rest",
    "night": "Pain at night",
    "walk": "Walking and climbing stairs",
    "cost": "Cost of travel",
}


def after_round_one(installation, **protocol):
    """Pain is in, cost is out, and the panel of four is divided on the rest."""
    items = [
        {"id": id, "kind": "rating", "text": text, "domain": "Money" if id == "cost" else "Body"}
        for id, text in WORDINGS.items()
    ]
    rounds = [*ROUNDS, {"opens": "2027-04-05", "closes": "2027-04-20"}]
    installation.create(items=items, rounds=rounds, **protocol).open(1)
    reasons = [
        {"night.reason": f"As {NAMES[3]} says, it wakes me."},
        {"night.reason": "My own knee aches.", "night.private": "yes"},
        {"walk.reason": "These are two things."},
        {},
    ]
    for person, divided in enumerate((9, 8, 5, 4)):
        ratings = {"pain": 9, "night": divided, "walk": divided, "cost": 1}
        installation.answer(person, {f"{id}.rating": str(n) for id, n in ratings.items()} | reasons[person])
    return installation.close(1)
