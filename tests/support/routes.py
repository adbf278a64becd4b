"""The app's own table of routes, each with the kind of access that it needs."""

import re
from dataclasses import dataclass

# The first that fits. A route that fits none, or has an argument with no example, fails the tests.
KEYS = {
    "nothing": r"/(healthz|sign-(in.*|out)|forgot|lost|m|(assets|files)/.*|api/v1/openapi\.json)",
    "link": r"/(e|s|join|confirm|invitation|reset|setup|m/\w+)/<token>.*",
    "token": r"/api/v1/(plans|studies(/<slug>.*)?)",
    "team": r"/studies/<slug>/.*",
    "author": r"/(drafts/<draft>|imports/<upload>)/.*",
    "account": r"/(|account.*|admin.*|drafts/(new|upload)|(meetings|imports)/new)",
}
_CHOICE = re.compile(r"<any\(([^)]*)\):\w+>")


@dataclass(frozen=True)
class Route:
    method: str
    pattern: str
    """The path with its arguments, such as /studies/<slug>/panel/<id>."""

    @property
    def key(self):
        found = next((key for key, fits in KEYS.items() if re.fullmatch(fits, self.pattern)), None)
        assert found, f"Say in {__name__} who may reach {self.pattern}."
        return found

    def path(self, examples):
        """Fill in the pattern.

        An example is looked up with the word before it, as `panel/<id>`, and then alone.
        """

        def example(found):
            before, name = found.groups()
            value = examples.get(f"{before}{name}", examples.get(name))
            assert value is not None, (
                f"Give tests.support.sample_data an example of {found[0]} in {self.pattern}."
            )
            return f"{before}{value}"

        return re.sub(r"([\w-]*[/.])(<\w+>)", example, self.pattern)


def _spelt_out(pattern):
    if not (choice := _CHOICE.search(pattern)):
        return [re.sub(r"<[^<>]*:", "<", pattern)]
    words = (word.strip() for word in choice[1].split(","))
    return [each for word in words for each in _spelt_out(pattern.replace(choice[0], word, 1))]


def routes(app, *keys, method=None):
    every = (
        Route(each, pattern)
        for rule in app.url_map.iter_rules()
        for pattern in _spelt_out(rule.rule)
        for each in sorted(rule.methods - {"HEAD", "OPTIONS"})
    )
    found = [route for route in every if route.key in (keys or KEYS) and method in (None, route.method)]
    assert found
    return found
