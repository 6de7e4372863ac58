"""CPU time of each named view on a batch, against Pillow on one image at a time.

python -m benchmarks.views [NAME ...] [--store]

The batch is 64 uint8 images of 32 x 32 x 3. Both sides go from one array to another.
"""

import math
import random
import statistics
import time
from collections.abc import Callable
from functools import partial

import jax
import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from benchmarks import _figures
from pll_jax.augment import VIEWS

Picture = Image.Image
ENHANCERS = {
    "brightness": ImageEnhance.Brightness,
    "contrast": ImageEnhance.Contrast,
    "colour": ImageEnhance.Color,
    "sharpness": ImageEnhance.Sharpness,
}


def _enhance(name: str, image: Picture, magnitude: float) -> Picture:
    return ENHANCERS[name](image).enhance(0.05 + 0.9 * magnitude)


def _affine(entry: int, image: Picture, magnitude: float) -> Picture:
    matrix = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0]
    matrix[entry] = (0.6 * magnitude - 0.3) * {2: image.width, 5: image.height}.get(entry, 1)
    return image.transform(image.size, Image.Transform.AFFINE, matrix)


# RandAugment's operations, of an image and a magnitude in [0, 1).
OPERATIONS: dict[str, Callable[[Picture, float], Picture]] = {
    "identity": lambda image, _: image,
    "autocontrast": lambda image, _: ImageOps.autocontrast(image),
    "equalise": lambda image, _: ImageOps.equalize(image),
    "posterise": lambda image, magnitude: ImageOps.posterize(image, 4 + int(4 * magnitude)),
    "solarise": lambda image, magnitude: ImageOps.solarize(image, 256 * magnitude),
    **{name: partial(_enhance, name) for name in ENHANCERS},
    "rotate": lambda image, magnitude: image.rotate(60 * magnitude - 30),
    "shear_x": partial(_affine, 1),
    "shear_y": partial(_affine, 3),
    "shift_x": partial(_affine, 2),
    "shift_y": partial(_affine, 5),
}


def _mirror(rng: random.Random, image: Picture) -> Picture:
    return ImageOps.mirror(image) if rng.random() < 0.5 else image


def _crop(rng: random.Random, image: Picture) -> Picture:
    # Pillow cannot pad by reflection; torchvision also goes through NumPy for it.
    pixels, (width, height) = np.asarray(image), image.size
    down, right = (height + 4) // 8, (width + 4) // 8
    padded = np.pad(pixels, [(down, down), (right, right), (0, 0)][: pixels.ndim], "reflect")
    top, left = rng.randint(0, 2 * down), rng.randint(0, 2 * right)
    return Image.fromarray(padded[top : top + height, left : left + width])


def _cutout(rng: random.Random, image: Picture, size: float, fill: str = "black") -> Picture:
    side, image = round(size * min(image.size)), image.copy()
    left, top = (rng.randrange(length) - side // 2 for length in image.size)
    image.paste(fill, (left, top, left + side, top + side))
    return image


def _resized_crop(rng: random.Random, image: Picture) -> Picture:
    for _ in range(10):
        area, aspect = rng.uniform(0.2, 1), (4 / 3) ** rng.uniform(-1, 1)
        width = max(round(image.width * math.sqrt(area * aspect)), 1)
        height = max(round(image.height * math.sqrt(area / aspect)), 1)
        if width <= image.width and height <= image.height:
            left, top = rng.randint(0, image.width - width), rng.randint(0, image.height - height)
            window = image.crop((left, top, left + width, top + height))
            return window.resize(image.size, Image.Resampling.BILINEAR)
    return image


def turn_hue(image: Picture, turns: float) -> Picture:
    if image.mode == "L":
        return image
    hue, saturation, value = image.convert("HSV").split()
    hue = Image.fromarray(np.asarray(hue) + np.uint8(round(turns * 255) % 256))
    return Image.merge("HSV", (hue, saturation, value)).convert("RGB")


def _colour_jitter(rng: random.Random, image: Picture) -> Picture:
    if rng.random() < 0.8:
        for name in rng.sample(["brightness", "contrast", "colour", "hue"], 4):
            if name == "hue":
                image = turn_hue(image, rng.uniform(-0.1, 0.1))
            else:
                image = ENHANCERS[name](image).enhance(rng.uniform(0.6, 1.4))
    return image


def _grey(rng: random.Random, image: Picture) -> Picture:
    return image.convert("L").convert(image.mode) if rng.random() < 0.2 else image


def _operations(rng: random.Random, image: Picture, count: int) -> Picture:
    for operation in rng.choices(list(OPERATIONS.values()), k=count):
        image = operation(image, rng.random())
    return image


def _rand_augment(rng: random.Random, image: Picture) -> Picture:
    return _cutout(rng, _operations(rng, image, 3), rng.uniform(0, 0.5), "rgb(125,123,114)")


_STEPS: dict[str, list[Callable[[random.Random, Picture], Picture]]] = {
    "none": [],
    "crop": [_mirror, _crop],
    "shift": [_crop],
    "cutout": [_mirror, _crop, partial(_cutout, size=1 / 3)],
    "simclr": [_resized_crop, _mirror, _colour_jitter, _grey],
    "rand": [_resized_crop, _mirror, _rand_augment],
    "auto": [_mirror, _crop, partial(_cutout, size=0.5), partial(_operations, count=2)],
}


def pillow_view(name: str) -> Callable[[random.Random, np.ndarray], np.ndarray]:
    """`VIEWS[name]` in Pillow, as a function of a `random.Random` and one uint8 image."""
    return partial(_run, _STEPS[name])


def _run(steps: list[Callable], rng: random.Random, pixels: np.ndarray) -> np.ndarray:
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
    for step in steps:
        image = step(rng, image)
    return np.asarray(image).reshape(pixels.shape)


def _milliseconds(work: Callable[[], object], rounds: int = 5, calls: int = 10) -> float:
    times = []
    for _ in range(rounds):
        began = time.process_time()
        for _ in range(calls):
            work()
        times.append((time.process_time() - began) * 1000 / calls)
    return statistics.median(times)


def _measure(name: str, images: np.ndarray) -> dict[str, float]:
    keys, batch = jax.random.split(jax.random.key(0), len(images)), jax.device_put(images)
    began = time.process_time()
    compiled = jax.jit(jax.vmap(VIEWS[name])).lower(keys, batch).compile()
    compiling = time.process_time() - began
    ours = _milliseconds(lambda: compiled(keys, batch).block_until_ready())
    view, rng = pillow_view(name), random.Random(0)
    pillow = _milliseconds(lambda: np.stack([view(rng, image) for image in images]))
    return {"JAX, ms": ours, "Pillow, ms": pillow, "compiling, s": compiling}


def main() -> None:
    parser = _figures.parser(__doc__)
    parser.add_argument("names", nargs="*", default=list(_STEPS), metavar="NAME")
    args = parser.parse_args()
    images = np.random.default_rng(0).integers(256, size=(64, 32, 32, 3), dtype=np.uint8)
    figures = _figures.Figures("views", args.store)
    for name in args.names:
        figures.add(name, _measure(name, images))


if __name__ == "__main__":
    main()
