"""The thresholds at which a report's words change."""

from delphi.i18n import _


def kept_in_words(share: float) -> str:
    """Word the rough share who kept their answer, for where the exact count is withheld."""
    if share >= 0.75:
        return "At least three in four"
    return "At least half" if share >= 0.5 else "About half or fewer"


def _tenths(chance: float) -> int:
    return max(int(10 * chance + 0.5), 1)


def replication_in_brief(chance: float) -> str:
    """Word a verdict's replication for a column headed “Another panel would agree”.

    Resampling never shows what no one on this panel thought, so the words never promise certainty.
    """
    if (times := _tenths(chance)) == 10:
        return _("over 9 times in 10")
    return _("about once in 10") if times == 1 else _("about %(times)s times in 10", times=times)


def replication_in_words(chance: float, is_decided: bool = True) -> str:
    """Say in a sentence how often another panel of this size would reach the same outcome."""
    often = replication_in_brief(chance)
    if is_decided:
        return _("Another panel like this would agree %(often)s.", often=often)
    # Beside “No consensus”, “would agree” reads as the opposite of what is meant.
    return _("Another panel like this would reach the same outcome %(often)s.", often=often)


def is_significant(p: float) -> bool:
    return p <= 0.05
