"""What `profile` and `run` say of real programs whose bottleneck is known."""

import re

import pytest

from harness.recordings import lines_of, replay, replayed, words_after
from record import workloads

WORKLOADS = workloads()
# What `run` may put first. It cannot see kernels, so a broader answer that points to `profile` is right too.
BROADER = {
    "slow_matmul": {"low_tensor_use", "tensor_bound"},
    "unfused": {"low_tensor_use", "memory_bound"},
    "layout": {"low_tensor_use"},
    "sync_bound": {"launch_bound"},
    "data_loading": {"idle_gaps"},
    "communication": {"memory_bound"},
}
STEADY = "gpt2_fp32 gpt2_bf16 llama_healthy jax_fp32 triton_recompile resnet_nchw eager_attention pageable_batches"
STEADY += " cupy_stencil odd_hidden adam_unfused double_model numpy_metrics compiled_healthy few_blocks tiny_steps"


@pytest.mark.parametrize("name", WORKLOADS)
def test_the_first_finding_is_the_right_one(name):
    right, line = WORKLOADS[name]["first finding"].split(), WORKLOADS[name]["text of its line"]
    first = replayed(name)["findings"][0]
    assert first["id"] in right
    if line != "-":
        assert first["file"] == f"/workloads/{name}.py"
        assert line in first["evidence"]

    first = replayed(name, "run")["findings"][0]
    assert first["id"] in {*right, *BROADER.get(right[0], [])}
    assert "larger batches" not in first["advice"] or first["id"] == "launch_bound"
    assert "gpufacts profile" in first["advice"] or first["id"] in ("tensor_bound", "memory_full")


@pytest.mark.parametrize("name", STEADY.split())
def test_the_step_is_the_programs_own(name):
    printed = float(words_after(name, "printed")[2]) / 1e3
    assert replayed(name)["step"]["seconds"] == pytest.approx(printed, rel=0.02)


@pytest.mark.parametrize("name", ["resnet_loader", "checkpoint_pause", "hf_generate"])
def test_uneven_steps_match_the_programs_own_times_of_the_same_steps(name):
    step, ends = replayed(name)["step"], [float(word) for word in words_after(name, "ends")]
    first = min(range(len(ends)), key=lambda place: abs(ends[place] - step["start"]))
    assert step["seconds"] == pytest.approx((ends[first + step["count"]] - ends[first]) / step["count"], rel=0.02)


def test_the_loaders_finding_reads_as_a_whole():
    finding = replayed("resnet_loader")["findings"][0]
    assert re.fullmatch(
        r"Waiting for data: the GPU was idle for \d\d% of the time, at resnet_loader.py:\d+ `x, y = next\(it\)`.",
        finding["evidence"],
    )
    advice = "The 4 loader processes each used a whole core, and 16 cores are available. Raise num_workers."
    assert finding["advice"] == advice
    assert re.search(r"\d+ gaps of about \d+ ms", replayed("resnet_loader", "run")["findings"][0]["evidence"])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("gpt2_fp32", "torch.autocast"),
        ("jax_fp32", "jax_default_matmul_precision"),
        ("resnet_nchw", "channels_last"),
        ("eager_attention", "scaled_dot_product_attention"),
        ("cupy_stencil", "cupy.fuse"),
        ("adam_unfused", "fused=True"),
        ("odd_hidden", "multiple of 8"),
        ("pageable_batches", "pin_memory"),
        ("lightning_no_workers", "Set num_workers"),
        ("trainer_saves", "save_steps"),
        ("jax_eager", "jax.jit"),
        ("triton_recompile", "tl.constexpr"),
    ],
)
def test_the_advice_is_in_the_frameworks_terms(name, words):
    assert words in replayed(name)["findings"][0]["advice"]


def test_steps_of_23_ms_that_beat_with_the_power_samples_are_no_gaps():
    with_an_idle_host = re.sub(rb"(cpu\S*)=\S+", rb"\1=0", lines_of("pageable_batches"))
    finding = replay(with_an_idle_host, "run", "json")["findings"][0]
    assert (finding["id"], "power shows" in finding["evidence"]) == ("idle_gaps", False)
    assert "one every 134 ms" in replayed("lightning_no_workers", "run")["findings"][0]["evidence"]


def test_a_checkpoints_copies_are_no_finding_of_their_own():
    assert "pcie_bound" not in {finding["id"] for finding in replayed("trainer_saves")["findings"]}


def test_tracing_everything_sets_its_own_cost_aside():
    shares = {}
    for idle in replayed("hf_generate-full")["idle"]:
        shares[idle["cause"]] = shares.get(idle["cause"], 0) + idle["share"]
    untraced = sum(idle["share"] for idle in replayed("hf_generate")["idle"])
    assert 40 < shares["launching"] < untraced < shares["launching"] + shares["tracing"]


def test_the_report_starts_at_the_working_span_and_loads_nothing():
    page, working = replayed("checkpoint_pause", form="html"), replayed("checkpoint_pause")["gpus"][0]["working"]
    (start,) = set(re.findall(r'viewBox="([\d.]+) -', page))
    assert working["start"] - 0.5 < float(start) < working["start"]
    assert "<title>1. checkpointing</title>" in page
    assert "default-src 'none'" in page
    assert not re.search(r"\b(src|href)=|https?:", page)
