"""How a study was run, in sentences that rest on its protocol, its audit trail and its frozen results."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from delphi.analysis.audience.filtering import seen_by
from delphi.analysis.base.results import ItemResult, RoundResult
from delphi.analysis.families.quantities.summary import QuantityResult
from delphi.formatting import count, listed
from delphi.i18n import language
from delphi.protocol.actions import Action
from delphi.protocol.study import ADDED as ADDED_ROUND
from delphi.questions.conditional import Conditional
from delphi.questions.rating import Rating
from delphi.reports import score_tables
from delphi.reports.headline_text import POOL_NAMES
from delphi.reports.outcomes import item_rule_statements, rule_statements
from delphi.reports.record import audiences
from delphi.reports.record.item_changes import item_changes
from delphi.reports.record.study_history import StudyHistory, Turnover, is_reminder, written_day
from delphi.reports.report import Report
from delphi.reports.templating import macros

_GROUPS = {"all": "figures by group", "own": "their own group’s figures"}
_PRIVACY = {
    "anonymous": "The organisers were shown answers under random codes.",
    "confidential": "The organisers could see who had answered, and were shown answers under random codes, "
    "which they could have traced to people.",
}
_NAMING = {
    "anonymous": "The record names no member.",
    "listed": "Members were told that the record for reviewers would list their names, "
    "apart from their answers.",
    "attributed": "Members were told that the organisers, and the record for reviewers, could name them "
    "beside their answers.",
}
_CURVES = {
    "exact": "pass through every probability that they stated",
    "fitted": "are standard distributions fitted by least squares, where one fits",
}
_STOPS = {
    "last-round": "",
    "all-decided": ", or fewer if every item was decided",
    "stable": ", or fewer if the answers had stopped changing",
    "settled": ", or fewer if the verdicts had stopped changing",
    "concordant": ", or fewer if Kendall’s W on the rankings had reached the protocol’s limit",
}
_CARRIED = {
    "all": "Items were asked again whether or not they had been decided.",
    "not-out": "Under the protocol, an item that was out was not asked again.",
    "in": "Under the protocol, an item that had been judged was asked again only if it was in.",
}
_CHANGES = {
    Action.ITEM_ADDED: ("item was added", "items were added"),
    Action.ITEM_DROPPED: ("item was dropped", "items were dropped"),
    Action.ITEM_REVISED: ("item was reworded", "items were reworded"),
    Action.ITEM_REOPENED: ("item was brought back", "items were brought back"),
    Action.ROUND_ADDED: ("round was added", "rounds were added"),
    Action.ROUND_REMOVED: ("round was taken out", "rounds were taken out"),
    Action.ITEM_CLARIFIED: ("item was clarified", "items were clarified"),
    Action.DOSSIER_ISSUED: ("item got new evidence", "items got new evidence"),
    Action.ROUND_EXTENDED: ("round was extended", "rounds were extended"),
    Action.ROUND_RESCHEDULED: ("round was rescheduled", "rounds were rescheduled"),
    Action.ROUND_SHORTENED: ("round was closed early", "rounds were closed early"),
    Action.PROTOCOL_AMENDED: (
        "amendment was made to the welcome or consent form",
        "amendments were made to the welcome or consent form",
    ),
}


def procedure(account: StudyHistory, report: Report) -> list[str]:
    """Describe in paragraphs how the study was run."""
    imported, rounds = account.protocol.imported, report.analysis.rounds
    paragraphs = [_run_elsewhere(account, rounds[:imported])] if imported else []
    if here := {each.round: each for each in rounds[imported:]}:
        met = {number for number in here if account.was_vote(number)}
        paragraphs += [
            [*_rounds(account, report, here, met), *_changes_made(account)],
            [*_asking(account), *_feedback(account, report, {*here} - met, met)],
        ]
    return [" ".join(sentences) for sentences in paragraphs]


def _run_elsewhere(account: StudyHistory, rounds: Sequence[RoundResult]) -> list[str]:
    were = "Round {} was" if len(rounds) == 1 else "Rounds {} were"
    steps, turnout = account.did(Action.ROUND_IMPORTED), [f"{r.experts} in round {r.round}" for r in rounds]
    changed = {(each.item, each.what) for each in item_changes(account) if not each.day}
    changes = [
        count(n, f"item was {what.lower()}", f"items were {what.lower()}")
        for what, n in sorted(Counter(what for _, what in changed).items())
    ]
    return [
        f"{were.format(listed([str(each.round) for each in rounds]))} run elsewhere, "
        f"and imported on {written_day(account.day(steps[0]))}.",
        f"The number who answered was {listed(turnout)}.",
        *steps[0].details["handling"],
        *([f"Between these rounds, {listed(changes)}."] if changes else []),
        "The dates, invitations, consent and feedback of imported rounds are not on this record.",
        "The consensus rule was entered at the import, when their answers were known.",
    ]


def _rounds(
    account: StudyHistory, report: Report, rounds: Mapping[int, RoundResult], met: set[int]
) -> Iterator[str]:
    protocol, records = account.protocol, report.records
    first = written_day(account.local_day(records[min(rounds)].opened))
    last = written_day(account.last_day(records[max(rounds)].closed))
    further = "further " * bool(protocol.imported)
    if rounds.keys() - met:
        at_launch = sum(ADDED_ROUND not in round.amended for round in protocol.rounds)
        planned = count(at_launch, f"{further}online round")
        yield f"The protocol planned {planned}{_STOPS[protocol.stop]}."
        if (run := len(rounds.keys() - met)) < at_launch:
            so_far = "" if account.ending else " so far"
            closed = len(account.online)
            if closed > run:
                yield f"Of these, {closed} closed{so_far}, and the results of {run} have been released."
            else:
                yield f"Of these, {count(run, 'was', 'were')} run{so_far}."
            for step in filter(None, [account.ending]):
                yield f"The study then ended. {step.details['reason']}".strip()
    dates = f"on {first}" if first == last else f"between {first} and {last}"
    answered = count(len(rounds), f"{further}round")
    yield f"In all, the panel answered {answered} {dates}, each person in private."
    if met:
        were = "Round {} was a vote" if len(met) == 1 else "Rounds {} were votes"
        yield f"{were.format(listed([*map(str, sorted(met))]))} in a live meeting."
    turnout = [f"{each.experts} of {records[n].invited} in round {n}" for n, each in rounds.items()]
    yield f"Of those invited{' or present' * bool(met)}, the number who answered was {listed(turnout)}."
    if online := {number: account.online[number] for number in rounds if number not in met}:
        yield from audiences.invitations(account, online)
        yield from _turnover(online)
        counted = "counted even if" if protocol.count_unfinished else "did not count if"
        yield f"Saved answers {counted} the questionnaire was left unfinished."
        if not any("invitation" in step.details["kind"] for step in account.did(Action.MAIL_SENT)):
            links = "; the organisers downloaded the members’ links to pass on" * bool(
                account.did(Action.LINKS_DOWNLOADED)
            )
            yield f"The software mailed no invitation{links}."
    reminding = [step for step in account.steps if is_reminder(step)]
    if any("mails" not in step.details for step in reminding):
        if any("invitation" in step.details["kind"] for step in account.did(Action.MAIL_SENT)):
            yield "The software reminded those who had not finished."
    elif reminders := sum(step.details["mails"] for step in reminding):
        yield f"{count(reminders, 'reminder was', 'reminders were')} mailed to those who had not finished."
    if account.did(Action.PAPER_ENTERED, Action.CARD_KEYED):
        yield "Some answers were keyed in from paper by organisers, who so knew whose they were."


def _turnover(online: Mapping[int, Turnover]) -> Iterator[str]:
    if joined := sum(each.joined for each in online.values()):
        yield f"{count(joined, 'person', 'people')} joined after round {min(online)} had opened."
    if gone := [f"{each.gone} in round {number}" for number, each in online.items() if each.gone]:
        yield f"Not counted as invited are those who were no longer on the panel: {listed(gone)}."


def _changes_made(account: StudyHistory) -> Iterator[str]:
    changes = [
        count(
            len({step.details.get("item") or step.details.get("round", step.number) for step in steps}),
            *words,
        )
        for action, words in _CHANGES.items()
        if (steps := account.departures(action))
    ]
    for step in account.departures(Action.ROUND_AMENDED):
        changes.append(f"round {step.details['round']} had changes to its {listed(step.details['topics'])}")
    if account.did(Action.STUDY_REOPENED):
        changes.append("the study went on after it had ended")
    if pauses := len(account.did(Action.STUDY_PAUSED)):
        changes.append(f"the study was paused{f' {pauses} times' * (pauses > 1)}")
    if account.did(Action.IDEAS_CHANGED):  # A nominal group's items were never fixed beforehand.
        yield "The items were ideas that the meeting itself put forward and clarified."
    else:
        yield f"After the protocol was fixed, {listed(changes) if changes else 'no item was changed'}."
    if more_time := account.did(Action.PERSON_EXTENDED):
        yield f"A later deadline for one person was granted on {count(len(more_time), 'occasion')}."
    if account.erased:
        yield (
            f"{count(account.erased, 'person was', 'people were')} erased from the study’s data. "
            "Their numbers still count in any round that had closed by then."
        )
    if outcomes := {
        step.details["item"]: step.details["agreed"] for step in account.did(Action.JUDGMENT_AGREED)
    }:
        found = [
            f"{words} {count(n, 'quantity', 'quantities')}"
            for words, agreed in (
                ("agreed a median and a 90% range for", True),
                ("found no consensus on", False),
            )
            if (n := [*outcomes.values()].count(agreed))
        ]
        yield f"After seeing the private judgments, a meeting {listed(found)}."
    if not account.ending:
        yield "The study has not ended."


def _asking(account: StudyHistory) -> Iterator[str]:
    protocol = account.protocol
    if (
        account.online
        and protocol.lesson != "off"
        and any(item.family == "quantity" for item in protocol.questions.values())
    ):
        finished = count(account.trained, "person", "people") if account.trained else "no one"
        yield f"A lesson on uncertainty, with practice, was {protocol.lesson}, and {finished} finished it."
    yield from audiences.questions(account)
    if dossiers := [item.dossier for item in protocol.items if item.dossier]:
        yield f"Evidence came with {len(dossiers)} of {count(len(protocol.items), 'item')}."
        for use, words in (("use", "take it into account"), ("background", "leave it out of their judgment")):
            if told := sum(dossier.use == use for dossier in dossiers):
                yield f"For {count(told, 'item')}, members were told to {words}."
    if account.online and protocol.orders:
        yield "Online, members were asked about answers that broke an expected order, and could keep them."
    if not account.did(Action.IDEAS_CHANGED):
        yield f"Members could give their reasons{', and suggest new items' * protocol.suggestions}."
    if protocol.translations:
        names = [language(code).name for code in (protocol.language, *protocol.translations)]
        yield f"The study was offered in {listed(names)}."
    yield f"No member was shown who gave which answer. {_PRIVACY[protocol.privacy]}"
    yield _NAMING[protocol.naming]


def _fed_back(account: StudyHistory, results: Sequence[ItemResult], online: set[int]) -> list[ItemResult]:
    """Return the results that members could see while they answered an online round."""
    found = [r for r in results if r.round in online and account.protocol.real_time]
    for number in online:
        latest = {result.question_id: result for result in results if result.round < number}
        found += [latest[item] for item in account.asked(number) if item in latest]
    return found


def _feedback_by_group(account: StudyHistory, report: Report, online: set[int]) -> Iterator[str]:
    """Say which groups' figures were shown. Where groups were small, that is less than was planned."""
    plan = account.protocol.feedback.groups
    full = [r for r in _fed_back(account, report.full_analysis.items, online) if r.kind != "text"]
    # An item that was put to one group has no figures by group beside the panel's.
    full = [r for r in full if len(r.groups) > 1 or not r.not_asked]
    groups = {group.group for result in full for group in result.groups}
    if plan == "none" or len(groups) < 2:
        return
    shown = [
        [group.group for group in result.groups]
        for result in _fed_back(account, seen_by("panel", report.full_analysis).items, online)
        if result.kind != "text" and len(result.groups) > (plan == "all")
    ]
    names, why = sorted({name for each in shown for name in each}), "to protect the members of small groups"
    if not names:
        yield f"The protocol planned to show them {_GROUPS[plan]} too, but these were withheld {why}."
    elif sum(map(len, shown)) >= sum(len(result.groups) for result in full):
        yield f"They also saw {_GROUPS[plan]}."
    else:
        where = "elsewhere" if groups == {*names} else "for other groups, and wherever too few had answered,"
        yield f"For {listed(names)} they also saw {_GROUPS[plan]}; {where} these were withheld {why}."


