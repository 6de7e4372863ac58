"""One script for each table and figure of the two papers. docs/results.md shows what they gave."""
