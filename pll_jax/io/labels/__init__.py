"""From cells of text to candidate sets."""
