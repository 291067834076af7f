"""Band-pass filters the channels of a sensor array."""

import cupy as cp
import numpy as np

from common import DRY, main, size, sync

xp = np if DRY else cp


def passband(samples, rate, low, high):
    freqs = np.fft.rfftfreq(samples, 1 / rate)
    gain = 1 / (1 + (freqs / high) ** 8) * (1 - 1 / (1 + (freqs / low) ** 8))
    return xp.asarray(gain.astype(np.complex64))


def bandpass(signal, gain):
    spectrum = xp.fft.rfft(signal)
    spectrum *= gain
    return xp.fft.irfft(spectrum)


def build(fix=None):
    channels, samples = size(512, 4), size(16384, 64)
    recording = xp.asarray(np.random.default_rng(0).standard_normal((channels, samples), dtype=np.float32))
    gain = passband(samples, 30000, 300, 6000)
    cleaned = xp.empty_like(recording)

    def step():
        if fix:
            cleaned[:] = bandpass(recording, gain)
        else:
            for channel in range(channels):
                cleaned[channel] = bandpass(recording[channel], gain)
        sync()

    return step, channels


if __name__ == "__main__":
    main(build)
