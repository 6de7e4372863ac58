"""The methods: one protocol (`base`), a registry by name, and a module per method or family."""
