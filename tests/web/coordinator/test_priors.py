from io import StringIO
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest

from tests.support.installation import ITEMS, quantiles

PAGE = "/studies/knee/rounds/1/items/4/prior"
DRUG = {
    "id": "drug",
    "kind": "conditional",
    "given": "revision",
    "text": "On <b>it</b>?",
    "min": 0,
    "max": 100,
}


@pytest.fixture
def coordinator(installation):
    installation.create(items=[*ITEMS, DRUG]).open(1)
    for person, guess in enumerate((36, 51, 19)):
        # Each halves the hazard: 1 - 0.64 becomes 1 - 0.8.
        median = round(100 - 10 * (100 - guess) ** 0.5)
        installation.answer(
            person, quantiles(5, guess, 70) | quantiles(median - 5, median, median + 15, "drug")
        )
    return installation.close(1).coordinator()


def test_a_conditional_risk_becomes_a_hazard_ratio_and_meets_a_trial(coordinator):
    assert "The pooled prior’s median" in coordinator.open(PAGE).text
    settings = {"transform": "log-hazard-ratio"}
    assert "hazard ratio is 0.5 (" in coordinator.open(f"{PAGE}?{urlencode(settings)}").text
    settings |= {
        "looks": "12/50 vs 9/50\n300/1000 vs 150/1000",
        "stop_above": "HR 1",
        "formula": "revision - drug",
    }
    page = coordinator.open(f"{PAGE}?{urlencode(settings)}")
    assert page.status == 200
    for words in ("First met at look 2", "Bayes factor", "Share of variance", "pm.Model", "On <b>it</b>?"):
        assert words in page.text
    drawn = pd.read_csv(StringIO(coordinator.client.get(f"{PAGE}?{urlencode(settings)}&download=draws").text))
    assert list(drawn) == ["revision", "drug (log hazard ratio)"]
    plain = pd.read_csv(StringIO(coordinator.client.get(f"{PAGE}?download=draws").text))
    assert plain.corr()["revision"]["drug"] > 0.6
    assert drawn.iloc[:, 1].median() == pytest.approx(np.log(0.5), abs=0.02)


def test_mistakes_are_named_and_keep_what_was_typed(coordinator):
    page = coordinator.open(PAGE + "?" + urlencode({"looks": "1 se 1\r\n<i>", "formula": "drug +"}))
    assert page.status == 422
    assert "Look 2: “<i>”" in page.text and "stops too early" in page.text
    assert page.forms[-1].values["formula"] == "drug +"
    for query in (
        "transform=x",
        "level=0",
        "stop_above=0",
        "threshold=HR+1",
        "size=1.5&download=1",
        "transform=rate&time=-1",
    ):
        assert coordinator.open(f"{PAGE}?{query}").status == 422
    assert coordinator.open(PAGE.replace("items/4", "items/1")).status == 404
    assert coordinator.open(PAGE.replace("rounds/1", "rounds/2")).status == 404


def test_the_page_serves_a_study_with_no_conditional_item(installation):
    installation.create().open(1)
    for person in range(3):
        installation.answer(person, quantiles(5, 20 + person, 70))
    coordinator, page = installation.close(1).coordinator(), PAGE.replace("items/4", "items/2")
    settings = {"looks": "12 (6 to 18)\n0/40", "stop_below": "10", "formula": "revision"}
    # Under a flat prior, 0 of 40 gives a risk of at most 10% the probability 1 - 0.9^41.
    assert "Download draws" in coordinator.open(page).text
    assert "98.7%" in coordinator.open(f"{page}?{urlencode(settings)}").text
    assert "posterior_revision" in coordinator.page.html
    drawn = coordinator.client.get(f"{page}?{urlencode(settings)}&download=posterior").text.split()
    assert len(drawn) == 2 + 10_000 and "(posterior)" in drawn[1]
    assert "a posterior needs data" in coordinator.open(f"{page}?download=posterior").text.lower()
    assert coordinator.open(f"{page}?transform=log-odds-ratio&looks=1").status == 422


def test_figures_typed_on_a_ratios_scale_are_ratios(coordinator):
    settings = {"transform": "log-hazard-ratio", "looks": "0.8 [0.65, 0.98]", "threshold": "0.9"}
    page = coordinator.open(f"{PAGE}?{urlencode(settings | {'stop_above': '1'})}")
    assert "After hazard ratio 0.8 (95% interval 0.652 to 0.982)" in page.text
    assert "at most -0.105 (hazard ratio 0.9)" in page.text and "more than 0 (hazard ratio 1)" in page.text
    asked = coordinator.open(f"{PAGE}?{urlencode(settings | {'looks': '0.8 se 0.1'})}")
    assert asked.status == 422 and "can be read in two ways" in asked.text
