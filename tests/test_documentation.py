"""The README's and the manual's examples run, and so do the tutorials."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import qiskit_fsmetric as fsm

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def text(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(text(p))], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for example in EXAMPLE.findall(text(page)):
        exec(compile(example, page.name, "exec"), namespace)
    assert namespace.get("fsm") is fsm, "A page's examples must stand alone."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", text(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_name_loads_and_is_in_the_api_page():
    page = text(ROOT / "docs/api.md")
    assert all(getattr(fsm, name) is not None for name in fsm.__all__)
    assert [name for name in fsm.__all__ if not re.search(rf"`{name}\b", page)] == []


@pytest.mark.parametrize("path", sorted(ROOT.glob("tutorials/*.ipynb")), ids=lambda path: path.stem)
def test_tutorials_run(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    assert any(cell.get("outputs") for cell in notebook.cells), "Commit tutorials with outputs."
    resources = {"metadata": {"path": str(tmp_path)}}
    NotebookClient(notebook, timeout=300, kernel_name="python3", resources=resources).execute()
