"""The usual optimisers, on the same meter and bills. They keep no time for a final estimate."""

import itertools

import numpy as np

from qiskit_fsmetric._sim import simulator
from qiskit_fsmetric.optimize.slopes import local_frequencies

BUDGET = 600
TRIAL_STARTS = 8


def affordable(device, circuits, shots):
    return int(BUDGET / device.bill(circuits, shots).seconds)


def around(meter, points, moves):
    """The values at points + each move: (moves, starts)."""
    rows = np.concatenate([points + move for move in moves])
    return meter.values(rows).reshape(len(moves), -1)


def nft(device, starts, shots, reuse):
    """arXiv:1903.12166. With `reuse`, the fitted minimum stands in for a third circuit."""
    points, meter = starts.copy(), device.at(shots)
    units = np.diag(1 / local_frequencies(device.program, starts[0]))
    spent = 0.0
    for step in itertools.count():
        unit, fresh = units[step % len(units)], not reuse or step % 8 == 0
        spent += device.bill((2 + fresh) * device.bases, shots).seconds
        if spent > BUDGET:
            break
        move = 2 * np.pi / 3 * unit
        up, down, *centre = around(meter, points, [move, -move, 0 * move][: 2 + fresh])
        if fresh:
            (here,) = centre
        wave = here + up * np.exp(2j * np.pi / 3) + down * np.exp(-2j * np.pi / 3)
        points += np.angle(-wave)[:, None] * unit
        here = (here + up + down - 2 * np.abs(wave)) / 3
    return points


def signs(device, like):
    return device.rng.choice([-1.0, 1.0], like.shape)


def spsa(device, starts, shots, gain, distance):
    """Spall's gains, with a stability constant of a tenth of the steps."""
    points, steps = starts.copy(), affordable(device, 2 * device.bases, shots)
    for step in range(steps):
        move = distance / (step + 1) ** 0.101 * signs(device, points)
        up, down = around(device.at(shots), points, [move, -move])
        points -= gain / (1 + step / (1 + steps / 10)) ** 0.602 * (up - down)[:, None] / (2 * move)
    return points


def qn_spsa(device, starts, shots, gain, regularization, distance=0.15):
    """arXiv:2103.09232. The four overlaps of a step are billed as one circuit each."""
    points, count = starts.copy(), starts.shape[1]
    engine, steps = simulator(device.program), affordable(device, 2 * device.bases + 4, shots)
    metric = np.tile(np.eye(count), (len(points), 1, 1))
    for step in range(steps):
        one, two = signs(device, points), signs(device, points)
        up, down = around(device.at(shots), points, [distance * one, -distance * one])
        moved = np.concatenate([points + distance * m for m in (one + two, one, two - one, -one)])
        pairs = np.array([np.tile(points, (4, 1)), moved])
        overlaps = engine.overlaps(lambda a, b, p=pairs: p[:, a:b].reshape(-1, count), len(moved))
        overlaps = device.rng.binomial(shots, overlaps.clip(0, 1)).reshape(4, -1) / shots
        bend = -np.array([1, -1, -1, 1]) @ overlaps / (8 * distance**2)
        outer = one[:, :, None] * two[:, None]
        metric += (bend[:, None, None] * (outer + outer.transpose(0, 2, 1)) - metric) / (step + 2)
        sizes, axes = np.linalg.eigh(metric)
        along = np.einsum("bij,bi->bj", axes, (up - down)[:, None] / (2 * distance) * one)
        direction = np.einsum("bij,bj->bi", axes, along / (np.abs(sizes) + regularization))
        points -= gain / (1 + step / (1 + steps / 10)) ** 0.602 * direction
    return points


def cobyla(device, starts, shots, radius):
    """NLopt's, which is Powell's and far quicker than SciPy's. Each value is a job."""
    import nlopt

    meter, ends = device.at(shots), []
    for start in starts:
        seen = []

        def value(point, _, seen=seen):
            seen.append((meter.values(point[None])[0, 0], point.copy()))
            return seen[-1][0]

        search = nlopt.opt(nlopt.LN_COBYLA, len(start))
        search.set_min_objective(value)
        search.set_initial_step(radius)
        search.set_xtol_abs(1e-4)
        search.set_maxeval(affordable(device, device.bases, shots))
        try:
            ends.append(search.optimize(start))
        except nlopt.RoundoffLimited:
            ends.append(min(seen, key=lambda each: each[0])[1])
    return np.array(ends)


# Each with its grid, and how many settings go on from the trial starts to all.
PEERS = {
    "NFT": (nft, [(64, 256, 512, 1024, 4096), (False, True)], 3),
    "SPSA": (spsa, [(64, 512, 4096), (0.003, 0.01, 0.03, 0.1, 0.3, 1), (0.1, 0.3, 0.6)], 3),
    "COBYLA": (cobyla, [(1024, 8192), (0.2, 1.0)], 1),
    "QN-SPSA": (qn_spsa, [(1024,), (0.01, 0.04, 0.15, 0.6), (0.2, 1.0)], 1),
}


def best_tuned(name, device, starts):
    """Return the setting with the lowest mean energy on these very starts, and its energies."""
    optimizer, grid, finalists = PEERS[name]

    def energies(setting, points):
        return device.exact(optimizer(device, points, *setting))

    ranked = sorted(
        itertools.product(*grid), key=lambda each: energies(each, starts[:TRIAL_STARTS]).mean()
    )
    results = [(setting, energies(setting, starts)) for setting in ranked[:finalists]]
    return min(results, key=lambda result: result[1].mean())
