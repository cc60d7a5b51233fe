"""Finding the backend that a command names."""

from typing import Any

from qiskit.providers import BackendV2
from qiskit_ibm_runtime import QiskitRuntimeService, fake_provider

from .._util.checks import check_choice
from ..errors import InputError


def read_backend(name: str) -> BackendV2:
    """Return a fake backend (fake_fez or FakeFez), or an ibm_… device of the saved account."""
    if name.startswith("ibm_"):
        return _real_backend(name)
    # Asking the fake provider would load the files of all its devices.
    classes: dict[str, Any] = {
        class_name: value
        for class_name, value in vars(fake_provider).items()
        if isinstance(value, type) and getattr(value, "backend_name", None)
    }
    if name in classes:
        return classes[name]()
    fakes = {value.backend_name: value for value in classes.values()}
    return fakes[check_choice("backend", name.lower(), fakes)]()


def _real_backend(name: str) -> BackendV2:
    try:
        return QiskitRuntimeService().backend(name)
    except Exception as error:  # The account, the network and the service share no error class.
        raise InputError(f"Cannot reach {name} through your saved IBM account: {error}") from error
