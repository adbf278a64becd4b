"""Markdown in the study team's texts. Experts' own words never pass through here.

Wordings are often pasted or were written as plain text, so only marks that cannot mean anything else are
read: 2*3*4, > 5 mm, # of falls and HTML all stay as they were typed.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import unquote

from markupsafe import Markup, escape

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

_ESCAPABLE = "*_[]#|<:@"
_MAY_LOSE_MARKS = re.compile(r"[*_\[\\<#|]")
_MAY_BE_FORMATTED = re.compile(r"[*_\[\\<#|@\n]|://")
_LINK = re.compile(r"https?://[^/\s]|mailto:", re.IGNORECASE)
_PICTURE = re.compile(r"[^:]+\.(?:png|jpe?g)", re.IGNORECASE)
_LIST_ITEM = re.compile(r"^[ \t]*(?:[-+*]|\d{1,9}[.)])[ \t]+\S", re.MULTILINE)
_BULLETS = {"-": "dashes", "+": "pluses"}
"""These markers may be signs, as in “- 3 = much worse”, so a list shows them."""
PICTURE_TAG = re.compile(r'<img data-picture="([^"]*)"')
"""The start of a picture that has no address yet. Typed text cannot match, since its < is escaped."""


def _may_open(before: str, after: str) -> bool:
    """Say whether emphasis can start between two characters. It cannot inside a word or a formula."""
    starts_word = (
        before.isspace() or before in "\"'*_/:¿¡" or unicodedata.category(before) in ("Ps", "Pi", "Pd")
    )
    writes_no_spaces = unicodedata.east_asian_width(before) in "WF"
    return (starts_word or writes_no_spaces) and after not in ")],;"


def _emphasis(state: "StateInline", silent: bool) -> bool:
    from markdown_it.rules_inline import emphasis

    start = state.pos
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    for mark in state.delimiters[start - state.pos :]:
        mark.open = mark.open and _may_open(before, after)
        mark.close = mark.close and not (after.isdigit() or after in "([")
    return True


def _escape(state: "StateInline", silent: bool) -> bool:
    """Read a backslash only before a mark, so that paths and formulas keep theirs."""
    from markdown_it import rules_inline

    after = state.src[state.pos + 1 : state.pos + 2]
    return bool(after) and after in _ESCAPABLE and rules_inline.escape(state, silent)


def _heading(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
    from markdown_it import rules_block

    words = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]
    means_number = words.startswith("# ") and (words[2:3].islower() or words[2:3].isdigit())
    return not means_number and rules_block.heading(state, line, end, silent)


def _list(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
    """Read a list only in a text with several entries. A lone “* in adults” is a footnote."""
    from markdown_it import rules_block

    if "entries" not in state.env:
        state.env["entries"] = len(_LIST_ITEM.findall(state.src))
    return state.env["entries"] > 1 and rules_block.list_block(state, line, end, silent)


def _link_tag(address: str) -> Markup:
    # An expert's address is their password, and leaving the page would interrupt their answers.
    return Markup('<a href="{}" target="_blank" rel="noreferrer noopener">').format(address)


def _image(_: Any, tokens: Sequence["Token"], index: int, *__: Any) -> str:
    """Render an uploaded picture. One on another site becomes a link, so that no page fetches it."""
    address, words = str(tokens[index].attrs["src"]), "".join(_words(tokens[index].children or ()))
    if _LINK.match(address):
        return str(_link_tag(address) + (words or address) + Markup("</a>"))
    return str(Markup('<img data-picture="{}" alt="{}">').format(name := unquote(address), words or name))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            return bool(_LINK.match(url) or _PICTURE.fullmatch(url))

    parser = Parser("zero", {"breaks": True, "linkify": True})
    parser.enable(["newline", "escape", "emphasis", "link", "image", "autolink", "linkify"])
    parser.enable(["heading", "list", "table"])
    parser.inline.ruler.at("emphasis", _emphasis)
    parser.inline.ruler.at("escape", _escape)
    parser.block.ruler.at("heading", _heading, {"alt": ["paragraph"]})
    parser.block.ruler.at("list", _list, {"alt": ["paragraph"]})
    assert parser.linkify
    parser.linkify.set({"fuzzy_link": False})  # “e.g.it” and “notes.md” would become links
    parser.add_render_rule("image", _image)
    parser.add_render_rule("link_open", lambda _, tokens, k, *__: _link_start(str(tokens[k].attrs["href"])))
    return parser


def _link_start(address: str) -> str:
    return str(_link_tag(address)) if _LINK.match(address) else "<a>"


def _fit_to_page(token: "Token") -> None:
    """Adapt a block to our pages, which have their own first heading and allow no inline style."""
    if token.type.startswith("heading"):
        token.tag = "h2" if token.tag in ("h1", "h2") else "h3"
    elif token.type == "list_item_open" and token.info:
        token.attrs["value"] = token.info  # a scale's “1. … 5. …” keeps its numbers
    elif token.type == "bullet_list_open" and token.markup in _BULLETS:
        token.attrs["class"] = _BULLETS[token.markup]
    token.attrs.pop("style", None)


class Formatted(str):
    """A text that was written with Markdown. As a string it is the plain words, and `source` has the marks.

    So charts, spreadsheets and messages show no marks, and only a template that asks for them formats it.
    """

    source: str

    def __new__(cls, words: str, source: str = "") -> Self:
        text = super().__new__(cls, words)
        text.source = source or words
        return text


def source_of(text: Any) -> Any:
    """Return a text as it was typed, for editing or storing it."""
    return text.source if isinstance(text, Formatted) else text


def formatted(source: str, *, inline: bool = False) -> str:
    """Read a text with Markdown. One without marks stays an ordinary string."""
    words = plain_text(source := source_of(source), inline=inline)
    return source if words == source else Formatted(words, source)


def literal(words: str) -> str:
    """Escape plain words, such as an expert's, so that they can be used where Markdown is read."""
    if inline_markdown(words) == escape(words) and plain_text(words, inline=True) == words:
        return words
    return re.sub(rf"[{re.escape(_ESCAPABLE)}]", r"\\\g<0>", words)


