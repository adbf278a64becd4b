"""Simulated answers for a study that lists, selects and ranks."""

RISKS = (
    *("Absent users", "Changing scope", "Missing skills", "No backing from the top", "Rival departments"),
    *("Too few staff", "Unclear goals", "Unreal deadlines", "Untried technology", "Weak suppliers"),
)
PANELS = ("North", "East", "West")


def answer(question, person, round, rng):
    """Each panel favours other risks. North agrees on their order at once, East next, and West last."""
    panel = person % 3
    if question.kind == "text":
        return "\n".join(RISKS[person % 5 :: 5])
    if question.kind == "multiple-choice":
        favoured = RISKS[2 * panel : 2 * panel + 5]
        return [each for each in question.options if rng.random() < (0.85 if each in favoured else 0.25)]
    spread = 0.4 if round >= 3 + panel else 20
    order = sorted(question.options, key=lambda each: rng.gauss(RISKS.index(each), spread))
    return {option: place for place, option in enumerate(order, 1)}
