"""Pretrained encoders: finding them, running them, and training them as networks."""
