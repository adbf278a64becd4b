"""The one template environment, for reports, pages and mails."""

import importlib
import pkgutil
import re
from functools import cache
from types import SimpleNamespace
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_eval_context, select_autoescape
from jinja2.nodes import EvalContext
from markupsafe import Markup

from delphi import formatting
from delphi.analysis.flags.overconfident import rounded_mass
from delphi.i18n import _, current, ngettext
from delphi.markdown import inline_markdown, markdown, plain_text, source_of
from delphi.protocol.actions import Action
from delphi.protocol.conduct import FeedbackPlan
from delphi.protocol.rules.outcomes import USUAL_LABELS
from delphi.questions.base import UNABLE, shown_reason
from delphi.questions.scales import format_points
from delphi.reports import charts, feedback_text, headline_text, opening, outcomes, score_tables
from delphi.reports.checks import checks_in_words
from delphi.reports.item_layout import ItemLayout
from delphi.reports.report import by_latest_support, short_title
from delphi.reports.summary_pages import SummaryPages
from delphi.reports.tracked_changes import tracked
from delphi.reports.wording import is_significant, kept_in_words, replication_in_brief, replication_in_words
from delphi.resources import TEMPLATES
from delphi.version import __version__

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_BUNDLE_ORDER = {"base": -1, "print": 1}


@pass_eval_context
def _translate(context: EvalContext, message: str, /, **values: object) -> str:
    """Translate a template's message. Jinja's own `_` would fail on a translation with a lone %."""
    text = _(message) if values else _(message).replace("%%", "%")
    text = Markup(text) if context.autoescape else text
    return text % values if values else text


@cache
def environment() -> Environment:
    env = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        extensions=["jinja2.ext.i18n"],
    )
    env.install_gettext_callables(_, ngettext, newstyle=True)  # type: ignore[attr-defined]
    env.policies["ext.i18n.trimmed"] = True
    env.globals.update(_=_translate, spoken_language=current, UNABLE=UNABLE, Action=Action)
    env.filters.update(
        number=formatting.number,
        fixed=formatting.fixed,
        percent=formatting.percent,
        pool_mass=lambda mass: formatting.percent(rounded_mass(mass)),
        headline_source=headline_text.source,
        counted=formatting.count,
        moment=formatting.format_time,
        listed=formatting.listed,
        points=format_points,
        reason=shown_reason,
        kept_in_words=kept_in_words,
        replication_in_words=replication_in_words,
        replication_in_brief=replication_in_brief,
        checks_in_words=checks_in_words,
        by_latest_support=by_latest_support,
        short_title=short_title,
        one_line=lambda text: " ".join(text.split()),
    )
    env.filters.update(
        markdown=markdown, inline_markdown=inline_markdown, plain_text=plain_text, as_typed=source_of
    )
    modules = {
        module.name: importlib.import_module(f"{charts.__name__}.{module.name}")
        for module in pkgutil.iter_modules(charts.__path__)
    }
    env.globals.update(charts=SimpleNamespace(**modules), version=__version__, macros=macros)
    env.globals.update(opening=opening, outcomes=outcomes, USUAL_LABELS=USUAL_LABELS, ItemLayout=ItemLayout)
    env.globals.update(score_tables=score_tables, SummaryPages=SummaryPages)
    env.globals.update(feedback_text=feedback_text, USUAL_FEEDBACK=FeedbackPlan())
    env.globals.update(headline_text=headline_text, tracked=tracked)
    env.tests.update(significant=is_significant)
    return env


def compile_pages() -> None:
    """Compile the panel's pages at start-up, since compiling takes several times as long as rendering."""
    env = environment()
    for name in env.list_templates(["html"]):
        if name.split("/")[0] in ("layout.html", "expert", "questions", "panel", "report", "results"):
            env.get_template(name)


def macros(name: str) -> Any:
    """Return the macros of a template that is chosen by a question's kind or family."""
    return environment().get_template(name).module


def render(template: str, /, **context: Any) -> str:
    return environment().get_template(template).render(context)


@cache
def bundle(folder: str, *only: str) -> str:
    """Join a folder's style sheets or scripts, so that a page needs one request for them."""
    paths = sorted(
        (TEMPLATES / folder).iterdir(), key=lambda path: (_BUNDLE_ORDER.get(path.stem, 0), path.name)
    )
    return "\n".join(path.read_text(encoding="utf-8") for path in paths if not only or path.stem in only)


def xml_safe(text: str) -> str:
    """Blank out control characters, which no XML file may hold and which garble a PDF's text."""
    return _NOT_XML.sub(" ", text)
