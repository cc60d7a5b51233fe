"""Mixed states, as vectors of Pauli coefficients on a few wires at a time."""
