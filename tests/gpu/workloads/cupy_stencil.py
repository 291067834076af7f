"""A reaction and diffusion solver in CuPy. The cause is a pass over memory for each arithmetic operation."""

import cupy

from common import main


def advance(u, north, south, east, west):
    return u + 0.1 * (north + south + east + west - 4 * u) + 0.01 * u * (1 - u)


def build(fix=None):
    u = cupy.random.random((8194, 8194), dtype=cupy.float32)
    rule = cupy.fuse(advance) if fix else advance

    def step():
        u[1:-1, 1:-1] = rule(u[1:-1, 1:-1], u[:-2, 1:-1], u[2:, 1:-1], u[1:-1, 2:], u[1:-1, :-2])

    return step, 1


if __name__ == "__main__":
    main(build)
