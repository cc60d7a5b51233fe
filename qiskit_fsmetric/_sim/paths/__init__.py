"""Second moments over uniform angles, from Pauli strings walked backwards through a circuit."""
