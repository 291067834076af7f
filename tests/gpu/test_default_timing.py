"""A tracker without options, in each framework. These need the GPU to themselves."""

import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Each gives `work`, which launches about 25 ms of products, and `wait`.
TORCH = """
    import torch
    x = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
    def work():
        for _ in range(PRODUCTS): x @ x
    wait = torch.cuda.synchronize
"""
CUPY = """
    import types, cupy, cupyx
    x = cupy.random.randn(8192, 8192, dtype="float32").astype("float16")
    def work():
        for _ in range(PRODUCTS): x @ x
    wait = cupy.cuda.Device().synchronize
"""
JAX = """
    import jax
    x = last = jax.random.normal(jax.random.key(0), (8192, 8192), "bfloat16")
    multiply = jax.jit(lambda x: x @ x)
    def work():
        global last
        for _ in range(PRODUCTS): last = multiply(x)
    wait = lambda: last.block_until_ready()
"""
CHECKS = """
    PRODUCTS = 16
    FLOPS = PRODUCTS * 2 * 8192**3
    tracker = gpufacts.Tracker()

    def check(name, launch, flops=FLOPS):
        launch(), wait()
        start = time.perf_counter()
        for _ in range(8):
            with tracker.region(name, flops=flops):
                launch()
        wait()
        truth, each = (time.perf_counter() - start) / 8, [one.seconds for one in measured(tracker, name)]
        print(f"{name}: {sum(each) / 8:.5f} s of {truth:.5f}, least {min(each):.5f}, MFU", tracker.summary(name).mfu)
        assert len(each) == 8 and math.isclose(sum(each) / 8, truth, rel_tol=0.05) and min(each) > 0.7 * truth

    def check_loading(launch):
        for seconds in [0.005, 0.06]:
            launch()
            with tracker.region("loading"):
                time.sleep(seconds)
            wait()
            (loading,) = measured(tracker, "loading")
            assert seconds <= loading.seconds < seconds + 0.002, loading

    with tracker.region("warm-up"):
        work()
    check("step", work), check("step without FLOPs", work, 0), check_loading(work)
    check("step that waits", lambda: (work(), wait()))
"""
MORE_CHECKS = {
    TORCH: """
        side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        def on_side():
            with torch.cuda.stream(side): work()
        check("side stream", on_side), check_loading(on_side)
        urgent = torch.cuda.Stream(priority=-3)
        def on_urgent():
            with torch.cuda.stream(urgent): work()
        check("side stream of the highest priority", on_urgent)
        check("joined side stream", lambda: (on_side(), torch.cuda.current_stream().wait_stream(side)))
        with torch.cuda.stream(side):
            check("current side stream", work)
        with tracker.region("capture"), torch.cuda.graph(graph), tracker.region("captured"):
            work()
        assert (tracker.summary("capture").count, tracker.summary("captured").untimed) == (1, 1)
        check("replay", graph.replay)

        batch, copy = torch.zeros(2**20).pin_memory(), torch.zeros(2**20, device="cuda")
        for seconds in [0.01, 0.04]:
            work()
            start = time.perf_counter()
            with tracker.region("copying"):
                time.sleep(seconds), copy.copy_(batch, non_blocking=True)
            block = time.perf_counter() - start
            wait()
            (copying,) = measured(tracker, "copying")
            assert seconds <= copying.seconds < block + 0.002, (copying, block)

        def load():
            with tracker.region("thread"):
                time.sleep(0.01)
        loader = threading.Thread(target=load)
        loader.start(), time.sleep(0.003), work(), loader.join(), wait()
        assert 0.01 <= tracker.summary("thread").seconds < 0.016, tracker.summary("thread")

        for waits in [False, True]:
            with tracker.region("other name"):
                work()
            with tracker.region("waits at times"):
                work(), waits and wait()
            wait()
        queued, waited = measured(tracker, "waits at times")
        assert math.isclose(waited.seconds, queued.seconds, rel_tol=0.25), (queued, waited)

        unheard = torch.Stream("cuda")
        for _ in range(2000):
            with tracker.region("empty"): pass
        def on_unheard():
            with unheard: work()
        check("side stream that torch.cuda did not make", on_unheard)
    """,
    CUPY: """
        for is_free in [False, True]:
            side = cupy.cuda.Stream(non_blocking=is_free)
            with side:
                check(f"current side stream {is_free}", work), check_loading(work)
                side.begin_capture()
                with tracker.region(f"captured {is_free}"):
                    x.data.memset_async(0, 4, side)
                side.end_capture().launch()
            wait()
            assert tracker.summary(f"captured {is_free}").untimed == 1
            def on_side():
                with side: work()
            check(f"side stream {is_free}", on_side), check_loading(on_side)

        def on_a_passing_stream():
            with cupy.cuda.Stream(non_blocking=True): work()
        with tracker.region("passing"):
            on_a_passing_stream()
        wait()
        assert tracker.summary("passing").seconds > 0.7 * tracker.summary("step").seconds / 8

        pinned, target = cupyx.empty_pinned(2**29, "int8"), cupy.empty(2**29, "int8")
        check("copy", lambda: target.set(pinned, stream=side), 0)

        def churn():
            for _ in range(20_000):
                with cupy.cuda.Stream(non_blocking=True) as stream: target.data.memset_async(0, 2**20, stream)
            finished.append(True)
        finished = []
        threads = [threading.Thread(target=churn) for _ in range(2)]
        for thread in threads: thread.start()
        while any(thread.is_alive() for thread in threads):
            with tracker.region("beside streams that come and go"): pass
        wait()
        assert len(finished) == 2 and tracker.summary("beside streams that come and go").count > 100

        foreign = cupy.cuda.runtime.streamCreateWithFlags(cupy.cuda.runtime.streamNonBlocking)
        with tracker.region("foreign"):
            target.data.memset_async(0, 2**29, types.SimpleNamespace(ptr=foreign))
        assert "add_stream" in tracker.summary("foreign").reason("energy")
    """,
    JAX: """
        fresh = gpufacts.Tracker()
        def traced(x):
            with fresh.region("traced"):
                return x + 1
        assert [step.primitive.name for step in jax.make_jaxpr(traced)(1.0).eqns] == ["add"]
    """,
}


