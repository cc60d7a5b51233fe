"""Pure states, on the fewest qubits that hold them."""
