"""Methods that grow trees on the host."""