def _feedback_figures(account: StudyHistory, report: Report) -> Iterator[str]:
    plan, families = account.protocol.feedback, report.families.keys()
    shown = {
        "the distribution": plan.distribution,
        "the median": plan.median,
        "the quartiles": plan.quartiles,
        "the mean": plan.mean,
        "the standard deviation": plan.mean,
        "the item’s rank": plan.rank and any(round.priorities for round in report.analysis.rounds[:-1]),
        "the outcome": plan.outcome and any(result.conclusion for result in report.analysis.items),
    }
    if families & {"rating", "estimate", "event"}:
        figures = (
            listed([words for words, is_shown in shown.items() if is_shown]) or "only the number of answers"
        )
        yield f"For a rating or a single estimate, the figures were {figures}."
    if plan.mean and "ranking" in families:
        yield "For a ranking, they included the mean ranks, the shares in the top half and Kendall’s W."


def _selections(account: StudyHistory, online: set[int]) -> Iterator[str]:
    """Say what the rounds selected from earlier results."""
    for number in sorted(online):
        plan, items = account.plan_of(number), account.protocol.items_by_id
        if plan.select:
            yield f"Round {number} was proposed with {plan.select.in_words(items.get(plan.select.source))}."
        for each in plan.lists:
            whom = f" for {listed(each.groups)}, going by their own answers," * bool(each.groups)
            chosen = each.select.in_words(items.get(each.select.source))
            yield f"In round {number}, the list{whom} was proposed with {chosen}."


