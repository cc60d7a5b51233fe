"""The loss −ln(retained) after `tailor`, against level 3, the trainable layout and other compilers.

python -m benchmarks.tailoring [--devices fez,miami] [--cases TEXT] [--peers | --aer | --wide]
"""

import argparse
import math
import time

import numpy as np
import pandas as pd
from qiskit import transpile
from qiskit_ibm_runtime.fake_provider import FakeFez, FakeMiami, FakeSherbrooke

import qiskit_fsmetric as fsm

from .cases import max_cut, problems

DEVICES = {"fez": FakeFez, "sherbrooke": FakeSherbrooke, "miami": FakeMiami}
PLAIN_SEEDS = 3
JUDGE = {"samples": 1024, "seed": 987_654}  # no search uses these samples
AER_CASES = ("hea_ring(6, 3)", "real_amplitudes_linear", "UCCSD, H2")


def loss(circuit, observable, backend, roles):
    """Return −ln(retained) of an observable on the device's wires; infinity if none is resolved."""
    result = fsm.gradient_variance(
        circuit, observable, observable_layout="physical", noise=backend, **roles, **JUDGE
    )
    return -math.log(result.retained) if result.retained and result.retained_stderr else math.inf


def transpiled_loss(circuit, observable, backend, roles, seed, **options):
    with fsm.settings(observable=observable, **roles):
        isa = transpile(circuit, backend, optimization_level=3, seed_transpiler=seed, **options)
    return loss(isa, observable.apply_layout(isa.layout), backend, roles)


def measure(name, circuit, observable, roles, backend):
    task = circuit, observable, backend, roles
    plain = np.median([transpiled_loss(*task, seed) for seed in range(PLAIN_SEEDS)])
    start = time.process_time()
    result = fsm.tailor(circuit, observable, backend, seed=0, **roles)
    seconds = time.process_time() - start
    ours = loss(result.circuit, result.observable, backend, roles)
    before, after = result.before, result.after
    return {
        "circuit, observable": name,
        "device": backend.name,
        "level 3": plain,
        "trainable": transpiled_loss(*task, 0, layout_method="trainable"),
        "tailor": ours,
        "ratio": ours / plain,
        "gates": f"{before.two_qubit_gates} → {after.two_qubit_gates}",
        "bases": f"{before.bases} → {after.bases}",
        "CPU s": seconds,
    }


def against_peers(name, circuit, observable, roles, backend):
    """Each peer is followed by level 3, with the variant and seed that give the fewest gates."""
    from . import peers

    values = dict(zip(circuit.parameters, np.linspace(0.2, 1, circuit.num_parameters), strict=True))
    result = fsm.tailor(circuit, observable, backend, seed=0)
    finished = {"tailor": (result.circuit, result.observable)}
    for peer, compile_with in (("TKET", peers.tket), ("PHOENIX", peers.phoenix)):
        compiled = [
            transpile(variant, backend, optimization_level=3, seed_transpiler=seed)
            for variant in compile_with(circuit)
            for seed in range(PLAIN_SEEDS)
        ]
        isa = min(compiled, key=lambda each: each.num_nonlocal_gates())
        finished[peer] = isa, observable.apply_layout(isa.layout)
    row = {"circuit": name, "device": backend.name}
    expected = fsm.expectation(circuit, observable, values).value
    for label, pair in finished.items():
        is_same = abs(fsm.expectation(*pair, values).value - expected) < 1e-8
        figures = f"{loss(*pair, backend, roles):.3g} ({pair[0].num_nonlocal_gates()})"
        row[label] = figures + ("" if is_same else ", another function")
    return row


def against_aer(name, circuit, observable, roles, backend):
    from .scheduled_aer import aer_loss

    plain = transpile(circuit, backend, optimization_level=3, seed_transpiler=0)
    result = fsm.tailor(circuit, observable, backend, seed=0)
    row = {"circuit, observable": name, "device": backend.name}
    for label, pair in {
        "level 3": (plain, observable.apply_layout(plain.layout)),
        "tailor": (result.circuit, result.observable),
    }.items():
        row |= {label: loss(*pair, backend, roles), f"{label}, Aer": aer_loss(*pair, backend)}
    return row


def print_row(cells):
    print(
        "|", " | ".join(f"{c:.3g}" if isinstance(c, float) else c for c in cells), "|", flush=True
    )


def printed(rows):
    """Print the rows as they come, and return them as a table."""
    seen = []
    for row in rows:
        if not seen:
            print_row(row)
            print("|" + "---|" * len(row))
        print_row(row.values())
        seen.append(row)
    return pd.DataFrame(seen)


def summarise(table):
    counted = table[np.isfinite(table["level 3"])]
    for name, rows in [*counted.groupby("device"), ("all", counted)]:
        means = np.exp(np.log(rows[["trainable", "tailor"]].div(rows["level 3"], axis=0)).mean())
        print(
            f"{name}, {len(rows)} cases: trainable {means.iloc[0]:.3f}, tailor {means.iloc[1]:.3f}"
        )
    print(f"Largest ratio to the trainable layout: {(table.tailor / table.trainable).max():.3f}")


def wide(backend):
    for nodes, reps in ((60, 2), (100, 1), (100, 2)):
        start = time.process_time()
        result = fsm.tailor(*max_cut(nodes, reps), backend, seed=0)
        print(f"QAOA, {nodes} nodes, p = {reps}: {time.process_time() - start:.0f} s\n{result}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", default=",".join(DEVICES))
    parser.add_argument("--cases", default="", help="only those whose name holds this text")
    parser.add_argument("--wide", action="store_true", help="QAOA on up to 100 nodes")
    parser.add_argument("--peers", action="store_true", help="TKET and PHOENIX on UCCSD and QAOA")
    parser.add_argument("--aer", action="store_true", help="three cases under scheduled Aer")
    options = parser.parse_args()
    backends = [DEVICES[name]() for name in options.devices.split(",")]
    cases = {name: case for name, case in problems().items() if options.cases in name}
    fsm.tailor(*max_cut(4, 1), backends[0], seed=0)  # loads the kernels

    def rows(function, names=("",)):
        chosen = [name for name in cases if name.startswith(names)]
        return printed(function(name, *cases[name], b) for b in backends for name in chosen)

    if options.wide:
        wide(backends[0])
    elif options.peers:
        rows(against_peers, ("UCCSD", "QAOA"))
    elif options.aer:
        rows(against_aer, AER_CASES)
    else:
        summarise(rows(measure))


if __name__ == "__main__":
    main()
