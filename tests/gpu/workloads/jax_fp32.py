"""JAX training with the highest precision of products. The cause is that they run on the FP32 lanes."""

import jax
import jax.numpy as jnp

from common import main, size


def loss_of(weights, x):
    for weight in weights:
        x = jax.nn.relu(x @ weight)
    return jnp.mean(x * x)


def build(fix=None):
    jax.config.update("jax_default_matmul_precision", "tensorfloat32" if fix else "highest")
    width = size(4096, 8)
    x = jax.random.normal(jax.random.key(9), (size(8192, 4), width))
    weights = [0.02 * jax.random.normal(jax.random.key(i), (width, width)) for i in range(4)]
    update = jax.jit(lambda old, x: jax.tree.map(lambda w, g: w - 1e-4 * g, old, jax.grad(loss_of)(old, x)))

    def step():
        nonlocal weights
        weights = update(weights, x)

    step.wait = lambda: jax.block_until_ready(weights)
    return step, len(x)


if __name__ == "__main__":
    main(build)
