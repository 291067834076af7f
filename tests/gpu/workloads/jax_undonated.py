"""A replay memory in JAX. The cause is that it is not donated, and so copied in each step."""

import os
import sys
import time

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# Keeps start-up short.
os.environ["XLA_FLAGS"] = (
    os.environ.get("XLA_FLAGS", "") + " --xla_gpu_enable_triton_gemm=false --xla_gpu_autotune_level=0"
).strip()

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

FIX = sys.argv[1:] == ["fix"]
SECONDS = float(os.environ.get("SECONDS_OF_WORK", 5))
CAPACITY = 524_288
FEATURES = 2048
BATCH = 16384
ARRIVALS = 1024


class Value(nn.Module):
    @nn.compact
    def __call__(self, x):
        for index in range(3):
            x = nn.relu(nn.Dense(FEATURES, use_bias=False, dtype=jnp.bfloat16, name=f"layer{index}")(x))
        return x.astype(jnp.float32).mean(axis=1)


def insert(memory, rows, cursor):
    return jax.lax.dynamic_update_slice_in_dim(memory, rows, cursor, axis=0)


def main():
    rng = np.random.default_rng(0)
    model = Value()
    optimizer = optax.sgd(1e-3)
    params = {}
    for index in range(3):
        kernel = rng.standard_normal((FEATURES, FEATURES), dtype=np.float32) * (2.0 / FEATURES) ** 0.5
        params[f"layer{index}"] = {"kernel": jax.device_put(kernel)}
    state = optimizer.init(params)
    arrivals = [jax.device_put(rng.standard_normal((ARRIVALS, FEATURES), dtype=np.float32)) for _ in range(2)]
    memory = jax.jit(lambda rows: jnp.tile(rows, (CAPACITY // ARRIVALS, 1)))(arrivals[0])

    def loss_fn(params, batch):
        return jnp.mean((model.apply({"params": params}, batch) - batch[:, 0]) ** 2)

    def learn(params, state, memory, picks):
        loss, grads = jax.value_and_grad(loss_fn)(params, memory[picks])
        updates, state = optimizer.update(grads, state, params)
        return optax.apply_updates(params, updates), state, loss

    learn = jax.jit(learn, donate_argnums=(0, 1))
    store = jax.jit(insert, donate_argnums=0) if FIX else jax.jit(insert)

    def step(index):
        nonlocal params, state, memory
        memory = store(memory, arrivals[index % 2], index * ARRIVALS % CAPACITY)
        picks = rng.integers(0, CAPACITY, BATCH, dtype=np.int32)
        params, state, loss = learn(params, state, memory, picks)
        return float(loss)

    for i in range(3):
        step(i)
    jax.block_until_ready(params)
    steps = 0
    start = time.perf_counter()
    while time.perf_counter() - start < SECONDS:
        step(steps)
        steps += 1
    jax.block_until_ready(params)
    elapsed = time.perf_counter() - start
    print(f"{steps} steps; {1000 * elapsed / steps:.3f} ms/step")


if __name__ == "__main__":
    main()
