"""The manual keeps up with the product: its examples run, and what it names exists."""

import inspect
import re
import shlex
import shutil
import tomllib
from importlib.util import find_spec

import click
import pytest
from click.testing import CliRunner

import delphi
from delphi.cli import main
from delphi.files.study import read_study
from delphi.protocol.study import Protocol, RoundPlan
from delphi.protocol.translation import translated
from delphi.questions import KINDS
from delphi.settings import Settings
from tests.support.manual import DOCS, FENCE, ROOT, examples, text

MANUAL = sorted(page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md"))
PAGES = ["../README.md", *MANUAL]
COMMANDS = {name: main.get_command(None, name) for name in main.list_commands(click.Context(main))}
SETTINGS = {f"DELPHI_{name.upper()}" for name in Settings.model_fields}
STUDY_FILE = "commands/study-file.md"
NEEDS_A_SERVER = "api.md"
"""Its examples run in tests/web/api/test_api.py."""


def having(*languages):
    return [page for page in MANUAL if examples(page, *languages) and page != NEEDS_A_SERVER]


def missing(names, page):
    return [name for name in names if not re.search(rf"(?<![\w-]){name}(?![\w-])", text(page))]


def lines(example):
    return [shlex.split(line, comments=True) for line in example.code.splitlines()]


def options(*commands):
    params = [each for command in commands for each in command.params]
    return {"--help"} | {name for each in params for name in (*each.opts, *each.secondary_opts)}


@pytest.fixture
def folder(tmp_path, monkeypatch, installation):
    """The examples’ files, and an installation in `data` that has one study."""
    installation.create(slug="running")
    shutil.copytree(DOCS / "examples", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "config" / "example", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for name in SETTINGS:
        monkeypatch.setenv(name, installation.environment.get(name, ""))
    return tmp_path


def run(*words):
    """One line of a shell example. It may begin with settings, or be an `export` of them."""
    settings = dict(word.split("=", 1) for word in words if word.startswith("DELPHI_"))
    program, *arguments = (word for word in words if not word.startswith("DELPHI_"))
    if program == "export":
        Settings.load(**{name.removeprefix("DELPHI_").lower(): value for name, value in settings.items()})
        return ""
    assert program == "delphi"
    done = CliRunner().invoke(main, arguments, env=settings, catch_exceptions=False)
    assert done.exit_code == 0 and done.output, f"{shlex.join(words)}\n{done.output}"
    return done.stdout


@pytest.mark.parametrize("page", having("sh", "python", "csv"))
def test_the_examples_run_and_print_what_is_shown(page, folder, capsys):
    names = {}
    for example in examples(page, "sh", "python", "csv"):
        if example.language == "sh":
            example.check("".join(run(*words) for words in lines(example)))
        elif example.language == "python":
            exec(example.code, names)
            example.check(capsys.readouterr().out)
        else:
            (folder / "shown.csv").write_text(example.code, "utf-8")
            assert delphi.analyze(delphi.read_judgments("shown.csv")).items


@pytest.mark.parametrize("page", having("toml"))
def test_the_toml_examples_add_up_to_a_study(page, folder):
    start = "" if page == STUDY_FILE else (folder / "study.toml").read_text("utf-8")
    (folder / "study.toml").write_text(start + "".join(each.code for each in examples(page, "toml")), "utf-8")
    run("delphi", "create", "study.toml")
    if page == STUDY_FILE:
        study, _ = read_study(folder / "study.toml")
        assert translated(study, "es").items[0].anchors == ("Sin importancia", "Fundamental")
        (folder / "registers.csv").write_text("A newer search")
        assert "“infection” has version 2" in run("delphi", "dossier", "study.toml")
        run("delphi", "verify")


@pytest.mark.parametrize("page", having("sh unrun"))
def test_what_cannot_be_run_here_names_real_things(page):
    code = "".join(each.code for each in examples(page, "sh unrun"))
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    units = "".join(unit.read_text("utf-8") for unit in (ROOT / "config" / "deploy").glob("*.service"))
    exists = {
        r"\bconfig/\S+": lambda path: (ROOT / path).exists(),
        r"'\.\[(\w+)\]'": extras.__contains__,
        r"bin/delphi (\w+)": COMMANDS.__contains__,
        r"python -m (\S+)": find_spec,
        r"/opt/\w+|/etc/delphi/[\w.]+": units.__contains__,
        r"(?:--now|journalctl -u) (\S+)": lambda unit: (ROOT / f"config/deploy/{unit}.service").exists(),
    }
    found = {name: check(name) for pattern, check in exists.items() for name in re.findall(pattern, code)}
    assert found and all(found.values()), found


def test_no_example_is_of_a_kind_that_no_test_reads():
    kinds = {language for page in MANUAL for language, *_ in FENCE.findall(text(page))}
    assert kinds <= {"sh", "sh unrun", "python", "csv", "toml", "json"}
    assert having("json") == []


@pytest.mark.parametrize("page", PAGES)
def test_what_a_page_names_exists(page):
    words = text(page)
    assert set(re.findall(r"DELPHI_[A-Z_]+", words)) <= SETTINGS
    assert set(re.findall(r"`(--[a-z-]+)", words)) <= options(*COMMANDS.values())
    for name, rest in re.findall(r"`delphi ([a-z]+)([^`]*)`", words):
        assert set(re.findall(r"(?<= )--?[a-z-]+", rest)) <= options(COMMANDS[name])
    paths = re.findall(r"`((?:delphi|config|templates|tests|benchmarks|\.ci)/[\w./-]*)`", words)
    paths += [f"benchmarks/{name}.py" for name in re.findall(r"-m benchmarks\.([a-z_]+)", words)]
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        target = (DOCS / page).parent / path if path else DOCS / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_code_points_to_pages_that_exist():
    files = [file for name in ("delphi", "config", "templates") for file in (ROOT / name).rglob("*.*")]
    sources = (file.read_bytes() for file in files if file.is_file() and file.suffix != ".pyc")
    pages = {page.decode() for source in sources for page in re.findall(rb"\bdocs/([\w/-]+\.md)", source)}
    assert pages <= set(MANUAL)


def test_every_command_and_setting_is_documented():
    assert missing([f"delphi {name}" for name in COMMANDS], "commands/README.md") == []
    elsewhere = missing(missing(SETTINGS, "deployment/README.md"), "deployment/mail.md")
    assert missing(elsewhere, "deployment/sign-in.md") == []


def test_every_template_is_among_the_designs():
    files = sorted((ROOT / "config" / "templates").glob("*.toml"))
    names = [tomllib.loads(file.read_text("utf-8"))["template"]["name"] for file in files]
    assert missing(map(re.escape, names), "coordinator/designs.md") == []
    assert f"{len(names)} templates" in text("../README.md")


def test_every_key_of_the_study_file_is_documented():
    keys = {key for model in (Protocol, RoundPlan, *KINDS.values()) for key in model.model_fields}
    set_by_the_product = {"imported", "pilot", "simulated", "comparable_from", "wordings", "cell", "amended"}
    assert missing(sorted(keys - set_by_the_product | set(KINDS)), STUDY_FILE) == []


def test_the_library_is_documented_with_its_real_arguments():
    assert missing([f"delphi.{name}" for name in delphi.__all__ if name[0] != "_"], "library.md") == []
    for name, shown in re.findall(r"^\| `delphi\.(\w+)\((.*?)\)`", text("library.md"), re.MULTILINE):
        assert set(re.findall(r"\w+", shown)) <= set(inspect.signature(getattr(delphi, name)).parameters)
