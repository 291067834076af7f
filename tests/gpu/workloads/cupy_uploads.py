"""Iterative image reconstruction. The cause is that each iteration uploads the matrix twice."""

import cupy as cp
import numpy as np

from common import main, size

BINS, VOXELS, SLICES = size(8192, 48), size(9216, 36), size(512, 4)


class Scanner:
    def __init__(self, response):
        self.response = response

    def project(self, image):
        return cp.asarray(self.response) @ image

    def backproject(self, sinogram):
        return cp.asarray(self.response).T @ sinogram


def build(fix=None):
    rng = np.random.default_rng(0)
    response = rng.random((BINS, VOXELS), np.float32)
    response /= response.sum(0)
    counts = cp.asarray(rng.poisson(20, (BINS, SLICES)).astype(np.float32))
    image = cp.asarray(np.ones((VOXELS, SLICES), np.float32))
    scanner = Scanner(cp.asarray(response) if fix else response)

    def step():
        nonlocal image
        image *= scanner.backproject(counts / (scanner.project(image) + 1e-3))
        cp.cuda.get_current_stream().synchronize()

    return step, SLICES


if __name__ == "__main__":
    main(build)
