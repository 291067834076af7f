"""A filter in CuPy. The cause is the transform's prime length."""

import cupy as cp

from common import main


def build(fix=None):
    length = 131072 if fix else 131071
    echoes = cp.ones((1024, length), cp.complex64)

    def step():
        spectrum = cp.fft.fft(echoes)
        cp.fft.ifft(spectrum)

    return step, len(echoes)


if __name__ == "__main__":
    main(build)
