"""MkDocs hooks for the pages that are not written in docs/: README, tutorials and the API."""

import inspect
import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File
from nbconvert import MarkdownExporter

import qiskit_fsmetric as fsm

ROOT = Path(__file__).parents[2]
PAGES = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "CONTRIBUTING.md": "contributing.md",
}
DOWNLOADS = {"LICENSE": "LICENSE.txt", "CITATION.cff": "CITATION.cff"}


def on_files(files, config):
    def add(uri, content):
        files.append(File.generated(config, uri, content=content))

    for source, uri in (PAGES | DOWNLOADS).items():
        add(uri, (ROOT / source).read_text(encoding="utf-8"))
    for path in sorted(ROOT.glob("tutorials/*.ipynb")):
        # As Markdown, a notebook has its links checked, and needs no script from another host.
        names = {"output_files_dir": path.stem}
        text, resources = MarkdownExporter().from_filename(str(path), names)
        add(f"tutorials/{path.stem}.md", f"{text}\n\n[Download this notebook]({path.name})\n")
        add(f"tutorials/{path.name}", path.read_bytes())
        for name, image in resources["outputs"].items():
            add(f"tutorials/{name}", image)
    for name in fsm.__all__:
        add(f"api/{name}.md", _api_page(name))
    return files


def on_page_markdown(markdown, page, **_):
    uri = page.file.src_uri
    if uri == "api.md":
        return re.sub(r"(?<!\[)`(\w+)[^`]*`", _link_to_api, markdown)
    # Links are written to work in the repository, where only some of the pages are in docs/.
    folder = posixpath.dirname(f"docs/{uri}" if page.file.generated_by is None else uri)
    return re.sub(
        r"(?<=\]\()(?![a-z]+:)[^)#\s]+",
        lambda link: _on_site(posixpath.normpath(posixpath.join(folder, link[0])), uri),
        markdown,
    )


def _on_site(target, page):
    uri = (PAGES | DOWNLOADS).get(target, target.removeprefix("docs/"))
    notebook = uri.removesuffix(".ipynb") + ".md"
    if uri.endswith(".ipynb") and notebook != page:
        uri = notebook
    return posixpath.relpath(uri, posixpath.dirname(page) or ".")


def _link_to_api(code):
    return f"[{code[0]}](api/{code[1]}.md)" if code[1] in fsm.__all__ else code[0]


def _api_page(name):
    thing = getattr(fsm, name)
    path, options = f"{fsm.__name__}.{name}", "{}"
    if inspect.isclass(thing) or inspect.isfunction(thing):
        path = f"{thing.__module__}.{thing.__qualname__}"
    elif inspect.ismodule(thing):
        options = "{show_if_no_docstring: true}"
    return f"---\ntitle: {name}\n---\n\n::: {path}\n    options: {options}\n"
