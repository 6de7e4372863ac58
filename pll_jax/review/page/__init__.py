"""The page that `--report` writes: a module for each of its sections."""
