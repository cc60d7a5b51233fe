"""Mixed states of a few qubits."""
