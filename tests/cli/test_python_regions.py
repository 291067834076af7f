"""Regions in Python."""

import pytest

from harness.runner import IS_SANITIZED

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="Python cannot load a sanitized library")

TRACKER = """
        import asyncio, copy, ctypes, math, pickle, subprocess, sys, threading, time, types
        tracker = gpufacts.Tracker(0, timing="gpu")
        def measured(name, tracker=tracker):
            tracker.summary(name)
            return tracker.take(name)
"""
CUDA = """
        from types import SimpleNamespace as Namespace
        cuda, (context, stream, other) = ctypes.CDLL("libcuda.so.1"), (ctypes.c_void_p() for _ in range(3))
        cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0), cuda.cuCtxSetCurrent(context)
        cuda.cuStreamCreate(ctypes.byref(stream), 1), cuda.cuStreamCreate(ctypes.byref(other), 1)
"""


def test_a_decorator_keeps_its_function_and_an_exception_counts_no_work(python):
    script = """
        class Model:
            @tracker.region("step", flops=1e13, items=100)
            def step(self, fails):
                "Its own words."
                time.sleep(0.05)
                return 1 / (not fails)
        assert (Model().step(False), Model.step.__name__, Model.step.__doc__) == (1, "step", "Its own words.")
        error_of(lambda: Model().step(fails=True), ZeroDivisionError)
        good, bad = measured("step")
        assert math.isclose(good.items_per_second * good.seconds, 100) and not good.failed
        assert math.isclose(good.energy_per_item * 100, good.energy)
        assert (bad.failed, bad.mfu, bad.energy > 0) == (True, None, True) and "exception" in bad.reason("mfu")
        assert math.isclose(tracker.summary("step").mfu, good.mfu) and tracker.take("step") == []
        assert "generator" in str(error_of(lambda: tracker.region("step")(lambda: (yield)), TypeError))
    """
    assert "cuInit" not in python(TRACKER + script, on="busy")


def test_work_can_be_told_late_and_a_reset_forgets(python):
    script = """
        with tracker.region("step"):
            tracker.reset("step")
        with tracker.region("step", flops=1e9) as region:
            time.sleep(0.01)
            region.set_work(items=7)
        (one,) = measured("step")
        assert math.isclose(one.items_per_second / one.flops_per_second, 7e-9)
        assert "has ended" in str(error_of(lambda: region.set_work(items=8)))
    """
    python(TRACKER + script)


def test_threads_and_tasks_that_share_a_region_each_get_their_own_time(python):
    script = """
        shared, is_inside, may_leave = tracker.region("threads"), threading.Event(), threading.Event()
        def first_in_first_out():
            with shared as region:
                region.set_work(items=1)
                is_inside.set(), may_leave.wait()
        thread = threading.Thread(target=first_in_first_out)
        thread.start(), is_inside.wait()
        with shared:
            may_leave.set(), thread.join()
        assert [one.items_per_second is None for one in measured("threads")] == [False, True]

        @tracker.region("tasks")
        async def wait_for(event):
            await event.wait()
        async def main():
            events = [asyncio.Event(), asyncio.Event()]
            for task, event in [(asyncio.create_task(wait_for(event)), event) for event in events]:
                await asyncio.sleep(0.05)
                event.set()
                await task
        asyncio.run(main())
        first, second = measured("tasks")
        assert first.start < second.start and second.seconds >= 0.1
    """
    python(TRACKER + script)


def test_copies_start_afresh_on_the_same_gpu(python):
    script = """
        second = gpufacts.Tracker(1, timing="gpu", fields="temperature.memory")
        with second.region("step"):
            pass
        for other in [copy.copy(second), copy.deepcopy(second), pickle.loads(pickle.dumps(second))]:
            with other, other.region("step"):
                assert other.index == 1 and other.update()["uuid"] == second.uuid
                assert other.summary("step").count == 0 and other.update()["temperature.memory"]
        assert second.summary("step").count == 1
        child = "import pickle, sys\\nwith pickle.load(sys.stdin.buffer): pass"
        subprocess.run([sys.executable, "-c", child], input=pickle.dumps(second.region("step")), check=True)
        from_elsewhere = pickle.loads(pickle.dumps(second).replace(second.uuid[:8].encode(), b"GPU-ffff"))
        assert from_elsewhere.uuid != second.uuid and from_elsewhere.take("step") == []
        assert from_elsewhere.uuid == second.uuid
    """
    python(TRACKER + script, plus="gpus = 2")


