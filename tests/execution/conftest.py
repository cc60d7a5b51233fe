import pytest

from tests.cloud import Cloud


@pytest.fixture
def cloud(monkeypatch, tmp_path):
    """Two devices in each of two instances, and an empty working directory."""
    monkeypatch.chdir(tmp_path)
    return Cloud(monkeypatch, {"ibm_a": "manila", "ibm_b": "lima"}, ("open", "paid"))