@lru_cache(4_096)
def _rendered(source: str, inline: bool) -> Markup:
    parser = _parser()
    tokens = parser.parseInline(source) if inline else parser.parse(source)
    for token in tokens:
        _fit_to_page(token)
    return Markup(parser.renderer.render(tokens, parser.options, {}).strip())


def inline_markdown(text: str) -> Markup:
    """Render a wording, which can have emphasis, links and pictures, but no paragraphs or lists."""
    source = source_of(text)
    return _rendered(source, True) if _MAY_BE_FORMATTED.search(source) else escape(source)


def markdown(text: str, classes: str = "", label: str = "") -> Markup:
    """Render a text as one element, which has the CSS classes that are given and starts with the label."""
    source = source_of(text)
    if not source.strip():
        return Markup()
    html = _rendered(source, False) if _MAY_BE_FORMATTED.search(source) else Markup("<p>%s</p>") % source
    if label:
        start = Markup("<p><b>%s</b> ") % label
        html = start + html[3:] if html.startswith("<p>") else start + Markup("</p>") + html
    if html.startswith("<p>") and html.find("</p>") == len(html) - len("</p>"):
        return Markup(f'<p class="{escape(classes)}">{html[3:]}') if classes else html
    return Markup(f'<div class="prose {escape(classes)}">{html}</div>')


def _words(tokens: Sequence["Token"], *, addresses: bool = False) -> Iterator[str]:
    address = ""
    for token in tokens:
        match token.type:
            case "softbreak" | "hardbreak":
                yield "\n"
            case "image":
                yield "".join(_words(token.children or ())) or unquote(str(token.attrs["src"]))
            case "link_open":
                address = "" if token.info == "auto" else str(token.attrs["href"]).removeprefix("mailto:")
            case "link_close" if address and addresses:
                yield f" ({address})"
            case _:
                yield token.content


def _lines(tokens: Sequence["Token"]) -> Iterator[str]:
    for token in tokens:
        match token.type:
            case "inline":
                yield from _words(token.children or (), addresses=True)
            case "list_item_open":
                yield f"{token.info}{token.markup} "
            case "th_close" | "td_close":
                yield "\t"
            case "paragraph_close" | "heading_close" | "tr_close":
                yield "\n"
        if token.level == 0 and token.nesting < 0:
            yield "\n"


def plain_text(text: str, *, inline: bool = False) -> str:
    """Return a text without its marks. A link's address follows its words, except in a wording."""
    source: str = source_of(text)
    if not _MAY_LOSE_MARKS.search(source):
        return source
    if inline:
        return "".join(_words(_parser().parseInline(source)[0].children or ()))
    return "".join(_lines(_parser().parse(source))).replace("\t\n", "\n").strip()


def pictures_in(text: str) -> set[str]:
    """Return the names of the uploaded pictures that a text shows."""
    found = PICTURE_TAG.findall(markdown(text)) if "![" in source_of(text) else ()
    return {Markup(name).unescape() for name in found}