def test_wrong_types_are_named(python):
    script = """
        for call, message in [
            (lambda: tracker.region(5), "name must be a str, not int"),
            (lambda: tracker.region("step", flops="1e12"), "flops must be a number, not str"),
            (lambda: tracker.region("step", items=[1]), "items must be a number, not list"),
            (lambda: tracker.region("step", precision=float), "precision must be a str, not type"),
            (lambda: tracker.region("step", stream="0"), "stream must be a CUDA stream or its address, not str"),
            (lambda: tracker.take(None), "name must be a str, not NoneType"),
            (lambda: gpufacts.Tracker([0]), "gpu must be an int or a str, not list"),
            (lambda: gpufacts.Tracker(0, interval="1"), "interval must be a number, not str"),
            (lambda: gpufacts.Tracker(0, timing=True), "timing must be a str, not bool"),
            (lambda: gpufacts.Tracker(0, synchronize=True), "synchronize must be a function"),
            (lambda: gpufacts.snapshot(1.5), "fields must be a str or a list, not float"),
            (lambda: gpufacts.check(expect_gpus="8"), "expect_gpus must be an int, not str"),
            (lambda: gpufacts.bench(sustain=None), "sustain must be a number, not NoneType"),
        ]:
            assert str(error_of(call, TypeError)).startswith(message), message
        assert '"host" or "gpu"' in str(error_of(lambda: gpufacts.Tracker(0, timing="cuda")))
        assert "pip install lightning" in str(error_of(lambda: gpufacts.lightning, ImportError))
    """
    python(TRACKER + script)


def test_the_stream_is_the_one_named_or_pytorchs_current_one(python):
    script = """
        ours = types.SimpleNamespace(cuda_stream=stream.value)
        sys.modules["torch.cuda"] = types.SimpleNamespace(is_initialized=lambda: True, current_stream={0: ours}.get)
        for named in [None, stream.value, types.SimpleNamespace(ptr=stream.value)]:
            with tracker.region("step", stream=named):
                cuda.cuMemsetD32Async(ctypes.c_size_t(0), 0, ctypes.c_size_t(200_000), stream)
        assert [one.seconds > 0.199 for one in measured("step")] == [True] * 3
    """
    python(TRACKER + CUDA + script, plus="gpu_clock = 1")


FRAMEWORKS = {
    "cupy": """
        current = Namespace(ptr=stream.value, device_id=0)
        sys.modules["cupy"] = sys.modules["cupy.cuda"] = Namespace(get_current_stream=lambda: current)
    """,
    "a side stream of pytorch": """
        def pooled(stream_id, device_index, device_type):
            return Namespace(cuda_stream={3: other, 5: other, 7: other, 39: stream}.get(stream_id, none).value or 0)
        none = ctypes.c_void_p()
        default = {0: Namespace(cuda_stream=0)}
        sys.modules["torch.cuda"] = Namespace(is_initialized=lambda: True, current_stream=default.get, Stream=pooled)
    """,
    "jax": """
        def buffer_callback(callback, shape):
            return lambda: callback(Namespace(stream=stream.value), None)
        sys.modules["jax.experimental.buffer_callback"] = Namespace(buffer_callback=buffer_callback)
        sys.modules["jax._src.xla_bridge"] = Namespace(_backends={"cuda": None})
        sys.modules["jax"] = Namespace(
            local_devices=lambda: [Namespace(platform="gpu", local_hardware_id=0)], jit=lambda f, out_shardings: f,
            ShapeDtypeStruct=slice, sharding=Namespace(SingleDeviceSharding=id),
        )
    """,
}


@pytest.mark.simulated_time
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_only_cupy_may_have_streams_that_the_tracker_does_not_know(python, framework):
    script = f"""
        if "cupy" in sys.modules: current.ptr = 0
        tracker = gpufacts.Tracker()
        for _ in range(15):
            with tracker.region("brief"):
                pass
            time.sleep(0.2)
        assert tracker.summary("brief").untimed == {15 if framework == "cupy" else 0}
    """
    busy = "gpu_clock = 1\nnvmlDeviceGetUtilizationRates = 95 40\ngpm(1) = 95\ncompute_processes = 4321:1000000000"
    python(TRACKER + CUDA + FRAMEWORKS[framework] + script, plus=busy + "\ncuCtxRecordEvent = absent")


