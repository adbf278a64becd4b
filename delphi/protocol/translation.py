"""A study's own texts in other languages. They change what is shown, and never what is stored or analysed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeVar, cast

from pydantic import Field, StringConstraints

from delphi.errors import Refused
from delphi.formatting import count
from delphi.i18n import language as spoken_as
from delphi.i18n import validate_language
from delphi.markdown import formatted, pictures_in, source_of
from delphi.protocol.conduct import AboutYou
from delphi.protocol.criteria import Criterion
from delphi.protocol.mails import MailName, MailText
from delphi.protocol.rules.outcomes import Outcome
from delphi.protocol.welcome.consent import ConsentStatement
from delphi.protocol.welcome.screening import ScreeningQuestion
from delphi.questions.base import BaseItem, Spec
from delphi.questions.choice import Choice, YesNo
from delphi.questions.off_scale import WithOffScale
from delphi.questions.quantity import Quantity
from delphi.questions.rating import Rating

if TYPE_CHECKING:
    from delphi.protocol.study import Protocol

S = TypeVar("S", bound=Spec)
Item = TypeVar("Item", bound=BaseItem)
_Asked = BaseItem | Criterion | AboutYou | ConsentStatement | ScreeningQuestion
Words = Annotated[str, StringConstraints(strip_whitespace=True, max_length=20_000)]
Path = tuple[str | int, ...]
"""Where a text stands in a translation, such as ("items", "pain", "labels", 0)."""


class AboutTranslation(Spec):
    text: Words = ""
    options: tuple[Words, ...] = ()


class ItemTranslation(Spec):
    """An item's texts in another language. Lists follow the item's own order."""

    version: int = Field(default=1, ge=1)
    """The version of the item that was translated."""
    text: Words = ""
    help: Words = ""
    target: Words = ""
    unit: Words = Field(default="", max_length=60)
    off_scale: Words = Field(default="", max_length=100)
    anchors: tuple[Words, ...] = ()
    labels: tuple[Words, ...] = ()
    options: tuple[Words, ...] = ()


class ListTranslation(Spec):
    """The texts of a list that a round makes. Its options keep the translations that they had before."""

    text: Words = ""
    help: Words = ""


class CriterionTranslation(ItemTranslation):
    label: Words = Field(default="", max_length=100)


class Translation(Spec):
    """A study's texts in one other language. Whatever is left empty stays in the study's own language."""

    title: Words = Field(default="", max_length=200)
    introduction: Words = ""
    contact: Words = Field(default="", max_length=300)
    institution: Words = Field(default="", max_length=200)
    statements: dict[str, AboutTranslation] = {}
    screening: dict[str, AboutTranslation] = {}
    mails: dict[MailName, MailText] = {}
    about: dict[str, AboutTranslation] = {}
    domains: dict[str, Words] = {}
    """Translated domain names. There is one for each domain, so its items stay together in any language."""
    outcomes: dict[str, Words] = {}
    """The translated labels of the rules' outcomes."""
    rounds: dict[str, Words] = {}
    """The rounds' opening words, by their numbers. A meeting's votes are not counted."""
    lists: dict[str, ListTranslation] = {}
    criteria: dict[str, CriterionTranslation] = {}
    items: dict[str, ItemTranslation] = {}
    to_check: tuple[Path, ...] = Field(default=(), exclude_if=lambda paths: not paths)
    """The translated texts whose originals were reworded in a draft, and that no one has checked since."""


class Translatable(NamedTuple):
    path: Path
    place: str
    """The text's place in words for the coordinator, such as “Item pain: label 1”."""
    text: str


_Texts = dict[str, str | tuple[str, ...]]
_WITH_MARKDOWN = ("text", "help", "target")
_NOUNS = {
    "items": "item",
    "criteria": "criterion",
    "statements": "consent statement",
    "screening": "sign-up question",
}


