"""A panel's plan as sentences and tables, for the builder and the terminal."""

from collections.abc import Mapping
from dataclasses import dataclass

from delphi.analysis.base.disclosure import group_order, shareable_groups
from delphi.analysis.planning.detection import Detection
from delphi.analysis.planning.panel_plan import PanelPlan
from delphi.analysis.planning.verdicts import SPREAD
from delphi.formatting import count, listed, number, percent, rounded
from delphi.protocol.rules.outcomes import USUAL_LABELS
from delphi.questions.scales import format_points
from delphi.reports.plain_text import columns, printable

_MOST_NAMED = 6
_FLAG_NAMES = {
    "two-camps": "Two camps",
    "group-dissent": "A group disagrees",
    "attrition": "Rests on who left",
    "churn": "People swap sides",
    "narrowing": "Estimates drew together",
    "dominant-voice": "One dominant voice",
}


@dataclass(frozen=True)
class PlanTable:
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    marked: int | None = None
    """The position of the row that is this panel's."""
    essential: int = 5
    """How many columns a phone shows."""


def chance(p: float) -> str:
    """Format a simulated chance, which is never claimed to be certain."""
    return (
        "over\N{NO-BREAK SPACE}99%"
        if p >= 0.995
        else "under\N{NO-BREAK SPACE}1%"
        if p < 0.005
        else percent(p)
    )


def in_favour(plan: PanelPlan) -> str:
    design = plan.design
    return (
        "say yes"
        if design.kind == "yes-no"
        else f"rate it {format_points(design.rule.in_favour(design.scale))}"
    )


def summary(plan: PanelPlan) -> list[str]:
    design, last = plan.design, int(rounded(plan.answering[-1]))
    said = [f"Of {design.invited:,} invited, about {last:,} would answer round {design.rounds}."]
    if (own := plan.own_size) and plan.compared_items:
        above, below = plan.compared_items
        said.append(
            f"If {above}% of all such experts would {in_favour(plan)}, an item gets the right verdict "
            f"{chance(own.above)} of the time. If {below}% would, it does {chance(own.below)} of the time."
        )
        if plan.enough is None:
            said.append("None of the sizes below gets both right 9 times in 10.")
        elif plan.enough > design.invited:
            said.append(f"To get both right 9 times in 10, invite about {plan.enough:,}.")
        else:
            said.append("That is enough to get both right 9 times in 10.")
    elif not design.has_verdict:
        said.append("No verdict is planned for this kind of question, so only the flags are shown.")
    return said


def verdict_table(plan: PanelPlan) -> PlanTable:
    rule, has_out = plan.design.rule, any(each.chances["out"] for each in plan.verdicts)
    shown = ["in", "none", *["out"] * has_out]
    shown += ["too-few"] * any(each.chances["too-few"] >= 0.005 for each in plan.verdicts)
    names = {"in": "In", "none": "Undecided", "out": "Out", "too-few": "Too few answers"}
    labels = {v: [o.label for o in rule.possible_outcomes if o.verdict == v] for v in USUAL_LABELS}
    rows = [
        [
            f"{percent(each.against)} against" if each.in_favour < 0.3 else percent(each.in_favour),
            own[0] if len(own := labels[each.right_verdict]) == 1 else names[each.right_verdict],
            chance(each.right),
            *(chance(each.chances[name]) for name in shown),
        ]
        for each in plan.verdicts
    ]
    return PlanTable(
        "How often the verdict is right",
        f"Each row is an item on which that share of all such experts would {in_favour(plan)}. The right "
        "verdict is the one that all of them would give. No panel is reliable close to the threshold.",
        ["In favour", "Right verdict", "Reached", *(names[name] for name in shown)],
        rows,
        essential=3,
    )


def size_table(plan: PanelPlan) -> PlanTable:
    above, below = plan.compared_items or (0, 0)
    answering = plan.design.answering()
    return PlanTable(
        "With a smaller or larger panel",
        "The chance of the right verdict on two items, one on each side of the threshold. Groups keep their "
        "proportions. A slightly larger panel can do worse, since a rule counts whole people.",
        ["Invited", "Answering", f"{above}% in favour", f"{below}% in favour"],
        [
            [
                f"{each.invited:,}",
                f"{rounded(each.invited * answering):,}",
                chance(each.above),
                chance(each.below),
            ]
            for each in plan.sizes
        ],
        next((k for k, each in enumerate(plan.sizes) if each.invited == plan.design.invited), None),
    )


def _detected(found: Detection) -> str:
    if found.obstacle:
        return f"Never: {found.obstacle}"
    tenths = int(rounded(10 * found.chance))
    return "Hardly ever" if tenths == 0 else "Nearly always" if tenths == 10 else f"About {tenths} in 10"


def flag_table(plan: PanelPlan) -> PlanTable:
    return PlanTable(
        "Which problems it could detect",
        "How often each flag would be raised if its problem were there. Where that is seldom, the lack of a "
        "flag will not show that all is well.",
        ["Flag", "Problem", "Detected"],
        [[_FLAG_NAMES[each.code], each.problem, _detected(each)] for each in plan.flags],
    )


def group_table(plan: PanelPlan) -> PlanTable:
    return PlanTable(
        "The groups in the last round",
        "A group needs three answers for a verdict of its own, and five before the panel sees its figures.",
        ["Group", "Answering", "Three or more", "Five or more"],
        [
            [
                each.group,
                f"{number(each.expected, 2)} of {each.invited:,}",
                *(chance(p) if p else "never" for p in (each.three_answer, each.five_answer)),
            ]
            for each in plan.groups
        ],
    )


def tables(plan: PanelPlan) -> list[PlanTable]:
    found = verdict_table(plan), size_table(plan), flag_table(plan), group_table(plan)
    return [table for table in found if table.rows]


def assumptions(plan: PanelPlan) -> str:
    design, said = plan.design, ["These panels are simulated."]
    said.append(
        "For the verdicts, experts answer independently, drop out at random, and all groups think alike."
    )
    if design.kind == "rating":
        sd = number(SPREAD * (design.scale.max - design.scale.min))
        said.append(
            f"Their ratings form one hump with a standard deviation of {sd}, cut off at the scale’s ends."
        )
    said.append(f"Each chance of a verdict comes from {plan.panels:,} panels.")
    return " ".join(said if design.has_verdict else said[:1])


def hidden_groups(sizes: Mapping[str, int]) -> tuple[bool, str]:
    """Return whether the panel could see any group's figures if all answered, and say which it could not."""
    named, total = {name: size for name, size in sizes.items() if name}, sum(sizes.values())
    shown = shareable_groups(named, total, group_order([(named, total)]))
    hidden = [f"“{name}”" for name in sorted(named.keys() - shown)]
    if not hidden:
        return bool(shown), ""
    if len(hidden) > _MOST_NAMED:
        hidden[_MOST_NAMED - 1 :] = [count(len(hidden) - _MOST_NAMED + 1, "other group")]
    which = f"the figures of {listed(hidden, 'or')}" if shown else "any group’s figures"
    return bool(shown), (
        f"Even if everyone answers, the panel will not see {which}. A group is shown only from five answers "
        "up, and only if five or more, or none, are left over. You will see every group."
    )


def as_text(plan: PanelPlan) -> str:
    lines = summary(plan)
    for table in tables(plan):
        lines += ["", table.title, table.note, "", *columns([table.header, *table.rows])]
    return printable("\n".join([*lines, "", assumptions(plan)]))
