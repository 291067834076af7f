#!/usr/bin/env python3
"""The tracker's power under loads that switch on and off, beside the energy counter's. It needs PyTorch.

If each power sample were the mean since the one before, a wave would read the same at any period. Those that are
locked to the samples' own spacing show whether it is.
"""

import time

import pynvml
import torch

import gpufacts

PERIODS_MS = (7, 10, 13, 20, 27, 40, 53, 100, 200)
SECONDS_OF_A_WAVE = 3
SECONDS_TO_SETTLE = 0.3
WIDTH = 4096


def counter_at_its_next_move() -> tuple[float, float]:
    """The time and the joules."""
    board = pynvml.nvmlDeviceGetHandleByIndex(0)
    before = pynvml.nvmlDeviceGetTotalEnergyConsumption(board)
    while (now := pynvml.nvmlDeviceGetTotalEnergyConsumption(board)) == before:
        pass
    return time.perf_counter(), now / 1e3


def play_wave(tracker: gpufacts.Tracker, period: float) -> None:
    # Small whole numbers keep the load below the power cap, which would bend the wave.
    matrix = torch.randint(2, (WIDTH, WIDTH), device="cuda").bfloat16()
    start = time.perf_counter()
    for cycle in range(round(SECONDS_OF_A_WAVE / period)):
        with tracker.region("on"):
            while time.perf_counter() < start + (cycle + 0.5) * period:
                torch.mm(matrix, matrix)
                torch.cuda.synchronize()
        with tracker.region("off"):
            while time.perf_counter() < start + (cycle + 1) * period:
                pass


def main() -> None:
    pynvml.nvmlInit()
    tracker = gpufacts.Tracker(0)
    play_wave(tracker, 0.1)
    print("period, ms   tracker, W   counter, W   error   on, W   off, W")
    for milliseconds in PERIODS_MS:
        for name in ("wave", "on", "off"):
            tracker.reset(name)
        time.sleep(SECONDS_TO_SETTLE)
        start, joules_before = counter_at_its_next_move()
        with tracker.region("wave"):
            play_wave(tracker, milliseconds / 1e3)
            end, joules_after = counter_at_its_next_move()
        counter = (joules_after - joules_before) / (end - start)
        ours, on, off = (tracker.summary(name).power_mean for name in ("wave", "on", "off"))
        assert ours is not None
        print(
            f"{milliseconds:10} {ours:12.0f} {counter:12.0f} {100 * (ours / counter - 1):+6.1f}% {on:7.0f} {off:8.0f}"
        )


if __name__ == "__main__":
    main()
