"""The driver that trains any method, and the studies built on it."""
