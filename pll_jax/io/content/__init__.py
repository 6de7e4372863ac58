"""Columns of texts and of image paths; docs/content.md describes them."""
