"""How a pass tells the report that it changed the circuit on purpose."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from qiskit import QuantumCircuit

from .._util.checks import check_choice

REWRITE = "fsmetric_rewrite"


@dataclass(frozen=True, eq=False)
class Rewrite:
    """A pass puts this into `property_set["fsmetric_rewrite"]`, and the report checks exactly it.

    The new circuit at θ is the old one at θ + `offsets`. All mappings are by parameter name.

    Attributes:
        name: What the verdict calls the pass.
        keeps: "state", or "value": only that of the settings' observable.
        inputs: The angles that data parameters were bound to.
        fixed: The values that trainable parameters were bound to, before the offsets.
        offsets: What the pass added to each trainable parameter.
        centred: Whether the offsets include the starting point, which is then θ = 0.
        steps: What the pass did, in words, for the verdict.
    """

    name: str
    keeps: Literal["state", "value"] = "state"
    inputs: Mapping[str, float] = field(default_factory=dict)
    fixed: Mapping[str, float] = field(default_factory=dict)
    offsets: Mapping[str, float] = field(default_factory=dict)
    centred: bool = False
    steps: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_choice("keeps", self.keeps, ("state", "value"))

    def apply(self, circuit: QuantumCircuit) -> QuantumCircuit:
        """Return a copy of `circuit` with these parameters bound and moved."""
        bound, offsets = {**self.inputs, **self.fixed}, self.offsets
        named = (p for p in circuit.parameters if p.name in bound or p.name in offsets)
        values = {p: bound.get(p.name, p) + offsets.get(p.name, 0.0) for p in named}
        return circuit.assign_parameters(values)
