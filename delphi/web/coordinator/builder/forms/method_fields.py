"""The fields with which a study's method is set. Their labels also sum it up before the launch."""

from delphi.protocol.rules.presets import rule_presets
from delphi.protocol.rules.rule import Rule
from delphi.web.coordinator.builder.forms.fields import Setting

RULE = Setting(
    "rule.name",
    "An item is in when",
    "radios",
    options={name: preset.get("label") or Rule(name=name).title for name, preset in rule_presets().items()},
)
RULE_DETAILS = (
    Setting(
        "rule.threshold",
        "Percentage that must be in favour",
        "number",
        "For rules that need a set share, and for choices. Leave it empty for the rule’s own.",
    ),
    Setting(
        "rule.groups",
        "Who must agree",
        "select",
        options={"panel": "The panel as a whole", "each": "Each group", "any": "Any one group"},
    ),
    Setting("rule.can_exclude", "Put an item out when the reverse holds", "tick"),
    Setting("rule.count_unable", "Count “Unable to score” in the total", "tick"),
)
POOL = Setting(
    "pooling.pool",
    "How estimates are combined",
    "select",
    options={
        "": "Average the curves, and show the other ways beside it",
        "linear": "Average the curves (linear pool)",
        "quantile-average": "Average the ranges and best guesses",
        "log": "Multiply the curves (logarithmic pool)",
    },
)
WEIGHTS = (
    Setting(
        "pooling.group_weights",
        "Weights by group",
        "weights",
        "Empty for equal weights. One group a line, such as “Surgeons: 2”. Anyone else has a weight of 1.",
    ),
    Setting(
        "pooling.cooke",
        "Weights earned on items whose true value you know",
        "select",
        options={"": "None", "global": "Cooke’s, one weight an expert", "item": "Cooke’s, item by item"},
    ),
    Setting("pooling.rationale", "Why this pool and these weights", "text", "It goes into the record."),
)
PRIVACY = Setting(
    "privacy",
    "What may your team know about who has answered?",
    "radios",
    options={
        "anonymous": "Anonymous: you see how many have answered, but not who. The server sends the "
        "reminders, or you remind everyone",
        "confidential": "Confidential: owners and editors see who has answered, and could work out whose "
        "answers are whose. Experts are told so",
    },
)
NAMING = Setting(
    "naming",
    "In the dossier for regulators and reviewers, experts are",
    "radios",
    options={
        "anonymous": "Not named",
        "listed": "Listed as having taken part, apart from their answers (confidential studies only)",
        "attributed": "Named beside their answers, which your team sees too (confidential studies only)",
    },
)
QUANTITIES = (
    POOL,
    Setting(
        "pooling.curves",
        "Each expert’s curve",
        "select",
        options={"exact": "Passes through their own numbers", "fitted": "Is the best standard distribution"},
    ),
    *WEIGHTS,
    Setting(
        "lesson",
        "The five-minute lesson on judging uncertainty",
        "select",
        options={"offered": "Offer it", "required": "Require it", "off": "Leave it out"},
    ),
)
METHOD = {
    "Feedback": (
        Setting(
            "feedback.groups",
            "Beside the whole panel’s answers, an expert sees",
            "select",
            "In trials, groups came closer when everyone saw each group’s.",
            {"all": "Each group’s", "own": "Only their own group’s", "none": "No group’s"},
        ),
        Setting("feedback.distribution", "Show how many gave each rating or estimate", "tick"),
        Setting("feedback.median", "Show the median", "tick"),
        Setting("feedback.quartiles", "Show the quartiles", "tick"),
        Setting(
            "feedback.mean", "Show the mean and standard deviation, or a ranking’s mean ranks and W", "tick"
        ),
        Setting("feedback.rank", "Show each item’s rank on the first score", "tick"),
        Setting("feedback.outcome", "Show each item’s outcome in the last round", "tick"),
        Setting("feedback.reasons", "Show the reasons that people gave, without names", "tick"),
        Setting("discussion", "Let experts discuss each item between rounds, without names", "tick"),
        Setting("review_gate", "Let me check each summary before the panel sees it", "tick"),
        Setting("real_time", "Real time: show feedback during a round, after one’s own first answer", "tick"),
        Setting(
            "batch",
            "In real time, refresh it after this many new answers",
            "number",
            "At least 5, so that no single answer shows.",
        ),
    ),
    "The questionnaire": (
        Setting("shuffle_domains", "Give each expert the domains in their own random order", "tick"),
        Setting("suggestions", "Ask experts whether an item is missing", "tick"),
        Setting("count_unfinished", "Count saved answers even if the expert never pressed Finish", "tick"),
        Setting("page_size", "Items on a page", "number"),
    ),
    "From round to round": (
        Setting(
            "carry",
            "A later round asks",
            "select",
            options={
                "all": "Every item again",
                "undecided": "Only the undecided items",
                "not-out": "All but the items that are out",
                "in": "Only the items that are in",
            },
        ),
        Setting(
            "stop",
            "The study ends",
            "select",
            options={
                "last-round": "After its last round",
                "all-decided": "Sooner, if every item is decided",
                "stable": "Sooner, if the answers stop changing",
                "settled": "Sooner, if few verdicts change",
                "concordant": "Sooner, if Kendall’s W on the rankings is high enough",
            },
        ),
        Setting("settled_at", "The highest percentage of changed verdicts that counts as few", "number"),
        Setting("concordant_at", "The W that is high enough", "number", "From 0 to 1."),
        Setting(
            "concordant_in",
            "Whose W counts",
            "select",
            "A list that has reached it is not asked again.",
            {"panel": "That of all who ranked the list", "each-group": "That of each group"},
        ),
        Setting("close_when_complete", "Close a round early when everyone has finished", "tick"),
        Setting(
            "extend_under",
            "Extend a round once if under this percentage have answered",
            "number",
            "Empty for never.",
        ),
        Setting("extend_days", "Days by which it is extended", "number"),
    ),
}
CONDUCT = (*QUANTITIES, PRIVACY, NAMING, *(each for part in METHOD.values() for each in part))
"""Every setting but the rule's."""
