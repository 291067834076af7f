"""A scan in JAX that reports each turn to Python. The cause is that callback."""

import jax
import jax.numpy as jnp

from common import main

history = []


def report(value):
    history.append(float(value))


def build(fix=None):
    def move(x, _):
        x = jnp.sin(x) + jnp.roll(x, 1)
        if not fix:
            jax.debug.callback(report, x.mean())
        return x, x.mean()

    advance = jax.jit(lambda x: jax.lax.scan(move, x, length=100))
    start = jnp.ones(4_000_000)
    return lambda: advance(start)[1].block_until_ready(), 100


if __name__ == "__main__":
    main(build)
