"""Reading votes, in the shapes that people keep them in."""
