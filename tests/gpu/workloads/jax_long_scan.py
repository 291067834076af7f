"""Discounted returns and normalised advantages for long rollouts."""

import os

import jax
import jax.numpy as jnp
import numpy as np

from common import main, size

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("XLA_FLAGS", "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false")


def accumulate(decay, delta, fix):
    if fix:
        return jax.lax.associative_scan(lambda a, b: (a[0] * b[0], a[1] * b[0] + b[1]), (decay, delta), reverse=True)[1]

    def body(carry, item):
        carry = item[1] + item[0] * carry
        return carry, carry

    return jax.lax.scan(body, jnp.zeros_like(delta[0]), (decay, delta), reverse=True)[1]


def build(fix=None):
    rng = np.random.default_rng(0)
    horizon, envs = size(4096, 16), size(512, 4)
    rewards = jax.device_put(rng.standard_normal((horizon, envs), dtype=np.float32))
    values = jax.device_put(rng.standard_normal((horizon + 1, envs), dtype=np.float32))
    alive = jax.device_put((rng.random((horizon, envs)) > 0.002).astype(np.float32))

    @jax.jit
    def targets(rewards, values, alive):
        delta = rewards + 0.99 * alive * values[1:] - values[:-1]
        advantage = accumulate(0.99 * 0.95 * alive, delta, fix)
        return (advantage - advantage.mean()) / (advantage.std() + 1e-8), advantage + values[:-1]

    def step():
        return jax.block_until_ready(targets(rewards, values, alive))

    return step, horizon * envs


if __name__ == "__main__":
    main(build)
