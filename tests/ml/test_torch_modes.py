"""Every mode of differentiation agrees with the same function written in torch, or raises."""

import shutil

import numpy as np
import pytest
import torch
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.primitives import StatevectorEstimator
from torch import func
from torch.autograd import forward_ad, functional

import qiskit_fsmetric as fsm

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script.*:DeprecationWarning")

X, W = ParameterVector("x", 2), ParameterVector("w", 3)
POINT = torch.tensor([0.3, -0.8, 0.5, 1.1, -0.4], dtype=torch.float64)
BATCH = torch.stack([POINT, POINT.flip(0), 2 * POINT])
ALONG = torch.tensor([1.0, -2, 0.5, 3, 1], dtype=torch.float64)


def angles(x, w, linear):
    if linear:
        return x[0] + w[0], 2 * x[1] - w[0], w[1] + w[2]
    return x[0] * w[0], x[1].sin() + w[0], w[1] * w[2] + x[0]


def model(linear=False, **options):
    a, b, c = angles(X, W, linear)
    circuit = QuantumCircuit(2)
    circuit.ry(a, 0)
    circuit.ry(b, 1)
    circuit.cx(0, 1)
    circuit.rz(c, 1)
    layer = fsm.CircuitLayer(circuit, X, ["ZI", "XI"], seed=0, **options)

    def ours(p):
        return layer.expectations(p[..., :2], p[..., 2:])

    def closed_form(p):
        a, b, c = angles(p[..., :2].unbind(-1), p[..., 2:].unbind(-1), linear)
        return torch.stack([a.cos() * b.cos(), b.sin() * c.cos()], -1)

    return ours, closed_form, layer


def loss(f):
    return lambda p: f(p).square().sum()


def penalised_slope(f):
    p = POINT.clone().requires_grad_()
    (slope,) = torch.autograd.grad(f(p).sum(), p, create_graph=True)
    return torch.autograd.grad(slope.square().sum() + loss(f)(p), p)[0]


def dual(f):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(f(forward_ad.make_dual(POINT, ALONG))).tangent


def dual_of_backward(f):
    def gradient(p):
        return torch.autograd.grad(f(p.requires_grad_()).sum(), p)[0]

    return dual(gradient)


def backward_of_vmap(f):
    p = BATCH.clone().requires_grad_()
    return torch.autograd.grad(loss(func.vmap(f))(p), p)[0]


FIRST = {
    "grad": lambda f: func.grad(loss(f))(POINT),
    "vmap": lambda f: func.vmap(f, in_dims=1)(BATCH.T),
    "vmap(grad)": lambda f: func.vmap(func.grad(loss(f)))(BATCH),
    "grad(vmap)": lambda f: func.grad(loss(func.vmap(f)))(BATCH),
    "backward(vmap)": backward_of_vmap,
    "jacrev": lambda f: func.jacrev(f)(BATCH),
    "jacrev without grad": lambda f: torch.no_grad()(func.jacrev(f))(POINT),
    "jacfwd": lambda f: func.jacfwd(f)(BATCH),
    "vjp": lambda f: func.vjp(f, POINT)[1](ALONG[:2])[0],
    "dual": dual,
    "batched backward": lambda f: functional.jacobian(f, POINT, vectorize=True),
    "double-backward jvp": lambda f: functional.jvp(f, POINT, ALONG)[1],
}
SECOND = {
    "double backward": penalised_slope,
    "dual(backward)": dual_of_backward,
    "functional.hessian": lambda f: functional.hessian(lambda p: f(p).sum(), POINT),
    "batched hessian": lambda f: functional.hessian(loss(f), POINT, vectorize=True),
    "hvp": lambda f: functional.hvp(loss(f), POINT, ALONG)[1],
    "hessian": lambda f: func.hessian(f)(POINT),
    "vmap(hessian)": lambda f: func.vmap(func.hessian(loss(f)))(BATCH),
    "jacfwd(jacfwd)": lambda f: func.jacfwd(func.jacfwd(f))(POINT),
    "jacrev(jacfwd)": lambda f: func.jacrev(func.jacfwd(f))(POINT),
    "jacrev(jacrev)": lambda f: func.jacrev(func.jacrev(f))(POINT),
}
MODES = FIRST | SECOND


@pytest.mark.parametrize("mode", MODES)
def test_on_the_engine_every_mode_is_exact(mode):
    for linear in (True, False):
        ours, closed_form, _ = model(linear)
        torch.testing.assert_close(MODES[mode](ours), MODES[mode](closed_form))


def test_third_derivatives_are_exact_for_linear_angles_and_refused_for_others():
    def third(f):
        return func.jacfwd(func.jacrev(func.jacfwd(f)))(POINT)

    ours, closed_form, _ = model(linear=True)
    torch.testing.assert_close(third(ours), third(closed_form))
    with pytest.raises(fsm.FSMetricError, match="Third and higher"):
        third(model()[0])