def _own_texts(asked: _Asked) -> _Texts:
    if isinstance(asked, ConsentStatement):
        return {"text": source_of(asked.text)}
    if isinstance(asked, AboutYou | ScreeningQuestion):
        return {"text": asked.text, "options": asked.options}
    if isinstance(asked, Criterion):
        return {"label": asked.label, **_own_texts(asked.question)}
    texts: _Texts = {name: source_of(getattr(asked, name)) for name in _WITH_MARKDOWN}
    if isinstance(asked, Rating):
        texts |= {"anchors": asked.anchors, "labels": asked.scale.labels}
    elif isinstance(asked, Choice) and not isinstance(asked, YesNo):
        texts["options"] = asked.options
    # A percent sign decides how numbers are read, so it is not translated.
    elif isinstance(asked, Quantity) and asked.unit != "%":
        texts["unit"] = asked.unit
    if isinstance(asked, WithOffScale):
        texts["off_scale"] = asked.off_scale
    return texts


def _sections(protocol: "Protocol") -> dict[str, Mapping[str, _Asked]]:
    return {
        "statements": {each.id: each for each in protocol.consent.statements},
        "screening": {each.id: each for each in protocol.screening.questions},
        "about": {each.id: each for each in protocol.about},
        "criteria": protocol.criteria_by_id,
        "items": protocol.items_by_id,
    }


def _opening_words(protocol: "Protocol") -> dict[str, str]:
    return {
        str(n): source_of(each.introduction) for n, each in enumerate(protocol.rounds, protocol.imported + 1)
    }


def _outcome_labels(protocol: "Protocol") -> list[str]:
    """List the protocol's own words for outcomes. Our usual ones are in the catalogues."""
    books = [
        protocol.study_rulebook,
        *(protocol.rulebook(protocol.imported + k + 1) for k in range(len(protocol.rounds))),
    ]
    rules = dict.fromkeys(rule for book in books for rule in book.rules)
    return list(
        dict.fromkeys(each.label for rule in rules for each in rule.possible_outcomes if not each.is_usual)
    )


def _translated_texts(texts: AboutTranslation | ItemTranslation) -> _Texts:
    return texts.model_dump(exclude_defaults=True, exclude={"version"})


def _is_stale(asked: _Asked, texts: AboutTranslation | ItemTranslation) -> bool:
    """Return whether the item's meaning has changed since the version that was translated."""
    return getattr(texts, "version", 1) < getattr(asked, "comparable_from", 1)


def _mismatch(own: _Texts, name: str, given: str | tuple[str, ...]) -> str | None:
    """Say why a translated text or list does not fit the original, or return None if it does."""
    if not own.get(name):
        return f"it has no {name} to translate"
    if isinstance(given, str):
        return None
    if len(given) != len(own[name]):
        return f"give {len(own[name])} {name}, in the study’s own order, not {len(given)}"
    shown = {(new or old).casefold() for new, old in zip(given, own[name], strict=True)}
    alike = name == "options" and len(shown) < len({old.casefold() for old in own[name]})
    return "two options read the same" if alike else None


def _faults(protocol: "Protocol", translation: Translation) -> Iterator[str]:
    for section, asked in _sections(protocol).items():
        for id, texts in getattr(translation, section).items():
            place = f"{_NOUNS.get(section, 'question')} “{id}”"
            if id not in asked:
                yield f"the study has no {place}"
            elif getattr(texts, "version", 1) > getattr(asked[id], "version", 1):
                yield f"{place} has no version {texts.version}"
            elif not _is_stale(asked[id], texts):
                causes = (
                    _mismatch(_own_texts(asked[id]), *each) for each in _translated_texts(texts).items()
                )
                yield from (f"{place}: {cause}" for cause in causes if cause)
    labels = _outcome_labels(protocol)
    yield from (f"no rule has the outcome “{name}”" for name in translation.outcomes if name not in labels)
    domains = {item.domain for item in protocol.items if item.domain}
    yield from (f"no item has the domain “{name}”" for name in translation.domains if name not in domains)
    if len({translation.domains.get(name) or name for name in domains}) < len(domains):
        yield "two domains read the same"


