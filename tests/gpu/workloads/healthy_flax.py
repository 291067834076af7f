"""Healthy: a jitted Flax residual MLP in BF16 with donated state, data on the GPU, and the loss fetched one step
late.
"""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

from common import main


class Net(nn.Module):
    @nn.compact
    def __call__(self, x):
        dense = functools.partial(
            nn.Dense, dtype=jnp.bfloat16, use_bias=False, kernel_init=nn.initializers.uniform(1e-4)
        )
        for _ in range(4):
            x = x + dense(4096)(nn.gelu(dense(8192)(nn.RMSNorm(dtype=jnp.bfloat16)(x))))
        return x


def build(fix=None):
    x, net, tx = jax.random.normal(jax.random.key(0), (32768, 4096), jnp.bfloat16), Net(), optax.adamw(1e-5)
    params = jax.jit(net.init)(jax.random.key(1), x)
    state, last = tx.init(params), 0.0

    @functools.partial(jax.jit, donate_argnums=(0, 1))
    def update(params, state, x):
        loss, grads = jax.value_and_grad(lambda p: jnp.square(net.apply(p, x).astype(jnp.float32)).mean())(params)
        change, state = tx.update(grads, state, params)
        return optax.apply_updates(params, change), state, loss

    def step():
        nonlocal params, state, last
        params, state, loss = update(params, state, x)
        float(last)
        last = loss

    return step, 32768


if __name__ == "__main__":
    main(build)
