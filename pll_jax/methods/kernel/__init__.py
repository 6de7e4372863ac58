"""Methods built on kernel ridge regression or on margins.

F is the (n, q) confidences, and O the outputs of a regression on them, with a free bias. Unless
said otherwise, K = exp(-gamma |x - x'|^2 / s^2) for the mean distance s. The graph W rebuilds each
row, at length 1, as a convex combination of its `k` neighbours. Probabilities are O, clipped at 0
and normalised, which is cautious. With `noise`, the other rows' regression gives the belief outside
a set.

The cost is one inversion in float32, in time n^3 and 16 n^2 bytes. What would not fit is refused,
and a `ridge` too small for float32 counts as a diverged run. Kernel models hold the training rows.
"""
