"""A jitted JAX training step on batches of many lengths. The cause is a compilation for each new shape."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np

from common import main, size


def loss_of(weights, table, tokens):
    x = table[tokens]
    for weight in weights:
        x = x + jax.nn.gelu(x @ weight)
    return jnp.mean(jnp.square(x.astype(jnp.float32)))


@jax.jit
def update(weights, table, tokens):
    return jax.tree.map(lambda w, g: w - 1e-4 * g, weights, jax.grad(loss_of)(weights, table, tokens))


def build(fix=None):
    width = size(4096, 8)
    table = 0.1 * jax.random.normal(jax.random.key(0), (1000, width), jnp.bfloat16)
    weights = [0.01 * jax.random.normal(jax.random.key(i), (width, width), jnp.bfloat16) for i in range(6)]
    lengths = (512 - 8 * (i // 25 % 32) for i in itertools.count())

    def step():
        nonlocal weights
        tokens = np.random.randint(1000, size=(size(32, 1), next(lengths)))
        if fix:
            tokens = np.pad(tokens, ((0, 0), (0, 512 - tokens.shape[1])))
        weights = update(weights, table, tokens)

    step.wait = lambda: jax.block_until_ready(weights)
    return step, 32


if __name__ == "__main__":
    main(build)