def _feedback(account: StudyHistory, report: Report, online: set[int], met: set[int]) -> Iterator[str]:
    protocol, earlier = account.protocol, _fed_back(account, report.full_analysis.items, online)
    feedback = f"the panel’s figures{' and unnamed reasons' * protocol.feedback.reasons}"
    if protocol.real_time:
        yield f"Within a round, members could see {feedback}, renewed in batches of {protocol.batch}."
    if protocol.imported and online:
        asked = account.asked(min(online))
        yield f"Round {min(online)} asked {count(len(asked), 'item')}, chosen by the coordinator."
        yield f"From then on, experts saw their own last answer, if any, beside {feedback}."
    elif earlier and online - {1}:
        yield f"In later rounds, members could revise. Beside their last answer, if any, they saw {feedback}."
    if (earlier and online - {1}) or protocol.real_time:
        yield from _feedback_figures(account, report)
    yield from _feedback_by_group(account, report, online)
    if selections := list(_selections(account, online)):
        yield from selections
    elif online - {1} and not protocol.imported:
        if protocol.carry != "undecided":
            yield _CARRIED[protocol.carry]
        elif not protocol.real_time and any(result.is_decided for result in earlier):
            yield "Undecided items were asked again, as were some that had been decided."
        else:
            yield "Only undecided items were asked again."
    if met - {1} and not account.did(Action.IDEAS_CHANGED):
        yield "A ballot in a meeting showed the panel’s last figures on its items."
    if protocol.discussion:
        posts = sum(step.details["count"] for step in account.did(Action.POSTS_APPROVED))
        unused = "" if posts else ", but nothing was published in it"
        yield f"The protocol allowed a moderated online discussion{unused}."


