"""A stencil in JAX without jit. The cause is a pass over memory for each operation."""

import os
import sys
import time

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np

FIX = sys.argv[1:] == ["fix"]
SECONDS = float(os.environ.get("SECONDS_OF_WORK", 5))
SIZE = 8192
SUBSTEPS = 10
DT = 0.1


def evolve(u):
    vertical = jnp.roll(u, 1, axis=0) + jnp.roll(u, -1, axis=0)
    horizontal = jnp.roll(u, 1, axis=1) + jnp.roll(u, -1, axis=1)
    laplacian = vertical + horizontal - 4.0 * u
    reaction = u - u * u * u
    return u + DT * (0.8 * laplacian + reaction)


def main():
    rng = np.random.default_rng(0)
    field = jax.device_put(rng.random((SIZE, SIZE), dtype=np.float32)) - 0.5
    advance = jax.jit(evolve) if FIX else evolve

    def step():
        nonlocal field
        for _ in range(SUBSTEPS):
            field = advance(field)

    for _i in range(2):
        step()
    field.block_until_ready()
    steps = 0
    start = time.perf_counter()
    while time.perf_counter() - start < SECONDS:
        step()
        steps += 1
        if steps % 2 == 0:
            field.block_until_ready()
    field.block_until_ready()
    elapsed = time.perf_counter() - start
    print(f"{steps} steps; {1000 * elapsed / steps:.3f} ms/step")


if __name__ == "__main__":
    main()
