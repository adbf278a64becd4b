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
    if item == 2:  # It is left out.
        return 5 if person == 0 else 2
    if item == 5:  # One group is against it.
        return 2 if GROUPS[person] == "Clinicians" else 8
    if item % 6 == 1:
        return rng.choice((1, 2)) if person % 5 < 2 else rng.choice((8, 9))
    return rng.choice((7, 8, 9))


def printed(tmp_path, wording):
    """Return the PDF's number of pages, its text, and the size in points of its wordings."""
    rng = Random(1)
    rows = [
        (
            f"E{person}",
            group,
            f"q{k}",
            wording.format(k=k),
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
    pages, sizes = PdfReader(tmp_path / "a.pdf").pages, []

    def note(words, matrix, _text_matrix, _font, size):
        sizes.extend([round(size * abs(matrix[0]), 1)] * ("validated" in words))

    text = " ".join(" ".join(page.extract_text(visitor_text=note) for page in pages).split())
    return len(pages), text, min(sizes)


def test_thirty_long_ratings_fit_three_pages_with_every_wording_and_no_method(tmp_path):
    pages, text, points = printed(tmp_path, WORDING)
    assert pages <= 3 and points >= 9 and not METHOD_NAMES.search(text)
    assert all(WORDING.format(k=k) in text for k in range(30))
    assert "a decision on 14 of 30 items" in text and text.count("among Researchers only 4 of 6") == 10
    assert "96% rated 1 to 3." in text and "Clinicians rated it lower than the others." in text
    assert text.count("Opinion is split.") == 6 and "Domain 4" in text
    assert "And 11 more, marked below." in text  # Six are divided, and a group held ten back.


def test_wordings_too_long_for_three_pages_take_more_pages_and_keep_large_print(tmp_path):
    pages, _text, points = printed(tmp_path, WORDING * 3)
    assert pages > 3 and points == 10.5