def analysis(account: StudyHistory, report: Report, *, with_content_validity: bool) -> list[str]:
    """Describe the analysis. Content validity is always computed, but few papers print it."""
    rated = [entry for entry in report.entries if isinstance(entry.question, Rating)]
    said = list(
        map(" ".join, [*rule_statements(report, rated, "Ratings ran"), *item_rule_statements(report)])
    )
    methods = (
        macros(f"results/{family}.html").method(entries, report).striptags()
        for family, entries in report.families.items()
        if family not in ("rating", "quantity")  # These two are described here, in more detail.
    )
    said += filter(None, methods)
    said += (
        f"{name}. {text}"
        for name, text in score_tables.methods(report).items()
        if with_content_validity or name != "Content validity"
    )
    if "quantity" in report.families:
        pooling = account.protocol.pooling
        said.append(
            "For each uncertain quantity, the result is the group’s agreed judgment where one was "
            f"recorded, and otherwise {'the protocol’s' if pooling.planned else 'the equal-weight linear'} "
            f"pool of the experts’ curves, which {_CURVES[pooling.curves]}. The typical answer is the median "
            "of each quantile. Pool mass is the probability that the equal-weight linear pool gives to the "
            "agreed or typical 90% range, and first pool mass is the same under those people’s first answers."
        )
        if any(isinstance(entry.question, Conditional) for entry in report.entries):
            said.append(
                "Where an item supposed each expert’s own best guess of another, the answers were pooled as "
                "given, although those guesses differ."
            )
        if pooling.planned:
            weights = "unequal" if pooling.weighted else "equal"
            is_withheld = any(
                isinstance(r := entry.result, QuantityResult) and r.headline and r.headline.is_approximate
                for entry in report.entries
            )
            said.append(
                f"As its result, the protocol names the pool “{POOL_NAMES[pooling.planned]}” with {weights} "
                f"weights."
            )
            if is_withheld:
                said.append(
                    "Where those weights could identify an expert’s answer, the result is given here with "
                    "equal weights, and only the elicitation dossier reports the weighted one."
                )
    return said
