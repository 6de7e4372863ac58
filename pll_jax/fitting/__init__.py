"""From data to a model and its figures: `fit` and `train`. docs/architecture.md follows one."""
