"""States the rules that gave a summary's outcomes, for a lay reader."""

from delphi.formatting import listed
from delphi.i18n import _
from delphi.protocol.rules.rule import Rule
from delphi.protocol.rules.rulebook import scale_of
from delphi.questions.choice import Choice
from delphi.reports.panel.outline import Outline
from delphi.reports.panel.rule_words import Topic, in_words
from delphi.reports.panel.wording import Wording


def rule_in_words(rule: Rule, topic: Topic, wording: Wording) -> str:
    question = topic.question
    decisions, sentences = rule.on(scale_of(question)), list[str]()
    is_option = isinstance(question, Choice) and not (rule.outcomes and question.kind == "yes-no")
    for outcome, condition in decisions.cases:
        if is_option and outcome.is_usual and outcome.sign > 0:
            words = _("An answer is agreed if %(condition)s.")
        elif is_option and outcome.is_usual and outcome.sign < 0:
            words = _("It is ruled out if %(condition)s.")
        elif sentences:
            words = _("Of the others, an item is “%(outcome)s” if %(condition)s.")
        else:
            words = _("An item is “%(outcome)s” if %(condition)s.")
        sentences.append(
            words % {"outcome": wording.outcome(outcome), "condition": in_words(condition, topic)}
        )
    if not (is_option and decisions.otherwise.is_usual):
        sentences.append(_("The rest are “%(outcome)s”.", outcome=wording.outcome(decisions.otherwise)))
    return " ".join(sentences)


def rule_statements(outline: Outline, wording: Wording, criteria: Topic) -> list[tuple[str, str]]:
    """State each rule, under the criteria and the round that tell it from the others."""
    judged = outline.judged_alike
    rules_by_subject: dict[object, set[Rule]] = {}
    for entry in judged:
        rules_by_subject.setdefault((entry.question.criterion, entry.question.kind), set()).add(entry.rule)
    found = dict[str, dict[str, None]]()
    for entry in sorted(judged, key=lambda entry: -entry.result.round):
        question = entry.question
        name = [criteria.criteria[question.criterion][0]] if question.criterion else []
        if len(rules_by_subject[question.criterion, question.kind]) > 1:
            name.append(_("Round %(n)s", n=entry.result.round))
        text = rule_in_words(entry.rule, Topic(wording.question(question)), wording)
        found.setdefault(text, {})[", ".join(name)] = None
    is_named = len(found) > 1 or bool(outline.item_rules)
    return [
        *(
            (_("All criteria together"), rule_in_words(rule, criteria, wording))
            for rule in outline.item_rules
        ),
        *((listed([*filter(None, names)]) * is_named, text) for text, names in found.items()),
    ]