@pytest.mark.parametrize("mode", FIRST)
def test_through_an_estimator_first_derivatives_are_exact(mode):
    ours, closed_form, _ = model(estimator=StatevectorEstimator())
    torch.testing.assert_close(FIRST[mode](ours), FIRST[mode](closed_form))


@pytest.mark.parametrize("options", [{"shots": 100}, {"gradient": "spsa"}])
def test_sampled_second_derivatives_are_refused(options):
    for mode in SECOND.values():
        with pytest.raises(fsm.InputError, match="Second derivatives"):
            mode(model(**options)[0])


def test_spsa_gives_one_estimate_in_every_mode_and_moves_on():
    p = POINT.clone().requires_grad_()
    (plain,) = torch.autograd.grad(loss(model(gradient="spsa")[0])(p), p)
    ours, _, layer = model(gradient="spsa")
    torch.testing.assert_close(FIRST["grad"](ours), plain)
    assert layer.spsa_state[1] == 1


def test_per_sample_gradients_of_the_module_buy_one_job():
    _, closed_form, layer = model(estimator=StatevectorEstimator())

    def ours(weight, x):
        return func.functional_call(layer, {"weight": weight}, x).sum()

    def expected(weight, x):
        return closed_form(torch.cat([x, weight])).sum()

    results = [
        func.vmap(func.grad(f), (None, 0))(POINT[2:], BATCH[:, :2]) for f in (ours, expected)
    ]
    torch.testing.assert_close(*results)
    assert layer.run.jobs.count == 1


@pytest.mark.parametrize("mode", MODES)
def test_the_metric_is_right_or_raises(mode):
    circuit = QuantumCircuit(1)
    circuit.ry(X[0] + X[1], 0)
    circuit.rz(W[0] + W[1] + W[2], 0)
    metric = fsm.DifferentiableMetric(circuit, inputs=X)

    def ours(p):
        return metric(p)[..., 0, :2]

    def closed_form(p):  # The circuit's parameters are w, then x.
        return (p[..., 3:].sum(-1, keepdim=True).sin().square() / 4).expand(*p.shape[:-1], 2)

    torch.testing.assert_close(*(functional.jacobian(f, POINT) for f in (ours, closed_form)))
    try:
        result = MODES[mode](ours)
    except (fsm.InputError, RuntimeError):
        return
    torch.testing.assert_close(result, MODES[mode](closed_form))


def test_an_unseeded_layer_starts_again_from_its_recorded_seed(tmp_path):
    circuit, inputs, _ = fsm.ansatz.sculpture(num_qubits=2, layers=1)
    outputs = []
    for folder, torch_s_own_seed in (("first", 2**63 - 5), ("again", 2**62 + 7)):
        if outputs:  # A copy is new to this process, as the directory is after a restart.
            shutil.copytree(tmp_path / "first", tmp_path / folder)
        torch.manual_seed(torch_s_own_seed)
        layer = fsm.CircuitLayer(
            circuit, inputs, "ZZ", shots=64, gradient="spsa", checkpoint=tmp_path / folder
        )
        outputs.append(layer(np.ones((1, 2))).item())
    assert outputs[0] == outputs[1]
    assert len(list(tmp_path.glob("again/job-*"))) == 1
    weights = []
    for trial in range(2):
        torch.manual_seed(trial)
        options = {"shots": 64, "checkpoint": tmp_path / "first"}
        weights.append(fsm.CircuitLayer(circuit, inputs, "ZZ", **options).weight)
    assert not torch.equal(*weights)


def test_the_default_meta_scale_is_the_fitted_one():
    circuit, inputs, _ = fsm.ansatz.sculpture(num_qubits=2, layers=1)
    data = np.random.default_rng(0).normal(size=(8, 2))
    meta = fsm.Sculpture(circuit, inputs, seed=0)
    meta.fit(data, meta_scale=0.5, steps=1)
    assert fsm.CircuitLayer(circuit, inputs, "ZZ", meta=meta).meta_scale == 0.5
    assert fsm.CircuitLayer(circuit, inputs, "ZZ", meta=meta, meta_scale=2).meta_scale == 2


def test_a_layer_with_a_meta_model_has_second_derivatives():
    circuit, inputs, _ = fsm.ansatz.sculpture(num_qubits=2, layers=1)
    data = torch.tensor(np.random.default_rng(0).normal(size=(8, 2)))
    meta = fsm.Sculpture(circuit, inputs, seed=0)
    meta.fit(data.numpy(), steps=1)
    layer = fsm.CircuitLayer(circuit, inputs, "ZX", meta=meta, seed=0)
    assert torch.autograd.gradgradcheck(layer, data[:2].requires_grad_(), check_fwd_over_rev=True)
    hessians = func.vmap(func.hessian(loss(layer)))(data[:2])
    torch.testing.assert_close(hessians[1], functional.hessian(loss(layer), data[1]))