CUPY_STREAMS = """
        class Stream:
            device_id = 0
            def __init__(self):
                made = ctypes.c_void_p()
                cuda.cuStreamCreate(ctypes.byref(made), 1)
                self.ptr = made.value
            def __del__(self): cuda.cuStreamDestroy_v2(ctypes.c_void_p(self.ptr))
            def __enter__(self): return self
            def __exit__(self, *_): pass
            def use(self): return self
            def work(self, seconds):
                words = ctypes.c_size_t(seconds * 10**6)
                cuda.cuMemsetD32Async(ctypes.c_size_t(0), 0, words, ctypes.c_void_p(self.ptr))
        sys.modules["cupy"] = sys.modules["cupy.cuda"] = Namespace(Stream=Stream)
"""


@pytest.mark.simulated_time
def test_cupys_streams_are_followed_as_they_come_and_go(python):
    script = """
        import contextlib, gc, weakref
        entered, used = Stream(), Stream()
        tracker = gpufacts.Tracker()
        with tracker.region("step"), entered:
            entered.work(2)
        with tracker.region("step"):
            used.use().work(3)
        with tracker.region("step"):
            Stream().work(4)
        assert [round(step.seconds, 2) for step in measured("step", tracker)] == [2, 3, 4]

        # The stand-in dies of a look at a stream that is gone.
        with tracker.region("last"):
            tracker.close()
            gone = weakref.ref(entered)
            del entered
            assert gone() is None
        del used

        class Borrowed(Stream):
            def __init__(self, address): self.ptr = address
            def __del__(self): pass
        tracker = gpufacts.Tracker()
        Borrowed(other.value).use(), cuda.cuStreamDestroy_v2(other)
        with tracker.region("after a borrowed stream"):
            pass

        def steps(owner):
            with contextlib.suppress(GeneratorExit), owner.tracker.region("suspended"):
                yield
            ended.append(True)
        ended, owner = [], Namespace(tracker=gpufacts.Tracker())
        owner.stream, owner.steps = Stream(), steps(owner)
        next(owner.steps)
        del owner
        gc.collect()
        assert ended
    """
    python(TRACKER + CUDA + CUPY_STREAMS + script, plus="gpu_clock = 1\ncuCtxRecordEvent = absent")


@pytest.mark.parametrize(
    ("module", "name", "begin", "end"),
    [
        ("torch.cuda", "CUDAGraph", "capture_begin", "capture_end"),
        ("cupy.cuda.stream", "_BaseStream", "begin_capture", "end_capture"),
    ],
)
@pytest.mark.simulated_time
def test_side_streams_are_left_alone_while_a_framework_captures(python, module, name, begin, end):
    script = f"""
        class Capturer:
            __hash__ = None
            ptr = property(id)
            def {begin}(self, fails=False): 1 / (not fails)
            def {end}(self): return "graph"
        sys.modules["{module}"] = Namespace({name}=Capturer)
        tracker, capturer = gpufacts.Tracker(), Capturer()
        tracker.add_stream(stream.value), tracker.add_stream(0)
        def sees_side_work():
            tracker.reset("step")
            with tracker.region("step"):
                cuda.cuMemsetD32Async(ctypes.c_size_t(0), 0, ctypes.c_size_t(2_000_000), stream)
            return tracker.summary("step").count == 1
        capturer.{begin}()
        assert Capturer().{end}() == "graph" and not sees_side_work()
        capturer.{end}()
        assert sees_side_work()
        try:
            capturer.{begin}(fails=True)
        except ZeroDivisionError:
            pass
        assert sees_side_work()
        Capturer().{begin}()
        assert sees_side_work()
    """
    python(TRACKER + CUDA + script, plus="gpu_clock = 1")