def check_translations(protocol: "Protocol") -> None:
    """Raise ValueError if a translation does not fit the study. One that an edit made stale is allowed."""
    validate_language(protocol.language)
    for code, translation in protocol.translations.items():
        if validate_language(code) == protocol.language:
            raise ValueError(f"“{code}” is the study’s own language, so it needs no translation")
        for fault in _faults(protocol, translation):
            raise ValueError(f"translation “{code}”: {fault}")


def require_pictures(protocol: "Protocol") -> None:
    """Refuse a study whose texts, in any language, show a picture that it does not have."""
    uploaded = {each.file for each in protocol.appearance.pictures}
    languages = [protocol.originals, *(texts_in(protocol, code) for code in protocol.translations)]
    for path, text in (each for texts in languages for each in texts.items()):
        for name in sorted(pictures_in(text) - uploaded):
            raise Refused(
                f"{_place(path)} shows the picture “{name}”, which the study does not have. Upload it "
                "under Welcome, or in a study file list it in “appearance.pictures”."
            )


def _flatten(path: Path, texts: Any) -> Iterator[tuple[Path, str]]:
    for key, inner in texts.items() if isinstance(texts, dict) else enumerate(texts):
        if inner and isinstance(inner, str):
            yield (*path, key), inner
        elif inner:
            yield from _flatten((*path, key), inner)


def _place(path: Path) -> str:
    match path:
        case ("domains", _):
            return "Domain"
        case ("outcomes", _):
            return "Outcome of the rule"
        case ("rounds", _):
            return "The round’s opening words"
        case ("lists", id, part):
            return f"List {id}: {part}"
        case ("mails", name, part):
            return f"The {name} mail: {part}"
        case (section, id, str(name), *index):
            part = f"{name[:-1]} {int(index[0]) + 1}" if index else name.replace("_", " ")
            return f"{_NOUNS.get(str(section), 'about you,').capitalize()} {id}: {part}"
    return str(path[0]).capitalize()


def translatable(protocol: "Protocol") -> list[Translatable]:
    """List every text of the study that a translation can replace."""
    return [Translatable(path, _place(path), text) for path, text in protocol.originals.items()]


def originals_of(protocol: "Protocol") -> dict[Path, str]:
    """Gather those texts by their paths. `Protocol.originals` keeps them."""
    texts = protocol.model_dump(include={"title", "introduction", "contact", "mails"})
    texts["domains"] = {item.domain: item.domain for item in protocol.items}
    texts["institution"] = protocol.appearance.institution
    texts["outcomes"] = {label: label for label in _outcome_labels(protocol)}
    texts["rounds"] = _opening_words(protocol)
    lists = (each for round in protocol.rounds for each in round.lists if each.id not in protocol.items_by_id)
    texts["lists"] = {each.id: each.model_dump(include={"text", "help"}) for each in lists}
    for section, asked in _sections(protocol).items():
        texts[section] = {id: _own_texts(each) for id, each in asked.items()}
    return dict(_flatten((), texts))


def _usable_texts(
    asked: _Asked, given: Mapping[str, AboutTranslation] | Mapping[str, ItemTranslation]
) -> _Texts:
    if (texts := given.get(asked.id)) is None:
        return {}
    own, outdated = _own_texts(asked), _WITH_MARKDOWN if _is_stale(asked, texts) else ()
    usable = {name: new for name, new in _translated_texts(texts).items() if name not in outdated}
    return {name: new for name, new in usable.items() if not _mismatch(own, name, new)}


