"""A device's noise as Pauli channels, and where they act in a circuit."""

from .channels import Channel, as_numbered, by_instruction, circuit_channels, uncalibrated
from .decay import Fidelities, depolarising
from .mitigation import Mitigated, mitigated
from .sites import Sites, lower_with_noise
from .source import NoiseSource, noise_source
