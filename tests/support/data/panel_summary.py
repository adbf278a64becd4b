"""What the panel's pages must not say: the names of methods, and English where it was not chosen."""

import html
import re

from delphi.i18n import language

METHOD_NAMES = re.compile(
    r"\b(COMET|RAND|IPRAS|[SI]-CVI|CVR|Kendall|Wilcoxon|McNemar|Wilson|Schulze|Condorcet|Borda|Cooke|Bayesian"
    r"|Aiken|kappa|(inter)?quartiles?|binomial|standard deviation|(linear|logarithmic) pool|pool mass|p [=<])"
)


def mark_translations(monkeypatch, code):
    """Make a catalogue put every message in ⟦brackets⟧, so that what is left outside is untranslated."""
    messages = language(code).messages
    monkeypatch.setattr(messages, "gettext", lambda text: f"⟦{text}⟧")
    monkeypatch.setattr(messages, "ngettext", lambda one, many, n: f"⟦{one if n == 1 else many}⟧")


def untranslated_words(page):
    """Return the words of a page, and of its labels, that are neither translated nor a study's marker."""
    page = re.sub(r"<style>.*?</style>", "", page, flags=re.DOTALL)
    labels = re.findall(r'(?:aria-label|placeholder|alt|data-(?:lost|over|offline|unsent))="([^"]*)"', page)
    text = html.unescape(" ".join([re.sub(r"<(?:[^>'\"]|'[^']*'|\"[^\"]*\")*>", " ", page), *labels]))
    while (shorter := re.sub("⟦[^⟦⟧]*⟧", " ", text)) != text:
        text = shorter
    text = re.sub(r"Zq\w+|\b[0-9a-f]{64}\b|English|Español|Français", " ", text)
    return set(re.findall(r"[^\W\d_]{2,}", text))
