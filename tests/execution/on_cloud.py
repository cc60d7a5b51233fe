"""Small programs for the stand-in of IBM's service, and the start of a new process."""

import torch
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

import qiskit_fsmetric as fsm
from qiskit_fsmetric.execution import run_directory

CIRCUIT = QuantumCircuit(2)
CIRCUIT.ry(Parameter("a"), 0)
CIRCUIT.cx(0, 1)


def restart():
    run_directory._completed.clear()
    run_directory._taken_seeds.clear()


def vqe(cloud, **settings):
    """One job for each step, and one for the last value."""
    if "estimator" not in settings and "backend" not in settings:
        settings["backend"] = cloud.service().backend("ibm_a")
    settings = {"steps": 1, "shots": 64, "initial_point": [1.0], **settings}
    return fsm.minimize(CIRCUIT, "ZI", **settings)


def train(layer, steps):
    optimizer = torch.optim.SGD(layer.parameters(), lr=0.5)
    for _ in range(steps):
        optimizer.zero_grad()
        layer().sum().backward()
        optimizer.step()
    return layer.weight.item()
