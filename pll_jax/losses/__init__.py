"""Pure, jitted, per-example losses for partial labels.

Each takes `logits` of shape (..., q) and a mask of `candidates` of any dtype, and returns one
loss per row, in float32 or wider. Positive entries mark the candidates, so a mask may be 0/1 or
-1/+1, and weights such as [0.9, 0.1, 0.001] make a full set. For those, use `cross_entropy`.
Options are keyword-only and may be traced.

A row with no candidate is padding: its loss and gradient are 0. A class whose logit is -inf is
padding too, and changes nothing.

In the formulas S is the candidate set, S' its complement, z the logits, p = softmax(z), and P(S)
the probability that falls on S.

Being jitted, they cannot be pickled. To send one to another process, wrap it in a module-level
function of your own. `rc` and `cavl` are other names of `proden`, and `rc_weights` of
`proden_weights`.
"""

from pll_jax.losses._averaged import abs_gce, abs_mae, clpl, libra
from pll_jax.losses._binary import binary_probability, pll_bc, pll_bc_avg, pll_bc_max
from pll_jax.losses._consistency import (
    contrastive,
    crdpll,
    cross_entropy,
    dirk_targets,
    non_candidate,
)
from pll_jax.losses._decomposed import idgp, idgp_auxiliary
from pll_jax.losses._likelihood import cc, mcl_exp, mcl_log, naive
from pll_jax.losses._weighted import (
    cavl,
    cavl_weights,
    lwc,
    lws,
    lws_weights,
    proden,
    proden_weights,
    rc,
    rc_weights,
    uniform_weights,
)

__all__ = [
    "abs_gce",
    "abs_mae",
    "binary_probability",
    "cavl",
    "cavl_weights",
    "cc",
    "clpl",
    "contrastive",
    "crdpll",
    "cross_entropy",
    "dirk_targets",
    "idgp",
    "idgp_auxiliary",
    "libra",
    "lwc",
    "lws",
    "lws_weights",
    "mcl_exp",
    "mcl_log",
    "naive",
    "non_candidate",
    "pll_bc",
    "pll_bc_avg",
    "pll_bc_max",
    "proden",
    "proden_weights",
    "rc",
    "rc_weights",
    "uniform_weights",
]
