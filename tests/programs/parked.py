"""Parks a thread in each kind of frame, prints a line, and holds the GIL until its input ends."""

import asyncio
import contextlib
import ctypes
import functools
import queue
import threading

PR_SET_PTRACER, PR_SET_PTRACER_ANY = 0x59616D61, ctypes.c_ulong(-1)
arrivals = queue.SimpleQueue()
never_free = threading.Lock()
never_free.acquire()


def park():
    # On one line, so that the stack is final once the arrival is seen.
    return arrivals.put(None), never_free.acquire()


def generators():
    def inner():
        yield 1
        yield park()

    def outer():
        yield from inner()

    list(outer())


def coroutines():
    async def batches():
        await asyncio.sleep(0)
        yield park()

    async def consume():
        async for _ in batches():
            pass

    async def main():
        await consume()

    asyncio.run(main())


def passing_through(function):
    @functools.wraps(function)
    def wrapper():
        return function()

    return wrapper


@passing_through
@functools.cache
@contextlib.contextmanager(lambda: (yield))()
def decorators():
    park()


def comprehensions():
    return [
        {key: sum(park() for _ in range(1)) for key in "a"}  # Up to Python 3.11, each has a frame.
        for _ in range(1)
    ]


def größe():
    def 模型():
        def 𠮷():
            park()

        𠮷()

    模型()


def classes():
    class Model:
        def __init__(self):
            self.size = self.weights

        @property
        def weights(self):
            return sorted([0], key=lambda _: park())

    class Body:
        model = Model()


def handlers():
    try:
        raise ValueError
    except ValueError:
        with contextlib.ExitStack() as stack:
            stack.callback(park)


def evaluated():
    exec(compile("\n" * 70_000 + "park()", "<generated>", "exec"))


def recursion(depth=200):
    return recursion(depth - 1) if depth else park()


def holds_the_gil():
    libc = ctypes.PyDLL(None)
    # Yama would let only this process's ancestors read it.
    libc.prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0)
    return libc.write(1, b"parked\n", 7), libc.getchar()


for target in [generators, coroutines, decorators, comprehensions, größe, classes, handlers, evaluated, recursion]:
    threading.Thread(target=target, daemon=True).start()
    arrivals.get()
holds_the_gil()
