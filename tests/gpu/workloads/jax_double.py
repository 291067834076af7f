"""Smooths a catalogue into density maps. The cause is that jax_enable_x64 makes it run in float64."""

import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["XLA_FLAGS"] = os.environ.get("XLA_FLAGS", "") + " --xla_gpu_autotune_level=0"

import jax
import jax.numpy as jnp
import numpy as np

from common import main, size


@jax.jit
def density(pixels, galaxies, mass, scale):
    squared = sum((p[:, None] - g[None, :]) ** 2 for p, g in zip(pixels, galaxies, strict=True))
    return (mass * jnp.exp(squared * (-0.5 / scale**2))).sum(1) / (2 * jnp.pi * scale**2)


def build(fix=None):
    jax.config.update("jax_enable_x64", not fix)
    rng, count = np.random.default_rng(0), size(40960, 64)
    axis = np.linspace(-1, 1, size(256, 8))
    pixels = [grid.ravel() for grid in np.meshgrid(axis, axis)]
    pixels, galaxies, mass = jax.device_put(
        (pixels, list(rng.normal(0, 0.3, (2, count))), rng.lognormal(0, 0.5, count))
    )

    def step():
        return jax.block_until_ready([density(pixels, galaxies, mass, scale) for scale in (0.1, 0.15, 0.2, 0.3)])

    return step, 4


if __name__ == "__main__":
    main(build)
