"""The panel's PDF."""

from random import Random

import pandas as pd
from pypdf import PdfReader

from tests.support.commands import run
from tests.support.data.panel_summary import METHOD_NAMES

GROUPS = ["Patients"] * 12 + ["Clinicians"] * 10 + ["Researchers"] * 6
WORDING = (
    "Outcome {k}: whether the person can manage their usual activities at home and at work without help from "
    "anyone else, as they report it on a validated questionnaire twelve months after the operation, set "
    "against how they managed before it"
)


def rating(item, person, rng):
    if item % 3 == 0:  # One group holds it back.
        return 5 if person >= 26 else 8
    if item % 6 == 1:
        return rng.choice((1, 2)) if person % 5 < 2 else rng.choice((8, 9))
    return rng.choice((7, 8, 9))


def test_thirty_long_ratings_fit_three_pages_with_every_wording_and_no_method(tmp_path):
    rng = Random(1)
    rows = [
        (
            f"E{person}",
            group,
            f"q{k}",
            WORDING.format(k=k),
            f"Domain {k // 6}",
            rating(k, person, rng),
            "A reason.",
        )
        for k in range(30)
        for person, group in enumerate(GROUPS)
    ]
    table = pd.DataFrame(rows, columns=["expert", "group", "item", "item_text", "domain", "rating", "reason"])
    table.to_csv(tmp_path / "table.csv", index=False)
    done = run(
        "analyze", tmp_path / "table.csv", "--groups=each", "--audience=panel", "-o", tmp_path / "a.pdf"
    )
    assert done.exit_code == 0, done.output
    pages = PdfReader(tmp_path / "a.pdf").pages
    text = " ".join(" ".join(page.extract_text() for page in pages).split())
    assert len(pages) <= 3 and not METHOD_NAMES.search(text)
    assert all(WORDING.format(k=k) in text for k in range(30))
    assert "a decision on 15 of 30 items" in text and text.count("among Researchers only 4 of 6") == 10
    assert text.count("Opinion is split.") == 5 and "Domain 4" in text
