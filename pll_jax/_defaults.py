"""Defaults that both the command line and the estimators show, without importing JAX."""

DEFAULT_METHOD = "auto"
DEFAULT_ACCEPTED_RATE = 0.95
