"""Weighing the votes of people and of labelling rules."""
