import re
from datetime import UTC, datetime

import pytest

from delphi.formatting import fixed, format_time, listed, number, percent
from delphi.i18n import language, use_language
from delphi.protocol.rules.rule import Rule
from delphi.resources import TEMPLATES

THIN, FIXED = "\N{NARROW NO-BREAK SPACE}", "\N{NO-BREAK SPACE}"
DEADLINE = datetime(2027, 3, 29, 15, 0, tzinfo=UTC)  # the day after the clocks change


@pytest.mark.parametrize(
    ("code", "zone", "words"),
    [
        ("en", "Europe/London", "Mon 29 Mar 2027, 16:00 (Europe/London)"),
        ("es", "America/New_York", "lunes, 29 de marzo de 2027, 11:00 (hora de Nueva York)"),
        ("fr", "UTC", "lundi 29 mars 2027, 15:00 (UTC)"),
        ("ar", "Asia/Dubai", "Mon 29 Mar 2027, 19:00 (Asia/Dubai)"),
    ],
)
def test_a_time_is_in_the_language_of_its_sentence_and_names_its_zone(code, zone, words):
    with use_language(code):
        assert format_time(DEADLINE, zone) == words


@pytest.mark.parametrize(
    ("code", "words"),
    [("en", "21,500.25"), ("es", f"21{THIN}500,25"), ("es-MX", f"21{THIN}500.25"), ("fr", f"21{THIN}500,25")],
)
def test_numbers_take_the_decimal_mark_of_the_region(code, words):
    with use_language(code):
        assert number(21500.25, 7) == words


def test_a_year_is_not_grouped():
    assert [number(value) for value in (2025, 9999.4, 9999.6)] == ["2025", "9999", "10,000"]


def test_shares_and_lists_in_spanish():
    with use_language("es"):
        assert (percent(0.666), listed(["a", "b", "c"], "or")) == (f"67{FIXED}%", "a, b o c")
        assert (Rule(name="comet").percent(16 / 23), percent(1)) == (f"69,6{FIXED}%", f"100{FIXED}%")


def test_a_language_knows_its_name_its_direction_and_who_translated_it():
    found = [(each.name, each.direction, each.by_model) for each in map(language, ("en", "fr", "he"))]
    assert found == [("English", "ltr", False), ("Français", "ltr", True), ("עברית", "rtl", False)]


def test_every_share_rounds_its_half_up():
    assert (percent(5 / 8), percent(3 / 8), percent(57 / 200)) == ("63%", "38%", "29%")
    for total in (*range(1, 41), 200, 400):
        for part in range(total + 1):
            assert percent(part / total) == f"{(200 * part + total) // (2 * total)}%"
    with use_language("fr"):
        assert percent(5 / 8).startswith("63")


def test_numbers_and_a_rules_shares_round_their_halves_up():
    assert [number(value) for value in (1.125, 2.675, 100.5, 1234.5, -1.125, 1.125e-7, 1.125e20)] == [
        *("1.13", "2.68", "101", "1235", "-1.13", "1.13e-07", "1.13e+20")
    ]
    assert (fixed(0.625), fixed(2.25, 1), fixed(-0.001), fixed(1e3, 0)) == (
        "0.63",
        "2.3",
        "0.00",
        "1000",
    )
    assert (Rule().percent(5 / 8), Rule(threshold=81).percent(13 / 16)) == ("63%", "81.3%")


def test_no_template_rounds_halves_to_even_with_a_format_of_its_own():
    pages = [*TEMPLATES.rglob("*.html"), *TEMPLATES.rglob("*.txt")]
    own_format = re.compile(r"%\.\df|:z?\.\d[f%]\}")
    assert pages and not [page.name for page in pages if own_format.search(page.read_text(encoding="utf-8"))]
