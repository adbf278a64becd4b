"""What experts are told about who can learn what. The invitation and the consent page both print it."""

from delphi.i18n import _
from delphi.protocol.conduct import Conduct


def _team_sentences(protocol: Conduct) -> list[str]:
    if protocol.naming == "attributed":
        return [
            _(
                "This study is not anonymous. The study team sees whether you have answered and which "
                "answers are yours. The study’s record, which goes to regulators and reviewers, can show "
                "them under your name."
            )
        ]
    if protocol.privacy == "anonymous":
        return [
            _(
                "This study is anonymous. The study team sees how many people have answered, but not who. "
                "It sees your answers under a random code, not a name."
            ),
            _(
                "What you write, or a very small group, could still give you away. You are told if the team "
                "takes a step that singles you out, such as keying in a paper form or changing your address."
            ),
        ]
    confidential = _(
        "This study is confidential, but not anonymous. The study team sees whether you have answered. "
        "It sees your answers under a random code, not a name, but could work out which are yours."
    )
    listed = _(
        "You will be named as a member of the panel in the study’s record, which goes to regulators and "
        "reviewers. It does not say which answers are yours."
    )
    return [confidential, listed] if protocol.naming == "listed" else [confidential]


def privacy_notice(protocol: Conduct, *, has_imported_rounds: bool) -> list[str]:
    """Word the promise in the reader's language, one point to an entry."""
    imported = _(
        "Earlier rounds were run elsewhere. If you took part, the study team has the original file, and "
        "could use it to recognise your answers here too. Erasing yourself here does not change that file."
    )
    breakdowns = _(
        "The study team also compares the results by what members say about themselves, for sets of five "
        "or more people who say the same."
    )
    return [
        *_team_sentences(protocol),
        *([breakdowns] if protocol.breakdowns else []),
        *([imported] if has_imported_rounds else []),
        _("The other members of the panel are never shown who gave which answer."),
        _("Whoever runs the server, or can read the mailbox that sends the study’s mail, could learn more."),
    ]
