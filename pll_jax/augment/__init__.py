"""Random changes to images, as pure, jitted functions of a key.

All but `mixup` take `(key, image)`, with one image of shape (h, w) or (h, w, c), either uint8 in
0..255 or float in 0..1, and return the same shape and dtype. `jax.vmap` makes one take a batch.
Options are keyword-only and, unless their docstring says otherwise, may be traced.

`VIEWS` maps a name to one of the usual sequences of them:

- "none"; "shift", which is `crop` alone, for digits and letters; "crop", which also mirrors.
- "cutout": `mirror`, `crop`, and `cutout` of a third of the side.
- "simclr": `resized_crop`, `mirror`, `colour_jitter` with chance 0.8, and `grey`.
- "rand": `resized_crop`, `mirror` and `rand_augment`.
- "auto": `mirror`, `crop`, `cutout`, and two of RandAugment's operations. They stand in for the
  AutoAugment sub-policy that the papers draw; the effect of that is unmeasured.

>>> keys, images = jax.random.split(jax.random.key(0), 4), jnp.ones((4, 8, 8, 3))
>>> jax.vmap(VIEWS["crop"])(keys, images).shape
(4, 8, 8, 3)
"""

from pll_jax.augment._colour import colour_jitter, grey
from pll_jax.augment._geometry import crop, cutout, mirror, resized_crop
from pll_jax.augment._mixup import mixup
from pll_jax.augment._rand_augment import rand_augment
from pll_jax.augment._views import VIEWS

__all__ = [
    "VIEWS",
    "colour_jitter",
    "crop",
    "cutout",
    "grey",
    "mirror",
    "mixup",
    "rand_augment",
    "resized_crop",
]