def texts_in(protocol: "Protocol", language: str) -> dict[Path, str]:
    """Return the translated texts that experts are shown: those that fit the study and are not stale."""
    translation = protocol.translations.get(language, Translation())
    texts = translation.model_dump(exclude={"about", "criteria", "items", "to_check"})
    texts["domains"] = {item.domain: translation.domains.get(item.domain, "") for item in protocol.items}
    for section, asked in _sections(protocol).items():
        texts[section] = {
            id: _usable_texts(each, getattr(translation, section)) for id, each in asked.items()
        }
    for item in protocol.items:
        for _, text, help in (wording for wording in item.wordings if wording[0] == language):
            texts["items"][item.id] |= {"text": text, "help": help}
    return dict(_flatten((), texts))


def translation_from(
    protocol: "Protocol", texts: Mapping[Path, str], to_check: Iterable[Path] = ()
) -> dict[str, Any]:
    """Build a study file's translation of the items' present versions. It is the inverse of `texts_in`."""
    sections, nested = _sections(protocol), dict[Any, Any]()
    for path, text in texts.items():
        if not text.strip():
            continue
        keys, inner = path[:-1] if isinstance(path[-1], int) else path, nested
        for key in keys[:-1]:
            inner = inner.setdefault(key, {})
        if isinstance(index := path[-1], int):
            own = _own_texts(sections[str(path[0])][str(path[1])])[str(path[2])]
            inner.setdefault(keys[-1], [""] * len(own))[index] = text
        else:
            inner[keys[-1]] = text
    for item in protocol.items:
        if item.version > 1 and item.id in nested.get("items", {}):
            nested["items"][item.id]["version"] = item.version
    if unchecked := [path for path in dict.fromkeys(to_check) if texts.get(path, "").strip()]:
        nested["to_check"] = unchecked
    return nested


def require_checked_translations(protocol: "Protocol") -> None:
    """Refuse a translation of an earlier wording, since experts would answer different questions."""
    for code, translation in protocol.translations.items():
        if translation.to_check:
            raise Refused(
                f"{count(len(translation.to_check), 'text')} changed after being translated into "
                f"{spoken_as(code).name}. Check the translation under Languages and save it, "
                "or in a study file remove “to_check”."
            )


def languages_of(protocol: "Protocol") -> list[str]:
    """List the study's languages, with its own first."""
    return list(dict.fromkeys([protocol.language, *protocol.translations]))


def _copy_with(spec: S, **changes: Any) -> S:
    """Copy a spec with changes. `model_copy` would keep cached properties that hold untranslated texts."""
    fields = {name: getattr(spec, name) for name in type(spec).model_fields}
    return cast(S, spec.model_construct(**fields | changes))


def _display_texts(asked: _Asked, given: Any) -> dict[str, Any]:
    own = _own_texts(asked)
    return {
        name: new if isinstance(new, str) else tuple(a or b for a, b in zip(new, own[name], strict=True))
        for name, new in _usable_texts(asked, given).items()
    }


def _translated_criterion(criterion: Criterion, translation: Translation, code: str) -> Criterion:
    texts = _display_texts(criterion, translation.criteria)
    label = texts.pop("label", criterion.label)
    return _copy_with(
        criterion, label=label, question=_with_texts(criterion.question, texts, translation, code)
    )


def _translated_item(item: Item, translation: Translation, code: str) -> Item:
    return _with_texts(item, _display_texts(item, translation.items), translation, code)


def _with_texts(item: Item, texts: dict[str, Any], translation: Translation, code: str) -> Item:
    for _, text, help in (wording for wording in item.wordings if wording[0] == code):
        texts |= {"text": text or item.text, "help": help or item.help}
    if isinstance(item, Rating):  # the scales that ship are in the catalogues
        for name, words in (("anchors", item.anchors), ("labels", item.scale.labels)):
            if words and name not in texts and words != Rating.model_fields["anchors"].default:
                texts[name] = tuple(word and spoken_as(code).messages.gettext(word) for word in words)
    if isinstance(item, Rating) and "labels" in texts:
        texts["scale"] = _copy_with(item.scale, labels=texts.pop("labels"))
    texts |= {name: formatted(texts[name], inline=name == "text") for name in _WITH_MARKDOWN if name in texts}
    options = texts.pop("options", None)
    item = _copy_with(item, **texts, domain=translation.domains.get(item.domain) or item.domain)
    return item.labelled(options) if options and isinstance(item, Choice) else item


