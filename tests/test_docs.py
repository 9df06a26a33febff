"""The manual's examples and tutorials run, its options exist and its links lead somewhere."""

import os
import re
from pathlib import Path

import jupytext
import nbclient
import nbformat
import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pages_with("python")
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), namespace)
    assert "sympatry" in namespace


# What each tutorial's text tells its reader to expect, as a last cell.
PROMISED = {
    "tutorial-hosts.md": """
assert (consumer, host) in planted
assert len(planted & likely) >= max(2, 0.75 * len(likely))
assert consumer in set(fieldwork.places["taxon_a"]) & set(fieldwork.places_to_check["taxon_a"])
""",
    "tutorial-survey.md": """
assert 0.5 * len(true) <= len(edges & true) and len(edges - true) <= 0.2 * len(edges)
assert graph.hidden_scores.shape[1] == 1
assert len(before.edges) > len(graph.edges)
assert explained["verdict"] in ("environment", "hidden", "mediated")
""",
}


@pytest.mark.parametrize("name", [page.name for page in PAGES if page.name.startswith("tutorial-")])
def test_tutorials_run_as_notebooks_and_show_what_they_say(name, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=os.pathsep)
    notebook = jupytext.read(ROOT / "docs" / name)
    notebook.cells.append(nbformat.v4.new_code_cell(PROMISED[name]))
    nbclient.execute(notebook, cwd=str(tmp_path))

    shown = [kind for cell in notebook.cells for output in cell.get("outputs", []) for kind in output.get("data", [])]
    assert shown.count("image/png") >= 2
    listed = re.findall(r"`([\w./]+)`", notebook.cells[-2].source.partition("| use |")[2].partition("Next:")[0])
    assert listed
    assert [file for file in listed if not (tmp_path / "results" / file).exists()] == []


@pages_with("sh|bash|console")
def test_commands_use_options_that_exist(page, command):
    lines = "\n".join(blocks(page, "sh|bash|console")).replace("\\\n", " ")
    for name, rest in re.findall(r"(?:^|[ /])sympatry ([a-z]+)(.*)", lines, re.MULTILINE):
        status, help_text = command(name, "--help")
        assert status == 0
        assert set(re.findall(r" (--[a-z-]+)", rest)) <= set(re.findall(r"--[a-z-]+", help_text))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_files_and_headings():
    links = [
        (page, page.parent / (file or page.name), heading)
        for page in PAGES
        for file, heading in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [(page.name, target.name) for page, target, _ in links if not target.exists()] == []
    assert [(page.name, heading) for page, target, heading in links if heading and heading not in anchors(target)] == []


def test_the_source_names_only_pages_that_exist():
    source = "".join(file.read_text(encoding="utf-8") for file in (ROOT / "src").rglob("*.py"))
    named = set(re.findall(r"docs/[\w-]+\.md", source))
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_each_headline_figure_is_on_the_page_that_its_row_links():
    section = PAGES[0].read_text(encoding="utf-8").partition("## How well it works")[2].partition("\n## ")[0]
    rows = re.findall(r"^\|[^|]*\]\(([^)#]+)[^|]*\|(.*)", section, re.MULTILINE)
    assert len(rows) >= 4
    for link, cells in rows:
        figures = re.findall(r"\d+\.\d+", cells)
        measured = re.findall(r"\d+\.\d+", (ROOT / link).read_text(encoding="utf-8"))
        assert set(figures) <= set(measured), link
