"""Standardises measured spectra and projects them on a basis, with CuPy."""

import cupy as cp
import numpy as np

from common import DRY, main, size

SOURCE = r"""
extern "C" __global__ void standardise(const float* x, float* y, int rows, int cols) {
    long long id = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    long long row = id / GROUP;
    int first = id % GROUP;
    if (row >= rows) return;
    const float* in = x + row * cols;
    float* out = y + row * cols;
    float sum = 0.f, squares = 0.f;
    for (int c = first; c < cols; c += GROUP) {
        float v = in[c];
        sum += v;
        squares += v * v;
    }
    for (int d = GROUP / 2; d > 0; d /= 2) {
        sum += __shfl_xor_sync(0xffffffffu, sum, d);
        squares += __shfl_xor_sync(0xffffffffu, squares, d);
    }
    float mean = sum / cols;
    float scale = rsqrtf(squares / cols - mean * mean + 1e-6f);
    for (int c = first; c < cols; c += GROUP)
        out[c] = (in[c] - mean) * scale;
}
"""


def build(fix=None):
    rows, cols = size(524288, 1024), size(1024, 32)
    group = 32 if fix else 1
    xp = np if DRY else cp
    rng = np.random.default_rng(0)
    spectra = xp.tile(xp.asarray(rng.random((1024, cols), np.float32)), (rows // 1024, 1))
    basis = xp.asarray(rng.standard_normal((cols, 32), np.float32))
    clean = xp.zeros_like(spectra)
    scores = xp.empty((rows, 32), np.float32)
    kernel = None if DRY else cp.RawKernel(SOURCE, "standardise", options=(f"-DGROUP={group}",))

    def step():
        if not DRY:
            kernel((rows * group // 256,), (256,), (spectra, clean, np.int32(rows), np.int32(cols)))
        xp.dot(clean, basis, out=scores)

    return step, rows


if __name__ == "__main__":
    main(build)
