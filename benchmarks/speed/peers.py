"""Other simulators, each in its fastest form, on a circuit of rotations and CX gates.

A peer offers some of `fidelities(first, second)`, `gradients(rows)` and `metrics(rows)`. It is
built outside the timing, so its translation of the circuit is free, unlike ours.
"""

from functools import partial

import numpy as np

from .circuits import total_z


def gate_list(circuit):
    """Return (name, qubits, column or None) for a circuit whose angles are plain Parameters."""
    column = {parameter: k for k, parameter in enumerate(circuit.parameters)}
    return [
        (
            step.name,
            [circuit.find_bit(qubit).index for qubit in step.qubits],
            column[step.params[0]] if step.params else None,
        )
        for step in circuit.data
    ]


def bound(kind, method, arguments, *batches):
    """Build a peer, and return the call of one of its methods on these batches."""
    return partial(getattr(kind(*arguments), method), *batches)


class Peer:
    """The observable is the sum of Z on every qubit, whose light cone is the whole circuit."""

    def __init__(self, circuit):
        self.circuit, self.width, self.gates = circuit, circuit.num_qubits, gate_list(circuit)

    def fidelities(self, first, second):
        return abs(np.vecdot(self.states(first), self.states(second))) ** 2


class Qulacs(Peer):
    def __init__(self, circuit, operator=None):
        import qulacs

        super().__init__(circuit)
        self.native = qulacs.ParametricQuantumCircuit(self.width)
        for name, qubits, _ in self.gates:
            if name == "cx":
                self.native.add_CNOT_gate(*qubits)
            else:
                getattr(self.native, f"add_parametric_{name.upper()}_gate")(*qubits, 0.0)
        self.order = [column for *_, column in self.gates if column is not None]
        operator = total_z(self.width) if operator is None else operator
        self.observable = qulacs.Observable(self.width)
        for letters, qubits, weight in operator.to_sparse_list():
            factors = " ".join(f"{a} {q}" for a, q in zip(letters, qubits, strict=True))
            self.observable.add_operator(weight.real, factors)
        self.pair = [qulacs.QuantumState(self.width) for _ in range(2)]
        self.overlap = qulacs.state.inner_product

    def bind(self, row):
        # Qulacs turns the other way.
        for k, angle in enumerate((-row[self.order]).tolist()):
            self.native.set_parameter(k, angle)

    def fidelities(self, first, second):
        found = []
        for rows in zip(first, second, strict=True):
            for state, row in zip(self.pair, rows, strict=True):
                self.bind(row)
                state.set_zero_state()
                self.native.update_quantum_state(state)
            found.append(abs(self.overlap(*self.pair)) ** 2)
        return found

    def gradients(self, rows):
        found = np.empty_like(rows)
        for row, gradient in zip(rows, found, strict=True):
            self.bind(row)
            gradient[self.order] = self.native.backprop(self.observable)
        return -found


class TensorCircuit(Peer):
    """Jitted and vectorised by JAX, with the repetitions of efficient_su2 in a scan."""

    def __init__(self, circuit):
        import jax
        import tensorcircuit

        super().__init__(circuit)
        tensorcircuit.set_backend("jax")
        tensorcircuit.set_dtype("complex128")
        n, jnp = self.width, jax.numpy

        def layer(state, angles, entangle=True):
            native = tensorcircuit.Circuit(n, inputs=state)
            for qubit in range(n):
                native.ry(qubit, theta=angles[0, qubit])
                native.rz(qubit, theta=angles[1, qubit])
            for qubit in range(n - 1 if entangle else 0):
                native.cx(qubit, qubit + 1)
            return native.state(), None

        def state(row):
            angles = row.reshape(-1, 2, n)
            start = jnp.zeros(2**n, complex).at[0].set(1)
            return layer(jax.lax.scan(layer, start, angles[:-1])[0], angles[-1], False)[0]

        def metric(row):
            psi, derivatives = state(row), jax.jacfwd(state)(row)
            berry = psi.conj() @ derivatives
            return (derivatives.conj().T @ derivatives - jnp.outer(berry.conj(), berry)).real

        def batched(function):
            compiled = jax.jit(jax.vmap(function))
            return lambda *arrays: np.asarray(compiled(*arrays))

        diagonal = n - 2.0 * np.bitwise_count(np.arange(2**n))
        self.fidelities = batched(lambda a, b: abs(jnp.vdot(state(a), state(b))) ** 2)
        self.gradients = batched(jax.grad(lambda row: diagonal @ abs(state(row)) ** 2))
        self.metrics = batched(metric)


