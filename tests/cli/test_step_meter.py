"""The meter behind the frameworks' callbacks."""

import pytest

from harness.runner import IS_SANITIZED

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="Python cannot load a sanitized library")


def test_it_leaves_out_pauses_and_never_stops_the_training(python):
    script = """
        import logging, math, time, types
        from gpufacts._training import StepMeter
        told = []
        logging.getLogger("gpufacts").addFilter(lambda record: told.append(record.getMessage()))
        def train(gpu, precision):
            meter = StepMeter(gpu, 1e10, precision)
            meter.start(None, types.SimpleNamespace(type="cpu"), None)
            for _ in range(3):
                meter.begin_step(), meter.add_batch(1_000_000), meter.pause()
                meter.begin_step(), meter.add_batch(7), meter.end_step(), meter.pause()
                meter.begin_step(), meter.add_batch(100), time.sleep(0.05), meter.add_batch(400), meter.end_step()
                meter.pause()
            return {name.removeprefix("gpu/overall/"): value for name, value in meter.final_metrics().items()}
        logged = train(0, "bf16")
        assert math.isclose(logged["tokens_per_second"] * logged["step_seconds"], 500)
        assert math.isclose(logged["mfu"], 100 * 1e10 * logged["tokens_per_second"] / 989.4e12, rel_tol=0.01)
        assert math.isclose(logged["energy_per_token"] * 500, logged["energy_per_step"])
        assert (round(logged["power"], 1), round(logged["sm_activity"]), told) == (642.5, 96, [])
        assert train(None, "bf16") == train(7, "bf16") == train(0, "bf17") == {}
        assert len(told) == 3 and "bf17" in told[2], told
    """
    python(script, on="busy")


def test_it_tells_of_energy_that_was_not_measured(python):
    script = """
        import logging, time, types
        from gpufacts._training import StepMeter
        told = []
        logging.getLogger("gpufacts").addFilter(lambda record: told.append(record.getMessage()))
        meter = StepMeter(0, None, "bf16")
        meter.start("no model", types.SimpleNamespace(type="cpu"), None)
        while not any("the energy of every step" in line for line in told):
            meter.begin_step(), meter.add_batch(100), time.sleep(0.1), meter.end_step()
        assert meter.final_metrics()["gpu/overall/energy_unmeasured_seconds"] > 0
        assert "MFU: reading the model raised AttributeError" in told[0], told
    """
    python(script, on="busy", plus="[at 3]\nnvmlDevice* = error 15")
