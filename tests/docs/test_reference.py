"""The manual names what the code has, and nothing that it lacks."""

import re

import pytest

from sasswrap import counters
from sasswrap.cli import main
from sasswrap.compilers.registry import TOOLS
from sasswrap.config import variables
from sasswrap.config.settings import KEYS
from support.project import Project
from support.toolkits import ROOT

PAGES = {path: path.read_text() for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"))}
MANUAL = "\n".join(PAGES.values())
SOURCES = [path for name in ("driver", "passes", "sconsite") for path in (ROOT / name).rglob("*")]
CODE = "\n".join(path.read_text() for path in SOURCES if path.suffix in (".py", ".c", ".h", ".cmake", ".mk"))
VERBS = main.parsers(main.VERBS)[1]


def prose(text):
    return re.sub(r"```.*?```", "", text, flags=re.DOTALL)


def sections(path):
    """Each heading's anchor, as GitHub makes it, with the text down to the next heading that is no deeper."""
    text, found = re.sub(r"```.*?```", lambda code: code[0].replace("\n#", "\n #"), PAGES[path], flags=re.DOTALL), {}
    for heading in re.finditer(r"^(#+) (.*)", text, re.MULTILINE):
        body = re.split(rf"^#{{1,{len(heading[1])}}} ", text[heading.end() :], flags=re.MULTILINE)[0]
        found[re.sub(r"[^\w -]", "", heading[2].lower()).replace(" ", "-")] = body
    return found


def follow(page, link):
    name, _, anchor = link.partition("#")
    target = (page.parent / name).resolve() if name else page
    assert target.exists() and (not anchor or anchor in sections(target)), f"{page.name} links to {link}"
    return sections(target)[anchor] if anchor else PAGES.get(target)


def first_cells(page, anchor):
    rows = re.findall(r"^\| (.*?) \|", sections(ROOT / "docs" / page)[anchor], re.MULTILINE)
    return set(re.findall(r"`([^`]+)`", " ".join(rows)))


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere_and_the_readme_leads_to_each_page(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(PAGES[page])):
        follow(page, link)
    assert page.name == "README.md" or f"({page.relative_to(ROOT)}" in PAGES[ROOT / "README.md"]


def test_the_table_of_passes_links_each_to_all_of_its_options(tmp_path):
    page = ROOT / "docs" / "passes.md"
    links = dict(re.findall(r"\[`([\w-]+)`\]\(([^)]+)\)", sections(page)["the-passes"]))
    passes = {one["name"]: one["options"] for one in Project(tmp_path).json("passes")["passes"]}
    assert set(links) == set(passes) - {"break_flags"}
    for name, link in links.items():
        described = follow(page, link)
        assert [one["name"] for one in passes[name] if not re.search(rf"`{one['name']}\b", described)] == [], name


def test_the_table_of_verbs_is_the_codes():
    assert first_cells("commands.md", "the-verbs") == set(VERBS)


@pytest.mark.parametrize("verb", VERBS)
def test_each_flag_is_named_and_each_named_flag_exists(verb):
    flags = [action.option_strings for action in VERBS[verb]._actions if action.option_strings]
    assert [names for names in flags if not any(re.search(rf"[ `\[]{name}\b", MANUAL) for name in names)] == []
    calls = " ".join(re.findall(rf"sasswrap {verb}\b([^`\n|#&;)]*)", MANUAL))
    named = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", re.sub(r"'.*?'", "", calls)))
    assert named <= {name for names in flags for name in names}


def test_the_table_of_variables_is_the_codes():
    python = "\n".join(path.read_text() for path in SOURCES if path.suffix == ".py")
    read = set(re.findall(r"""(?:environ(?:\.get)?[(\[]|switch\(|^\w+ = )"(SASSWRAP_\w+)\"""", python, re.MULTILINE))
    private = {"SASSWRAP_INSIDE", "SASSWRAP_WATCH"}
    table = {cell.split("=")[0] for cell in first_cells("configuration.md", "environment")}
    assert "SASSWRAP_SKIP" in read and read - private <= table
    assert {name for name in table if "_CACHE_" not in name} <= {f"SASSWRAP_{name}" for name in variables.NAMES}
    built = {f"SASSWRAP_{name}".upper() for name in (*TOOLS, *(f"cache_{key}" for key in KEYS))}
    assert {f"SASSWRAP_{name}".upper() for name in TOOLS} <= table
    assert [name for name in set(re.findall(r"\bSASSWRAP_\w*[A-Z]\b", MANUAL)) - built if name not in CODE] == []


def test_each_cache_setting_and_each_reason_not_to_cache_has_a_row():
    assert set(KEYS) == first_cells("cache.md", "settings") | first_cells("sharing.md", "settings")
    assert first_cells("cache.md", "what-is-not-cached") == set(counters.REASONS) - set(counters.RETIRED)


def test_each_make_target_that_is_named_exists():
    targets = set(re.search(r"^\.PHONY:(.*?)\n\n", (ROOT / "Makefile").read_text(), re.M | re.S)[1].split()) - {"\\"}
    assert set(re.findall(r"(?:`|^)make ([a-z][\w-]*)", MANUAL, re.MULTILINE)) == targets
