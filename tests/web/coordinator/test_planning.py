import pytest

from tests.support.builder import Builder
from tests.support.team import program, token_for


def with_groups(installation, **sizes):
    builder = Builder(installation).start()
    people = [f"{group}{k}@example.org,{group}" for group, size in sizes.items() for k in range(size)]
    builder.do("panel", "Add these people", {"pasted": "\n".join(["email,group", *people])})
    return builder


def test_the_page_plans_the_draft_s_panel_and_keeps_a_mistyped_number(installation):
    builder = with_groups(installation, nurses=4, surgeons=16)
    page = builder.visitor.open(f"{builder.base}/size?response=50&dropout=0")
    assert "Of 20 invited, about 10 would answer" in page.text and "The group “nurses”" in page.text
    page = builder.visitor.open(f"{builder.base}/size?group=<b>Carers&size=many")
    assert page.status == 422 and "“<b>Carers”" in page.text and 'value="many"' in page.html


@pytest.mark.parametrize(
    ("sizes", "said"),
    [
        ({"nurses": 4, "surgeons": 3}, "Experts see only the whole panel’s answers. Even if everyone"),
        (
            {"a": 3, "b": 5, "c": 6},
            "each group’s. Even if everyone answers, the panel will not see the figures of “a” or “b”.",
        ),
    ],
)
def test_the_launch_page_promises_only_the_groups_figures_that_can_be_shown(installation, sizes, said):
    builder = with_groups(installation, **sizes)
    assert said in builder.visitor.open(f"{builder.base}/launch").text


def test_a_program_gets_a_plan_without_a_study(installation):
    installation.coordinator()
    api = program(installation, token_for(installation, "lead"))
    reply = api.post(
        "/api/v1/plans", json={"groups": {"": 10}, "kind": "yes-no", "rule": "share", "dropout": 0}
    )
    assert reply.json["threshold"] == 75 and reply.json["answering"] == [10, 10]
    refused = api.post("/api/v1/plans", json={"groups": {"": 10}, "dropout": 120})
    assert (refused.status_code, refused.json["faults"][0]["field"]) == (422, "dropout")
