"""Images in another range or layout than a model or a view expects do not pass in silence."""

import numpy as np
import pytest

import pll_jax
from pll_jax import Dataset, InputError, PartialLabelClassifier

LABELS = np.arange(24) % 3
IMAGES = np.random.default_rng(0).integers(256, size=(24, 8, 8, 3), dtype=np.uint8)


def test_any_integers_in_range_are_bytes():
    assert Dataset(IMAGES.astype(int), LABELS).features.dtype == np.uint8
    np.testing.assert_array_equal(Dataset(IMAGES + np.int32(9), LABELS).features - 9, IMAGES)


@pytest.mark.parametrize(
    ("images", "settings", "words"),
    [
        (IMAGES.astype(float), {"augment": "simclr"}, "floats from 0 to 1"),
        (IMAGES / 255 - 0.5, {"augment": "rand"}, "floats from 0 to 1"),
        (IMAGES.transpose(0, 3, 1, 2), {"model": "convnet"}, "channels last"),
    ],
)
def test_a_method_refuses_images_that_it_would_ruin(images, settings, words):
    with pytest.raises(InputError, match=words):
        pll_jax.train(pll_jax.method("cc", epochs=1, **settings), Dataset(images, LABELS))


def test_new_images_are_held_against_those_of_training(tmp_path):
    forest = PartialLabelClassifier("pl-forest", {"trees": 2, "rounds": 0}).fit(IMAGES, LABELS)
    forest.save(tmp_path / "model")
    uses = (
        forest.predict,
        pll_jax.load_model(tmp_path / "model").predict,
        lambda images: Dataset(IMAGES, LABELS, test=Dataset(images, labels=LABELS)),
    )
    for use in uses:
        with pytest.raises(InputError, match="up to 1, and those of training up to 255"):
            use(IMAGES / 255)
        use(IMAGES // 64)  # Only dark.
        with pytest.raises(InputError, match="channels last"):
            use(IMAGES.transpose(0, 3, 1, 2))
    np.testing.assert_array_equal(forest.predict(IMAGES.reshape(24, -1)), forest.predict(IMAGES))
