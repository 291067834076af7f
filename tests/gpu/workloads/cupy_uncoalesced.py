"""An ensemble of 1-D heat equations: each thread walks its own row, so no memory access is coalesced. Fix
`transposed`.
"""

import cupy as cp

from common import main

RODS, CELLS = 262144, 1024
SOURCE = r"""extern "C" __global__ void advance_rods(const float* __restrict__ u, float* __restrict__ v,
    long rod_stride, long cell_stride) {
    long base = (blockIdx.x * (long)blockDim.x + threadIdx.x) * rod_stride;
    float left = 0, here = u[base];
    for (int i = 0; i < 1023; i++) {
        float right = u[base + (i + 1) * cell_stride];
        v[base + i * cell_stride] = here + 0.2f * (left - 2 * here + right);
        left = here; here = right;
    }
}"""


def build(fix=None):
    advance = cp.RawKernel(SOURCE, "advance_rods")
    state = [cp.random.rand(RODS * CELLS, dtype=cp.float32), cp.zeros(RODS * CELLS, cp.float32)]
    strides = (1, RODS) if fix else (CELLS, 1)

    def step():
        for _ in range(4):
            advance((RODS // 256,), (256,), (*state, *map(cp.int64, strides)))
            state.reverse()
        return float(state[0][:65536].sum())

    return step, RODS


if __name__ == "__main__":
    main(build)
