"""`help()` explains every public name, and the examples in docstrings run."""

import dataclasses
import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

import qiskit_fsmetric as fsm

PACKAGE = Path(fsm.__file__).parent
PUBLIC = {name: getattr(fsm, name) for name in fsm.__all__} | {
    f"ansatz.{name}": getattr(fsm.ansatz, name) for name in fsm.ansatz.__all__
}
WITH_EXAMPLES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


def is_record(thing):
    """Results and settings hold data. The models are dataclasses too, but are built and fitted."""
    has_fields = dataclasses.is_dataclass(thing) or hasattr(thing, "_fields")
    return inspect.isclass(thing) and has_fields and not hasattr(thing, "fit")


def is_error(thing):
    return inspect.isclass(thing) and issubclass(thing, Exception)


RECORDS = [name for name, thing in PUBLIC.items() if is_record(thing)]
CALLED = [
    name
    for name, thing in PUBLIC.items()
    if callable(thing) and not is_error(thing) and name not in [*RECORDS, "MinimizeResult"]
]


def unexplained(names, text):
    """Return the names that no entry of Args or Attributes starts with."""
    entries = re.findall(r"^ {4}((?:[\w*]+,\s+)*[\w*]+):", text, re.MULTILINE)
    explained = {name.strip("* \n") for entry in entries for name in entry.split(",")}
    return [name for name in names if name not in explained and not name.startswith("_")]


@pytest.mark.parametrize("name", RECORDS)
def test_help_explains_every_field(name):
    record = PUBLIC[name]
    fields = getattr(record, "_fields", None) or [f.name for f in dataclasses.fields(record)]
    assert unexplained(fields, inspect.getdoc(record)) == []


def test_help_explains_every_key_of_a_minimisation():
    result = fsm.minimize(fsm.ansatz.ttn(2, 1), "ZZ", steps=1, seed=0)
    assert unexplained(result, inspect.getdoc(fsm.MinimizeResult)) == []


@pytest.mark.parametrize("name", CALLED)
def test_help_has_the_arguments_the_result_and_an_example(name):
    thing = PUBLIC[name]
    text = inspect.getdoc(thing)
    assert ">>> " in text
    if inspect.isclass(thing):
        constructor = thing.__new__ if issubclass(thing, str | tuple) else thing.__init__
        _, *arguments = inspect.signature(constructor).parameters
    else:
        arguments = inspect.signature(thing).parameters
        assert re.search("^(Returns|Yields):", text, re.MULTILINE)
    if thing is fsm.HybridRegressor:  # It lists only how it differs.
        text += inspect.getdoc(fsm.HybridClassifier)
    assert unexplained(arguments, text) == []


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted and not failed
