"""Translations through the edits of a draft."""

from delphi.protocol.editing import edits
from delphi.protocol.study import Protocol
from tests.support.installation import ROUNDS

ITEM = {
    "id": "where",
    "kind": "choice",
    "text": "Where?",
    "domain": "Care",
    "options": ["Home", "Ward", "Clinic"],
}
SPANISH = {"domains": {"Care": "Atención"}, "items": {"where": {"options": ["Casa", "Sala", "Consulta"]}}}


def test_a_reworded_option_and_domain_keep_their_translations_to_be_checked_and_a_moved_one_needs_no_check():
    before = Protocol(slug="knee", title="Knee", rounds=ROUNDS, items=[ITEM], translations={"es": SPANISH})
    changed = ITEM | {"domain": "Nursing", "options": ["Clinic", "Hospital ward", "Home"]}
    spanish = edits.edited(before, items=[changed]).translations["es"]
    assert spanish.items["where"].options == ("Consulta", "Sala", "Casa")
    assert spanish.domains == {"Nursing": "Atención"}
    assert set(spanish.to_check) == {("domains", "Nursing"), ("items", "where", "options", 1)}
