"""The scikit-learn face of the library; docs/estimators.md describes it."""
