"""Rewrites of a circuit, and the choice between them."""
