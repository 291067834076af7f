"""Trains a Flax emulator of a climate model's column physics. The cause is that the update runs outside jax.jit."""

import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["XLA_FLAGS"] = (
    os.environ.get("XLA_FLAGS", "") + " --xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false"
)

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from common import main, size

WIDTH, DEPTH, BATCH = size(1024, 16), size(14, 2), size(8192, 8)


class Emulator(nn.Module):
    @nn.compact
    def __call__(self, x):
        for _ in range(DEPTH):
            x = x + nn.relu(nn.Dense(WIDTH, dtype=jnp.bfloat16)(x))
        return x


def build(fix=None):
    rng = np.random.default_rng(0)
    layers = {
        f"Dense_{i}": {
            "kernel": rng.standard_normal((WIDTH, WIDTH), np.float32) * 0.003,
            "bias": np.zeros(WIDTH, np.float32),
        }
        for i in range(DEPTH)
    }
    data = rng.standard_normal((2, BATCH, WIDTH), np.float32).astype(jnp.bfloat16)
    params, columns, tendencies = jax.device_put(({"params": layers}, *data))
    model, tx = Emulator(), optax.adamw(1e-4)
    opt_state = tx.init(params)

    @jax.jit
    @jax.grad
    def gradients(params, x, y):
        return optax.l2_loss(model.apply(params, x).astype(jnp.float32), y).mean()

    def train(params, opt_state, x, y):
        grads = gradients(params, x, y)
        updates, opt_state = tx.update(grads, opt_state, params)
        return optax.apply_updates(params, updates), opt_state

    if fix:
        train = jax.jit(train, donate_argnums=(0, 1))

    def step():
        nonlocal params, opt_state
        params, opt_state = train(params, opt_state, columns, tendencies)

    step.wait = lambda: jax.block_until_ready(params)
    return step, BATCH


if __name__ == "__main__":
    main(build)
