"""Pauli propagation: walks an observable back to |0⟩ as a sum of strings, and drops small ones."""
