"""Reports as plain, finite JSON: the only kind of metadata that QPY and runtime jobs can carry."""

import base64
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from qiskit.circuit import Parameter

from .._io.container import Header
from ..errors import InputError
from ..measures import Conditioning, EntanglingCapability, Expressibility, GradientVariance, Hotspot
from .skips import Skip
from .stage import DeviceMap, Sculpting, Stage, Start, Tailoring

METADATA_KEY = "fsmetric"
FORMAT_VERSION = 2

RECORDS: dict[str, Any] = {
    "Device": DeviceMap,
    "Start": Start,
    "Sculpting": Sculpting,
    "Stage": Stage,
    "Tailoring": Tailoring,
    "Conditioning": Conditioning,
    "Expressibility": Expressibility,
    "EntanglingCapability": EntanglingCapability,
    "GradientVariance": GradientVariance,
    "Hotspot": Hotspot,
}
"""The stored tag of each record. Renaming a tag or one of `stored_fields` needs a migration."""
_TAGS = {kind: tag for tag, kind in RECORDS.items()}

_DTYPES = {"f": "<f8", "i": "<i8", "u": "<i8", "b": "?"}


class Encoder:
    """Encodes a growing report without loss. A result is encoded once, however often it is used."""

    def __init__(self) -> None:
        self._records: list[Header] = []
        # By id, with the object itself so that no other can take that id.
        self._places: dict[int, tuple[int, object]] = {}

    def store(self, fields: Mapping[str, object]) -> Header:
        """Return the stored form of a report with these fields."""
        report = {name: self._encode(value) for name, value in fields.items()}
        return {"version": FORMAT_VERSION, "report": report, "records": list(self._records)}

    def _encode(self, value: object) -> object:
        match value:
            case tuple() | list():
                return [self._encode(item) for item in value]
            case np.generic():
                return self._encode(value.item())
            case float() if not math.isfinite(value):
                return {"float": str(value)}
            case Skip():
                return {"skip": str(value), "cause": value.cause}
            case None | int() | float() | str():
                return value
            case Parameter():
                return {"parameter": value.name}
            case dict():
                return {"pairs": self._encode(list(value.items()))}
            case np.ndarray():
                kind = value.dtype.kind
                text = base64.b64encode(value.astype(_DTYPES[kind]).tobytes()).decode()
                return {"array": text, "kind": kind, "shape": list(value.shape)}
        if id(value) not in self._places:
            fields = {name: self._encode(item) for name, item in _fields(value).items()}
            self._places[id(value)] = len(self._records), value
            self._records.append({"type": _TAGS[type(value)], "fields": fields})
        return {"record": self._places[id(value)][0]}


def with_record(stored: Header, name: str, record: object) -> Header:
    """Return a stored report with one more field, a record that holds no other."""
    (encoded,) = Encoder().store({name: record})["records"]
    report = stored["report"] | {name: {"record": len(stored["records"])}}
    return stored | {"report": report, "records": [*stored["records"], encoded]}


def restore(stored: Header, parameters: Iterable[Parameter]) -> Header:
    """Undo `Encoder.store`. Parameters are matched by name; those that are gone are made anew."""
    version = stored.get("version") if isinstance(stored, dict) else None
    if version not in (1, FORMAT_VERSION):
        raise InputError(
            f"The circuit's report has format version {version!r}; "
            f"this release reads versions 1 to {FORMAT_VERSION}."
        )
    known = {parameter.name: parameter for parameter in parameters}
    records: list[object] = []

    def decode(value: Any) -> Any:
        match value:
            case list():
                return tuple(decode(item) for item in value)
            case {"record": place}:
                return records[place]
            case {"array": text, "kind": kind, "shape": shape}:
                return np.frombuffer(base64.b64decode(text), _DTYPES[kind]).reshape(shape).copy()
            case {"parameter": name}:
                return known[name] if name in known else known.setdefault(name, Parameter(name))
            case {"pairs": pairs}:
                return dict(decode(pairs))
            case {"skip": text, "cause": cause}:
                return Skip(text, cause)
            case {"float": text}:
                return float(text)
        return value

    for record in stored["records"]:
        fields = {name: decode(value) for name, value in record["fields"].items()}
        records.append(RECORDS[record["type"]](**fields))
    report: Header = {"input_states": "zero", "rewrite_steps": (), "tailoring": None}
    report |= {name: decode(value) for name, value in stored["report"].items()}
    if version == 1:
        _from_version_1(records, report)
    return report


def readable(value: Any) -> Any:
    """Return plain JSON for people and scripts: names for Parameters, "inf" for infinity.

    The thousands of sampled fidelities are left out.
    """
    if type(value) in _TAGS:
        value = {name: item for name, item in _fields(value).items() if name != "fidelities"}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(name): readable(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [readable(item) for item in value]
    if isinstance(value, Parameter | Skip) or (
        isinstance(value, float) and not math.isfinite(value)
    ):
        return str(value)
    return value


def _fields(record: Any) -> Header:
    return {name: getattr(record, name) for name in record.stored_fields.split()}


def _from_version_1(records: list[object], report: Header) -> None:
    """Version 1 kept the reason for a skip as plain text, and knew only sculpture's rewrite."""
    report["rewrites"] = ("sculpture",) if report["sculpting"] else ()
    for skipped in (record.skipped for record in records if isinstance(record, Stage)):
        for name, text in skipped.items():
            skipped[name] = Skip(text, "work" if "would take" in text else "limit")
    for name, stage in report["stages"].items():  # It knew them only with the noisy variance.
        if noisy := stage.noisy_gradient_variance:
            report["stages"][name] = replace(stage, uncalibrated=noisy.dead)