def test_a_long_launch_during_a_capture_gets_a_reason(python):
    script = """
        from gpufacts._native import library
        tracker = gpufacts.Tracker()
        tracker.add_stream(stream.value), tracker.add_stream(0), library.gpufacts_pause_added_streams()
        with tracker.region("step"):
            cuda.cuMemsetD32Async(ctypes.c_size_t(0), 0, ctypes.c_size_t(200_000), stream)
            end = time.thread_time() + 0.05
            while time.thread_time() < end: pass
        assert "capture" in tracker.summary("step").reason("energy")
    """
    python(TRACKER + CUDA + script, plus="gpu_clock = 1")


def test_a_forked_child_follows_cupys_streams_too(python):
    fork = """
        import os
        tracker = gpufacts.Tracker(0)
        if os.fork():
            sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    script = """
        with tracker.region("step"):
            Stream().work(1)
        assert tracker.summary("step").seconds > 0.99
    """
    imports = "        from types import SimpleNamespace as Namespace"
    python(TRACKER + imports + CUPY_STREAMS + fork + CUDA + script, plus="gpu_clock = 1\ncuCtxRecordEvent = absent")


@pytest.mark.simulated_time
def test_a_stream_that_pytorch_has_handed_out_counts_from_its_first_use(python):
    script = """
        pool = {32 * place + code: ctypes.c_void_p() for code in (3, 5) for place in range(32)}
        for one in pool.values(): cuda.cuStreamCreate(ctypes.byref(one), 1)
        turns = iter(pool)
        class Stream:
            def __new__(cls, stream_id=None, **_):
                made = super().__new__(cls)
                made.stream_id, made.device_index = stream_id or next(turns), 0
                made.cuda_stream = pool[made.stream_id].value if made.stream_id in pool else 0
                return made
        default = {0: Namespace(cuda_stream=0)}
        sys.modules["torch.cuda"] = Namespace(is_initialized=lambda: True, current_stream=default.get, Stream=Stream)
        class Urgent(Stream):
            def __new__(cls): return super().__new__(cls, stream_id=32 * 20 + 5)
        before, urgent, tracker, after = Stream(), Urgent(), gpufacts.Tracker(), Stream()
        by_cpp = Namespace(stream_id=next(turns))
        for _ in range(400):
            with tracker.region("empty"):
                pass
        for side in (before, urgent, after, by_cpp):
            with tracker.region("step"):
                cuda.cuMemsetD32Async(ctypes.c_size_t(0), 0, ctypes.c_size_t(2_000_000), pool[side.stream_id])
        assert [round(step.seconds, 2) for step in measured("step", tracker)] == [2, 2, 2, 2]
    """
    python(TRACKER + CUDA + script, plus="gpu_clock = 1")


def test_the_streams_of_pytorch_1_still_work(python):
    script = """
        class Stream:
            def __new__(cls): return super().__new__(cls)
            cuda_stream = stream.value
        default = {0: Namespace(cuda_stream=0)}
        sys.modules["torch.cuda"] = Namespace(is_initialized=lambda: True, current_stream=default.get, Stream=Stream)
        before, tracker, after = Stream(), gpufacts.Tracker(), Stream()
        with tracker.region("loading"):
            time.sleep(0.01)
        assert tracker.summary("loading").count == 1
    """
    python(TRACKER + CUDA + script, plus="gpu_clock = 1")


def test_a_region_works_where_cupy_cannot_start_cuda(python):
    script = """
        def get_current_stream(): raise RuntimeError("cudaErrorInitializationError")
        sys.modules["cupy"] = sys.modules["cupy.cuda"] = Namespace(get_current_stream=get_current_stream)
        with tracker.region("loading"):
            time.sleep(0.01)
        assert tracker.summary("loading").count == 1
    """
    python(TRACKER + CUDA + script, plus="gpu_clock = 1")


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_tracker_without_options_counts_a_frameworks_kernels(python, framework):
    script = """
        tracker = gpufacts.Tracker()
        with tracker.region("step", flops=1e15):
            cuda.cuMemsetD32Async(ctypes.c_size_t(0), 0, ctypes.c_size_t(2_000_000), stream)
        (step,) = measured("step", tracker)
        assert step.seconds > 1.999 and step.mfu < 51, step
    """
    python(TRACKER + CUDA + FRAMEWORKS[framework] + script, plus="gpu_clock = 1")
