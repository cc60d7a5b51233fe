"""How often the state check decides wide circuits: `python benchmarks/state_check.py [RUNS]`.

Each run binds a random share of the angles of efficient_su2(60, reps=6), and transpiles it.
"""

import sys
import time
from collections import Counter

import numpy as np
from qiskit.circuit.library import efficient_su2
from qiskit_ibm_runtime.fake_provider import FakeFez, FakeSherbrooke

import qiskit_fsmetric as fsm

BACKENDS = FakeFez(), FakeSherbrooke()
outcomes, seconds = Counter(), []
for seed in range(int(sys.argv[1]) if sys.argv[1:] else 24):
    rng = np.random.default_rng(seed)
    entanglement = ["reverse_linear", "circular", "pairwise", "sca"][seed % 4]
    circuit, share = efficient_su2(60, reps=6, entanglement=entanglement), rng.uniform(0.2, 1.1)
    bound = {p: rng.uniform(0, 2 * np.pi) for p in circuit.parameters if rng.random() < share}
    options = {"optimization_level": 1 + seed % 3, "measures": (), "seed": seed}
    start = time.process_time()
    report = fsm.analyze(circuit.assign_parameters(bound), BACKENDS[seed // 4 % 2], **options)
    seconds.append(time.process_time() - start)
    outcomes[{False: "kept", True: "changed", None: "unknown"}[report.final.changed]] += 1
print(dict(outcomes), f"CPU seconds: median {np.median(seconds):.1f}, most {max(seconds):.1f}")
