"""How long each qubit waits, when a circuit is scheduled as late as possible."""

from collections import defaultdict

from .._ir import Step, acts_on_qubits, is_measurement


def idle_times(
    steps: list[Step], durations: list[float], dt: float | None
) -> list[tuple[int, int, float]]:
    """List each wait as (index of the instruction that ends it, wire, seconds).

    A wire's waiting runs from its first gate to its measurement, or else to the circuit's last
    measurement or its end.
    """
    # Whole ticks keep sums exact, so that a wait of zero is zero.
    tick = dt or 1e-12
    lengths = [round(duration / tick) for duration in durations]
    starts, padded = _lead_times(steps, lengths)
    if not padded and any(is_measurement(step.name) for step in steps):
        # Unless its delays already fix the timing, measuring a circuit must not move its gates.
        lengths = _without_measurement(steps, lengths)
        starts, _ = _lead_times(steps, lengths)

    measured: dict[int, int] = {}
    free_from: dict[int, int] = {}
    waits = []
    for index, (name, wires) in enumerate(steps):
        if is_measurement(name):
            measured.setdefault(wires[0], starts[index])
        elif acts_on_qubits(name):
            for wire in wires:
                if wire in free_from:
                    waits.append((index, wire, free_from[wire] - starts[index]))
                free_from[wire] = starts[index] - lengths[index]
    end = min(measured.values(), default=0)
    waits += [(len(steps), w, time - measured.get(w, end)) for w, time in free_from.items()]
    return [(index, wire, ticks * tick) for index, wire, ticks in waits if ticks > 0]


def _lead_times(steps: list[Step], lengths: list[int]) -> tuple[list[int], bool]:
    """How long before the end each step starts, and whether delays fill every gap."""
    clock: dict[int, int] = defaultdict(int)
    starts = [0] * len(steps)
    padded = True
    for index in reversed(range(len(steps))):
        wires = steps[index].wires
        times = [clock[wire] for wire in wires] or [0]
        finish = max(times)
        padded = padded and finish == min(times)
        starts[index] = finish + lengths[index]
        for wire in wires:
            clock[wire] = starts[index]
    return starts, padded and len(set(clock.values())) <= 1


def _without_measurement(steps: list[Step], lengths: list[int]) -> list[int]:
    """The lengths, with none for measurements and for the delays that follow them."""
    measured = set()
    kept = []
    for (name, wires), length in zip(steps, lengths, strict=True):
        if is_measurement(name):
            measured.add(wires[0])
        kept.append(0 if wires and wires[0] in measured else length)
    return kept