@pytest.mark.parametrize("framework", MORE_CHECKS, ids=["pytorch", "cupy", "jax"])
def test_regions_hold_their_kernels(run_python, framework):
    run_python(framework, CHECKS, MORE_CHECKS[framework], XLA_PYTHON_CLIENT_PREALLOCATE="false")


CAPTURES = {
    TORCH: """
        stream, small = torch.cuda.Stream(), torch.zeros(8, device="cuda")
        def capture():
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.stream(stream):
                graph.capture_begin(), small.add_(1), graph.capture_end()
        def warm_up():
            with torch.cuda.stream(stream): small.add_(1), work()
    """,
    CUPY: """
        stream = cupy.cuda.Stream(non_blocking=True)
        def capture():
            stream.begin_capture(), x.data.memset_async(0, 4, stream), stream.end_capture()
        def warm_up():
            with stream: work()
    """,
}


@pytest.mark.parametrize("framework", CAPTURES, ids=["pytorch", "cupy"])
def test_another_threads_regions_harm_no_capture(run_python, framework):
    script = """
        PRODUCTS, tracker, has_ended = 4, gpufacts.Tracker(), False
        with tracker.region("warm-up"):
            warm_up()
        def run_regions():
            while not has_ended:
                with tracker.region("beside"): pass
        other = threading.Thread(target=run_regions, daemon=True)
        other.start()
        for _ in range(20_000): capture()
        has_ended = True
        other.join()
        beside = tracker.summary("beside")
        assert beside.count + beside.untimed > 1000
    """
    run_python(framework, CAPTURES[framework], script)


def test_plain_cuda(binary, library_environment, tmp_path):
    source, program = Path(__file__).parent / "programs/timed_regions.cu", tmp_path / "timed_regions"
    flags = ["-arch=native", f"-I{ROOT / 'include'}", f"-L{binary.parent}", "-lgpufacts"]
    subprocess.run(["nvcc", source, "-o", program, *flags], check=True)
    subprocess.run([program], env=library_environment, check=True)
