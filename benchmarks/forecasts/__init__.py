"""Forecasts against full runs of `minimize`."""
