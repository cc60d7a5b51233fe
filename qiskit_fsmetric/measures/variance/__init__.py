"""The variance of a gradient, by states or by Pauli paths."""
