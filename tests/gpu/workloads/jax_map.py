"""An ensemble of epidemic forecasts. The cause is that lax.map runs the members one by one."""

import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["XLA_FLAGS"] = os.environ.get("XLA_FLAGS", "") + " --xla_gpu_autotune_level=0"

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from common import main, size

MEMBERS, DISTRICTS, TICKS, DT = size(40, 3), size(3072, 16), size(240, 5), 0.5


class Scenario(eqx.Module):
    contact: jax.Array
    onset: jax.Array
    recovery: jax.Array
    seeded: jax.Array

    def tick(self, state):
        s, e, i = state
        pressure = 0.9 * i + 0.05 * (jnp.roll(i, 1) + jnp.roll(i, -1))
        exposed, ill = DT * self.contact * s * pressure, DT * self.onset * e
        return (s - exposed, e + exposed - ill, i + ill - DT * self.recovery * i), ill.mean()

    def incidence(self):
        start = (1 - self.seeded, jnp.zeros_like(self.seeded), self.seeded)
        return jax.lax.scan(lambda state, _: self.tick(state), start, length=TICKS)[1]


def build(fix=None):
    rng = np.random.default_rng(0)

    def draw(low, high, *shape):
        return jax.device_put(rng.uniform(low, high, (MEMBERS, *shape)).astype(np.float32))

    ensemble = Scenario(draw(0.2, 0.5, DISTRICTS), draw(0.2, 0.35), draw(0.1, 0.2), draw(0, 1e-3, DISTRICTS))

    @jax.jit
    def forecast(ensemble):
        curves = jax.vmap(Scenario.incidence)(ensemble) if fix else jax.lax.map(Scenario.incidence, ensemble)
        return curves.mean(0), curves.std(0)

    return lambda: jax.block_until_ready(forecast(ensemble)), MEMBERS


if __name__ == "__main__":
    main(build)
