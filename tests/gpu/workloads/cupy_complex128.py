"""Wave propagation in CuPy. The cause is a complex128 array from NumPy, which widens the rest."""

import os
import sys
import time

import cupy as cp
import numpy as np

FIX = sys.argv[1:] == ["fix"]
SECONDS = float(os.environ.get("SECONDS_OF_WORK", 5))
SIZE = 1024
BEAMS = 16
SCREENS = 8


def main():
    rng = np.random.default_rng(0)
    axis = np.linspace(-1.0, 1.0, SIZE)
    aperture = np.exp(-8.0 * (axis[:, None] ** 2 + axis[None, :] ** 2)).astype(np.complex64)
    tilts = np.exp(5j * np.arange(BEAMS)[:, None, None] * axis[None, None, :]).astype(np.complex64)
    beams = cp.asarray(tilts) * cp.asarray(aperture)
    screens = []
    for _ in range(SCREENS):
        screens.append(cp.asarray(np.exp(0.1j * rng.random((SIZE, SIZE))).astype(np.complex64)))
    k = np.fft.fftfreq(SIZE)
    fresnel = np.exp(-40j * (k[:, None] ** 2 + k[None, :] ** 2)) / SIZE**2
    propagator = cp.asarray(fresnel.astype(np.complex64)) if FIX else cp.asarray(fresnel)

    def step(index):
        wave = beams
        for depth in range(SCREENS):
            wave = wave * screens[(index + depth) % SCREENS]
            spectrum = cp.fft.fft2(wave)
            spectrum = spectrum * propagator
            wave = cp.fft.ifft2(spectrum, norm="forward")
        return wave

    for i in range(3):
        step(i)
    cp.cuda.Device().synchronize()
    steps = 0
    start = time.perf_counter()
    while time.perf_counter() - start < SECONDS:
        step(steps)
        steps += 1
        if steps % 10 == 0:
            cp.cuda.Device().synchronize()
    cp.cuda.Device().synchronize()
    elapsed = time.perf_counter() - start
    print(f"{steps} steps; {1000 * elapsed / steps:.3f} ms/step")


if __name__ == "__main__":
    main()
