"""Placement and routing, weighted by where an observable's gradient signal travels."""
