"""A small recurrent network in JAX, without jit. The cause is a launch for each operation."""

import jax
import jax.numpy as jnp

from common import main


def run(state, weight):
    for _ in range(40):
        gate = 1 / (1 + jnp.exp(-(state @ weight)))
        state = gate * jnp.tanh(state) + (1 - gate) * state
    return state


def build(fix=None):
    state, weight = jnp.ones((64, 256)), 0.05 * jax.random.normal(jax.random.key(0), (256, 256))
    advance = jax.jit(run) if fix else run

    def step():
        nonlocal state
        state = advance(state, weight)

    step.wait = lambda: state.block_until_ready()
    return step, 40


if __name__ == "__main__":
    main(build)
