"""The losses as their papers write them, for one row, in float64 NumPy.

`z` is the logits, `s` the mask and `w` the stored weights. `fixed` is a second copy of the logits
that stands wherever a formula stops the gradient, so that differences give the right gradient.
"""

import numpy as np
from scipy.special import expit, softmax


def within(z, s):
    weights = np.zeros_like(z)
    weights[s] = softmax(z[s])
    return weights


def binary(positive, negative):
    return -np.log(np.exp(positive) / (np.exp(positive) + np.exp(negative)))


def pll_bc(z, s, fixed, temperature=1.0):
    scaled = fixed / temperature
    return binary(within(scaled, s) @ z, within(scaled, ~s) @ z)


def libra(z, s, fixed):
    p = softmax(z)
    return (1 - softmax(fixed)[s].sum()) * (np.log(1 - p[s].sum()) - np.log(p[s]).mean())


def squared_hinge(t):
    return np.maximum(0, 1 - t) ** 2


STATELESS = {
    "pll_bc": pll_bc,
    "pll_bc_avg": lambda z, s, _: binary(z[s].mean(), z[~s].mean()),
    "pll_bc_max": lambda z, s, _: binary(z[s].max(), z[~s].max()),
    "naive": lambda z, s, _: -np.log(softmax(z)[s].max()),
    "cc": lambda z, s, _: -np.log(softmax(z)[s].sum()),
    "mcl_log": lambda z, s, _: -(len(z) - 1) / (~s).sum() * np.log(softmax(z)[s].sum()),
    "mcl_exp": lambda z, s, _: (len(z) - 1) / (~s).sum() * np.exp(-softmax(z)[s].sum()),
    "abs_mae": lambda z, s, _: np.abs(softmax(z) - np.eye(len(z))[s]).sum(axis=1).mean(),
    "abs_gce": lambda z, s, _, power=0.7: ((1 - softmax(z)[s] ** power) / power).mean(),
    "clpl": lambda z, s, _: squared_hinge(z[s].mean()) + squared_hinge(-z[~s]).sum(),
    "libra": libra,
}


def weighted_cross_entropy(z, s, w):
    return -w[s] @ np.log(softmax(z)[s])


def lwc(z, s, w, beta=1.0):
    return weighted_cross_entropy(z, s, w) - beta * w[~s] @ np.log(1 - softmax(z)[~s])


WEIGHTED = {
    "proden": weighted_cross_entropy,
    "rc": weighted_cross_entropy,
    "cavl": weighted_cross_entropy,
    "lws": lambda z, s, w, beta=1.0: w[s] @ expit(-z[s]) + beta * w[~s] @ expit(z[~s]),
    "lwc": lwc,
}

UPDATES = {
    "proden_weights": within,
    "rc_weights": within,
    "lws_weights": lambda z, s: within(z, s) + within(z, ~s),
    "cavl_weights": lambda z, s: np.eye(len(z))[np.where(s, z * abs(1 - z), -np.inf).argmax()],
}


def idgp(z, s, c, g, ramp):
    p, r = softmax(z), expit(g)
    r[c.argmax()] = 1 - r[c.argmax()]
    v = s * (1 - r) / r
    return -(c + v / v.sum()) @ np.log(p) + ramp * c[s] @ np.log(c[s] / p[s])


def idgp_auxiliary(g, s, b, z, ramp, warm_up):
    r = expit(g)

    def bce(target):
        return -(target @ np.log(r) + (1 - target) @ np.log(1 - r))

    if warm_up:
        return bce(b)
    return bce(b) + bce(1.0 * s) - within(z, s) @ np.log(1 - r) + ramp * b[s] @ np.log(b[s] / r[s])


def gradient(function, z, step=1e-6):
    """Central differences."""
    steps = step * np.eye(len(z))
    return np.array([function(z + delta) - function(z - delta) for delta in steps]) / (2 * step)
