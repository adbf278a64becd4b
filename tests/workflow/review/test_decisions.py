import pytest

from delphi.errors import Refused
from delphi.workflow.answers.results.summaries import report_on
from delphi.workflow.record.verification import verify
from delphi.workflow.review.decisions import decide
from delphi.workflow.studies.decisions import decision_log
from delphi.workflow.studies.studies import find_study


def report(installation, round, audience="panel"):
    with installation.site.db.read() as db:
        return report_on(installation.site, db, find_study(db, "knee"), round, audience)


@pytest.mark.databases
def test_a_decision_stands_beside_the_verdict_until_the_item_is_rated_again(installation):
    installation.create().open(1).rate(9, 9, 8, 8).close(1)

    def rule(item, status, reason=""):
        decide(
            installation.site,
            installation.study,
            item,
            status,
            reason=reason,
            by="Lead",
            now=installation.now,
        )

    with pytest.raises(Refused, match=r"“Consensus in”. Give a reason"):
        rule("pain", "exclude")
    with pytest.raises(Refused, match=r"No closed round has a result"):
        rule("gait", "include")
    rule("pain", "include")
    rule("pain", "include")
    assert report(installation, 1).decisions["pain"].status == "include"
    rule("pain", None)
    assert report(installation, 1).decisions == {}
    rule("pain", "rate-again", "It cannot be measured.")

    first = report(installation, 1)
    assert first.outcome_of("pain").verdict == "in"
    assert first.decisions["pain"].reason == "It cannot be measured."
    assert first.decisions["pain"].departs_from(first.outcome_of("pain"))

    installation.open(2).rate(9, 9, 8, 8).close(2)
    assert report(installation, 2).decisions == {}
    assert report(installation, 1).decisions["pain"].status == "rate-again"
    with installation.site.db.read() as db:
        assert [each.status for each in decision_log(db, installation.study.id)] == [
            "include",
            None,
            "rate-again",
        ]

    verify(installation.site)
    installation.sql("UPDATE decisionreason SET text = 'It is dull.' WHERE text <> ''")
    with pytest.raises(Refused, match=r"reason for a decision .* was altered"):
        verify(installation.site)