class Lightning(Peer):
    """Through its C++ bindings, which spares it the cost of a QNode."""

    def __init__(self, circuit):
        from pennylane_lightning import lightning_qubit_ops as ops

        super().__init__(circuit)
        self.ops = ops
        self.names = ["CNOT" if name == "cx" else name.upper() for name, *_ in self.gates]
        z = [ops.observables.NamedObsC128("PauliZ", [qubit]) for qubit in range(self.width)]
        self.observable = ops.observables.HamiltonianC128(np.ones(self.width), z)

    def prepare(self, row):
        state = self.ops.StateVectorC128(self.width)
        for name, (_, qubits, column) in zip(self.names, self.gates, strict=True):
            getattr(state, name)(qubits, False, [] if column is None else [row[column]])
        return state

    def states(self, rows):
        found = np.empty((len(rows), 2**self.width), complex)
        for row, amplitudes in zip(rows.tolist(), found, strict=True):
            self.prepare(row).getState(amplitudes)
        return found

    def gradients(self, rows):
        algorithms, count = self.ops.algorithms, len(self.gates)
        order = [column for *_, column in self.gates if column is not None]
        wires, nothing = [qubits for _, qubits, _ in self.gates], [[]] * count
        matrices = [np.zeros(0, complex)] * count
        found = np.empty_like(rows)
        for row, gradient in zip(rows.tolist(), found, strict=True):
            angles = [[] if column is None else [row[column]] for *_, column in self.gates]
            tape = algorithms.create_ops_listC128(
                self.names, angles, wires, [False] * count, matrices, nothing, nothing
            )
            gradient[order] = algorithms.AdjointJacobianC128()(
                self.prepare(row), [self.observable], tape, list(range(len(order)))
            )
        return found


def bound_lightning(circuit, first, second):
    """Return a call that gives the pairs' fidelities, with every angle worked out beforehand."""
    from pennylane_lightning.lightning_qubit_ops import StateVectorC128

    names = {"h": "Hadamard", "p": "PhaseShift", "cx": "CNOT", "rzz": "IsingZZ"}

    def tape(row):
        for step in circuit.assign_parameters(row).data:
            wires = [circuit.find_bit(qubit).index for qubit in step.qubits]
            if step.name == "unitary":
                yield StateVectorC128.applyMatrix, (np.array(step.matrix), wires[::-1], False)
            else:
                gate = getattr(StateVectorC128, names.get(step.name, step.name.upper()))
                yield gate, (wires, False, [float(angle) for angle in step.params])

    def state(steps):
        native, amplitudes = StateVectorC128(circuit.num_qubits), np.empty(size, complex)
        for gate, arguments in steps:
            gate(native, *arguments)
        native.getState(amplitudes)
        return amplitudes

    size = 2**circuit.num_qubits
    tapes = [(list(tape(a)), list(tape(b))) for a, b in zip(first, second, strict=True)]
    return lambda: [abs(np.vdot(state(a), state(b))) ** 2 for a, b in tapes]


class DefaultQubit(Peer):
    """PennyLane's own simulator, broadcast over the batch, with backpropagation in torch."""

    def __init__(self, circuit):
        import pennylane as qml

        super().__init__(circuit)

        @qml.qnode(qml.device("default.qubit", wires=self.width), diff_method="backprop")
        def states(rows):
            for name, qubits, column in self.gates:
                if name == "cx":
                    qml.CNOT(qubits)
                else:
                    getattr(qml, name.upper())(rows[:, column], qubits)
            return qml.state()

        self.states = states

    def gradients(self, rows):
        import torch

        leaf = torch.tensor(rows, requires_grad=True)
        diagonal = torch.tensor(self.width - 2.0 * np.bitwise_count(np.arange(2**self.width)))
        (self.states(leaf).abs() ** 2 @ diagonal).sum().backward()
        return leaf.grad.numpy()


class Aer(Peer):
    def states(self, rows):
        from qiskit_aer import AerSimulator

        saved = self.circuit.copy()
        saved.save_statevector()
        binds = [dict(zip(self.circuit.parameters, rows.T.tolist(), strict=True))]
        simulator = AerSimulator(method="statevector", max_parallel_experiments=0)
        result = simulator.run(saved, parameter_binds=binds, shots=1).result()
        return np.array([result.data(k)["statevector"].data for k in range(len(rows))])


class MindQuantum(Peer):
    def __init__(self, circuit):
        import mindquantum as mq

        super().__init__(circuit)
        native = mq.Circuit()
        for name, qubits, column in self.gates:
            gate = mq.X if name == "cx" else getattr(mq, name.upper())(f"p{column}")
            native += gate.on(*qubits[::-1])
        self.order = [int(name[1:]) for name in native.params_name]
        operator = sum(mq.QubitOperator(f"Z{qubit}") for qubit in range(self.width))
        self.operator = mq.Simulator("mqvector", self.width).get_expectation_with_grad(
            mq.Hamiltonian(operator), native.as_encoder(), parallel_worker=1
        )

    def gradients(self, rows):
        found = np.empty_like(rows)
        found[:, self.order] = self.operator(rows[:, self.order])[1][:, 0].real
        return found


class ReverseQGT(Peer):
    def metrics(self, rows):
        from qiskit_algorithms import gradients

        result = gradients.ReverseQGT().run([self.circuit] * len(rows), rows.tolist()).result()
        return np.real(result.qgts)
