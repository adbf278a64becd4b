import pickle
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markupsafe import escape

from delphi.markdown import inline_markdown, literal, markdown, pictures_in, plain_text
from delphi.questions.rating import Rating

PLAIN = [
    "2*3*4",
    "2 * 3 * 4",
    "(a+b)*c*(d+e)",
    "x**2 + y**2",
    "HLA-B*27 or HLA-B*57",
    "CYP2C19 *2/*3 and (*17)",
    "Required (*) or optional (*)",
    "1. ",
    "1. Pain at rest",
    "2020. A bad year",
    "- 5 means much worse",
    "* in adults only",
    "# of falls",
    "<5 mm",
    "> 5 mm",
    "snake_case_name",
    "Fill in ____ and ____",
    "[0, 1](inclusive)",
    r"C:\data \\server \(x\)",
    "don`t and won`t",
    "R&D &amp; more",
    "    indented",
    "<b>bold</b> <script>alert(1)</script>",
    "[here](javascript:alert(1))",
    "![x](data:image/png;base64,AAAA)",
]
MARKS = st.lists(
    st.sampled_from(
        [*"*_[]()<>!#|\\\"'\n-1. a", "**", "https://a.org", "a@b.org", "x.png", "<img ", "javascript:"]
    )
).map("".join)


@pytest.mark.parametrize("text", PLAIN)
def test_plain_wordings_read_as_they_were_typed(text):
    assert inline_markdown(text) == escape(text)
    assert markdown(text).striptags() == text.strip()
    assert plain_text(text, inline=True) == text


def test_a_text_has_emphasis_lists_and_links_that_send_no_referrer():
    text = "# About\n**Two** *rounds*, see [the plan](https://a.org/p) or www.b.org\n\n1. first\n5. last"
    assert markdown(text, "hint") == (
        '<div class="prose hint"><h2>About</h2>\n<p><strong>Two</strong> <em>rounds</em>, see '
        '<a href="https://a.org/p" target="_blank" rel="noreferrer noopener">the plan</a> or www.b.org</p>\n'
        '<ol>\n<li value="1">first</li>\n<li value="5">last</li>\n</ol></div>'
    )
    assert plain_text(text) == (
        "About\n\nTwo rounds, see the plan (https://a.org/p) or www.b.org\n\n1. first\n5. last"
    )
    assert 'href="https://a.org/a_b_c"' in markdown("See https://a.org/a_b_c.")
    assert markdown("これは**重要**です") == "<p>これは<strong>重要</strong>です</p>"


def test_a_picture_on_another_site_is_a_link():
    text = "![Knee](knee%20left.png) ![Hip](https://a.org/hip.png)"
    assert pictures_in(text) == {"knee left.png"}
    assert "src=" not in markdown(text) and ">Hip</a>" in markdown(text)


def test_an_item_reads_as_plain_words_and_is_stored_as_typed():
    item = Rating(id="pain", text="Pain **at rest** ([scale](https://a.org))")
    assert f"{item.text}" == "Pain at rest (scale)"
    for copy in (pickle.loads(pickle.dumps(item)), Rating(id="pain", text=item.text)):
        assert copy.model_dump()["text"] == "Pain **at rest** ([scale](https://a.org))"
        assert "<strong>at rest</strong>" in inline_markdown(copy.text)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(MARKS)
def test_no_text_makes_a_script_or_a_request(text):
    class Checker(HTMLParser):
        def handle_starttag(self, tag, attrs):
            assert tag in [
                "div",
                "p",
                "br",
                "em",
                "strong",
                "a",
                "img",
                "h2",
                "h3",
                "ul",
                "ol",
                "li",
                "table",
                "thead",
                "tbody",
                "tr",
                "th",
                "td",
            ]
            assert dict(attrs).keys() <= {"class", "value", "href", "target", "rel", "data-picture", "alt"}
            assert dict(attrs).get("href", "https://").startswith(("https://", "mailto:"))

    Checker().feed(markdown(text))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(MARKS.map(lambda text: " ".join(text.split())))
def test_escaped_words_come_back_unchanged(words):
    assert plain_text(literal(words), inline=True) == words
    assert inline_markdown(literal(words)).unescape() == words and "<" not in inline_markdown(literal(words))
