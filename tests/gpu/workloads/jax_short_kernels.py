"""Encodes sets of points with a Flax network."""

import os

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("XLA_FLAGS", "--xla_gpu_enable_triton_gemm=false --xla_gpu_autotune_level=0")

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from common import main, size


class SetEncoder(nn.Module):
    width: int

    @nn.compact
    def __call__(self, points):
        for _ in range(4):
            points = nn.relu(nn.Dense(self.width, dtype=jnp.bfloat16)(points))
        return points.max(axis=0)


def build(fix=None):
    sets, points = size(2048, 4), size(128, 8)
    rng = np.random.default_rng(0)
    model = SetEncoder(size(1536, 16))
    clouds = rng.standard_normal((sets, points, 32), np.float32).astype(jnp.bfloat16)
    shapes = jax.eval_shape(lambda: model.init(jax.random.key(0), clouds[0]))
    params = jax.tree.map(lambda s: (0.03 * rng.standard_normal(s.shape, np.float32)).astype(jnp.bfloat16), shapes)
    params, clouds = jax.device_put((params, clouds))
    codes = None

    @jax.jit
    def encode(params, clouds):
        def one(cloud):
            return model.apply(params, cloud)

        if fix:
            return jax.vmap(one)(clouds)
        return jax.lax.map(one, clouds)

    def step():
        nonlocal codes
        codes = encode(params, clouds)

    step.wait = lambda: jax.block_until_ready(codes)
    return step, sets


if __name__ == "__main__":
    main(build)
