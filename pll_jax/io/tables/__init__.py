"""Data held as a table. Every format becomes columns of text, which one set of rules reads."""