def translated_version(
    protocol: "Protocol", item: Item, language: str, former: Sequence[ItemTranslation] = ()
) -> Item:
    """Translate any version of an item for display.

    A translation of a later version is not used. `former` has those that it replaced, oldest first.
    """
    if (translation := protocol.translations.get(language)) is None:
        return item
    if translation.items.get(item.id, ItemTranslation()).version > item.version:
        fitting = [each for each in former if each.version <= item.version]
        translation = _copy_with(translation, items={item.id: fitting[-1]} if fitting else {})
    return _translated_item(item, translation, language)


def translated_outcome(protocol: "Protocol", outcome: Outcome | None, language: str) -> Outcome | None:
    """Put an outcome's label into an expert's language, by the study's translation or else the catalogue."""
    if outcome is None:
        return None
    own = protocol.translations.get(language, Translation()).outcomes.get(outcome.label)
    return Outcome(own or spoken_as(language).messages.gettext(outcome.label), outcome.verdict)


def about_options(protocol: "Protocol", question: AboutYou, language: str) -> dict[str, str]:
    """Map each stored option of an "about you" question to the words to show for it."""
    texts = _display_texts(question, protocol.translations.get(language, Translation()).about)
    return dict(zip(question.options, texts.get("options", question.options), strict=True))


def screening_options(protocol: "Protocol", question: ScreeningQuestion, language: str) -> dict[str, str]:
    """Map each stored option of a sign-up question to the words to show for it."""
    texts = _display_texts(question, protocol.translations.get(language, Translation()).screening)
    return dict(zip(question.options, texts.get("options", question.options), strict=True))


def _translated_welcome(protocol: "Protocol", translation: Translation) -> dict[str, Any]:
    def worded(each: ConsentStatement | ScreeningQuestion, given: Any) -> Any:
        return _display_texts(each, given).get("text", each.text)

    statements = tuple(
        _copy_with(each, text=formatted(worded(each, translation.statements), inline=True))
        for each in protocol.consent.statements
    )
    questions = tuple(
        _copy_with(each, text=worded(each, translation.screening)) for each in protocol.screening.questions
    )
    return {
        "introduction": formatted(translation.introduction or protocol.introduction),
        "appearance": _copy_with(
            protocol.appearance, institution=translation.institution or protocol.appearance.institution
        ),
        "consent": _copy_with(protocol.consent, statements=statements),
        "screening": _copy_with(protocol.screening, questions=questions),
    }


def translated(protocol: "Protocol", language: str) -> "Protocol":
    """Return a translated copy of the protocol, for display only.

    Options keep their stored words. `Choice.label` and `about_options` give the words to show.
    """
    if (translation := protocol.translations.get(language)) is None:
        return protocol
    mails = dict(protocol.mails)
    for name, mail in translation.mails.items():
        mails[name] = _copy_with(mails.get(name, mail), **mail.model_dump(exclude_defaults=True))
    return _copy_with(
        protocol,
        **translation.model_dump(include={"title", "contact"}, exclude_defaults=True),
        **_translated_welcome(protocol, translation),
        mails=mails,
        rounds=tuple(
            _copy_with(round, introduction=formatted(translation.rounds.get(str(n)) or round.introduction))
            for n, round in enumerate(protocol.rounds, protocol.imported + 1)
        ),
        about=tuple(
            _copy_with(q, text=_display_texts(q, translation.about).get("text", q.text))
            for q in protocol.about
        ),
        criteria=tuple(_translated_criterion(each, translation, language) for each in protocol.criteria),
        items=tuple(_translated_item(item, translation, language) for item in protocol.items),
    )
