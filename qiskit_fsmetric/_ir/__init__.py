"""A circuit as Pauli rotations and one Clifford, and the arguments that refer to it."""

from .angles import AngleMap
from .arguments import (
    as_program,
    circuit_rows,
    parameter_columns,
    parameter_list,
    parameter_rows,
    single_point,
    unknown_parameter,
)
from .frame import NO_GAUGE, Frame, Gauge, Vector, turned_columns
from .gates import PRIMITIVES, Controlled, Primitive, Turn, leaves
from .instructions import (
    NON_GATES,
    Step,
    acts_on_qubits,
    bounds_rzz,
    is_measurement,
    isa_fault,
    non_gate_kind,
    steps_of,
    unsupported_step,
    without_boxes,
)
from .late_gates import BranchingSum, has_late_gate
from .layers import layer_levels, parameter_layers
from .lowering import Lowering, final_wires, layout_wires, lower
from .observables import (
    hermitian_observable,
    observable_list,
    pub_observables,
    wire_observable,
    wire_operator,
)
from .pauli import (
    IDENTITY,
    Pauli,
    PauliSum,
    Span,
    X,
    Y,
    Z,
    anticommute,
    light_cone,
    multiply,
    set_bits,
)
from .program import Program
from .projectors import Operator, ProjectedTerm, as_paulis, has_wide_projector, projected_terms
from .reach import reachable
from .roles import read_roles
from .split_circuit import SplitCircuit, require_names
from .terms import Term, interfering, pulled_back_terms, varying_terms
from .words import Bits, as_probes, pack, read_codes, support
