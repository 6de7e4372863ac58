import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from pll_jax._numerics import convolution
from pll_jax._numerics.convolution import convolve, max_pool, scale_and_pool


def draw(*shapes):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape, dtype=np.float32) for shape in shapes]


def plain_convolve(images, kernel, stride=1):
    padding, layout = [(len(kernel) // 2,) * 2] * 2, ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(images, kernel, (stride,) * 2, padding, None, None, layout)


def plain_pool(images):
    return lax.reduce_window(images, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")


def with_gradients(function):
    def both(*arguments):
        value, pull_back = jax.vjp(function, *arguments)
        return value, *pull_back(draw(value.shape)[0])

    return both


def assert_same(function, reference, *arguments):
    with jax.default_matmul_precision("highest"):
        found, expected = jax.jit(function)(*arguments), jax.jit(reference)(*arguments)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5 * np.abs(theirs).max(), strict=True)


@pytest.mark.parametrize(
    ("shape", "size", "stride"),
    [
        ((2, 6, 5, 3), 3, 1),
        ((2, 7, 6, 1), 5, 2),
        ((2, 6, 7, 6), 3, 2),
        ((2, 6, 5, 6), 1, 2),
        ((2, 6, 5, 6), 5, 1),
        ((2, 9, 8, 6), 7, 2),
        ((2, 1, 2, 6), 3, 1),  # Smaller than the kernel.
        ((11, 8, 8, 32), 3, 1),  # Several blocks, the last of them not full.
    ],
)
def test_convolution_and_its_gradients_match_the_library(shape, size, stride):
    assert_same(
        with_gradients(lambda x, k: convolve(x, k, stride)),
        with_gradients(lambda x, k: plain_convolve(x, k, stride)),
        *draw(shape, (size, size, shape[-1], 7)),
    )


@pytest.mark.parametrize("axes", [(None, 0), (0, 0)])
def test_mapped_layers_inside_a_loop_match_the_library(axes):
    def looped(layer):
        mapped = jax.vmap(with_gradients(layer), axes)
        return lambda batches, kernels: lax.map(lambda x: mapped(x, kernels), batches)

    batches, kernels = draw((2, 3, 2, 6, 4, 5), (3, 3, 3, 5, 6))
    assert_same(
        looped(lambda x, k: max_pool(convolve(x, k))),
        looped(lambda x, k: plain_pool(plain_convolve(x, k))),
        batches[:, 0] if axes[0] is None else batches,
        kernels,
    )


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="reads the program made for a CPU")
def test_a_first_layer_computes_no_gradient_of_its_images():
    def convolutions(argnums):
        gradient = jax.grad(lambda x, k: convolve(x, k).sum(), argnums)
        return jax.jit(gradient).lower(*draw((2, 6, 6, 3), (3, 3, 3, 8))).as_text()

    assert "stablehlo.convolution" in convolutions((0, 1))
    assert "stablehlo.convolution" not in convolutions(1)


def test_an_even_kernel_is_refused():
    with pytest.raises(ValueError, match="odd size"):
        convolve(*draw((1, 4, 4, 1), (2, 2, 1, 1)))


@pytest.mark.parametrize("shape", [(2, 4, 6, 3), (2, 5, 7, 3)])
def test_pooling_matches_the_library_also_among_ties(shape):
    images = draw(shape)[0].round()
    assert_same(with_gradients(max_pool), with_gradients(plain_pool), images)


def test_scaling_by_factors_of_either_sign_comes_before_pooling():
    images, shift = draw((2, 5, 6, 3), (3,))
    assert_same(
        with_gradients(scale_and_pool),
        with_gradients(lambda x, factor, shift: plain_pool(x * factor + shift)),
        images,
        np.float32([1.5, -0.5, 0.25]),
        shift,
    )


def test_accelerators_get_the_same_layer_from_the_library(monkeypatch):
    def layer(x, kernel, factor, shift):
        return scale_and_pool(convolve(x, kernel, 2), factor, shift)

    def elsewhere(*arguments):
        monkeypatch.setattr(convolution, "on_cpu", lambda: False)
        assert "custom_vjp" not in str(jax.make_jaxpr(layer)(*arguments))
        return with_gradients(layer)(*arguments)

    assert_same(with_gradients(layer), elsewhere, *draw((2, 10, 8, 3), (3, 3, 3, 6), (6,), (6,)))
