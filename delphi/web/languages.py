"""The language of a reader who comes by a shared link, and so has no seat that could remember it."""

from collections.abc import Sequence

from flask import Response, after_this_request, request

from delphi.i18n import language, spoken
from delphi.web.security import set_cookie

_COOKIE = "reading-language"


def language_names(codes: Sequence[str]) -> dict[str, str]:
    return {code: language(code).name for code in codes}


def choose_reading_language(offered: Sequence[str], own: str = "") -> dict[str, str]:
    """Switch to the reader's language, and return each offered language's name by its code.

    It is the one in the address, else the one last chosen there, else their `own`, else the browser's.
    """
    if (asked := request.args.get("language", "")) in offered:

        @after_this_request
        def remember(response: Response) -> Response:
            set_cookie(response, _COOKIE, asked, days=365, path=f"{request.script_root}/")
            return response

    wishes = (asked, request.cookies.get(_COOKIE), own, request.accept_languages.best_match(offered))
    spoken.set(next((code for code in wishes if code and code in offered), offered[0]))
    return language_names(offered)
