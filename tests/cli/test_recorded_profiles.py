"""What `profile` and `run` say of real programs whose bottleneck is known."""

import re
from pathlib import Path

import pytest

from harness.recordings import lines_of, replay, replayed, words_after
from record import workloads

WORKLOADS = workloads()
# What `run` may put first. It cannot see kernels, so a broader answer that points to `profile` is right too.
BROADER = {
    "slow_matmul": {"low_tensor_use", "tensor_bound", "memory_bound"},
    "tensor_unused": {"low_tensor_use"},
    "slow_kernel": {"low_tensor_use"},
    "slow_operator": {"low_tensor_use", "memory_bound"},
    "allocator": {"launch_bound"},
    "slowed_down": {"tensor_bound", "idle_gaps"},
    "unfused": {"low_tensor_use", "memory_bound"},
    "layout": {"low_tensor_use"},
    "sync_bound": {"launch_bound", "idle_gaps"},
    "data_loading": {"idle_gaps"},
    "communication": {"memory_bound"},
    "gil_bound": {"launch_bound", "idle_gaps"},
    "debug_mode": {"launch_bound"},
    "recomputation": {"tensor_bound", "low_tensor_use"},
    "compiling": {"launch_bound"},
}
ALSO_RIGHT_FOR_RUN = {"jax_double": "tensor_unused", "jax_eager_update": "idle_gaps", "jax_map": "few_sms"}
STEADY = "gpt2_fp32 gpt2_bf16 llama_healthy jax_fp32 triton_recompile resnet_nchw eager_attention pageable_batches"
STEADY += " cupy_stencil odd_hidden adam_unfused double_model numpy_metrics compiled_healthy few_blocks tiny_steps"
STEADY += " accum_eval flax_rl server_threads gnn_empty_cache lora_microbatch cupy_uncoalesced healthy_flax"

STEADY += " anomaly_mode needless_recompute dense_embedding advantage_loop prime_fft jax_callback cudnn_trials"


@pytest.mark.parametrize("name", WORKLOADS)
def test_the_first_finding_is_the_right_one(name):
    right, line = WORKLOADS[name]["first finding"].split(), WORKLOADS[name]["text of its line"]
    first = replayed(name)["findings"][0]
    assert first["id"] in right
    if line != "-":
        own = first.get("called_from") or first
        assert own["file"] in (f"/workloads/{name}.py", "/workloads/common.py")
        assert line in own["source"]
    causes = [one for one in replayed(name)["findings"] if one.get("saving")]
    assert bool(causes) == (right[0] not in ("tensor_bound", "memory_full"))

    first = replayed(name, "run")["findings"][0]
    assert first["id"] in {*right, *BROADER.get(right[0], []), ALSO_RIGHT_FOR_RUN.get(name)}
    assert "larger batches" not in first["advice"] or first["id"] == "launch_bound"
    assert "gpufacts profile" in first["advice"] or first["id"] in ("tensor_bound", "memory_full")


@pytest.mark.parametrize("name", STEADY.split())
def test_the_step_is_the_programs_own(name):
    printed = float(words_after(name, "printed")[2]) / 1e3
    assert replayed(name)["step"]["seconds"] == pytest.approx(printed, rel=0.03)


@pytest.mark.parametrize("name", ["item_sync", "jax_eager", "jax_stencil", "torchrun_exchange", "triton_small_tiles"])
def test_a_turn_of_an_inner_loop_is_no_step(name):
    assert replayed(name)["step"] is None
    assert f"in the inner loop at {name}.py:" in replayed(name)["unavailable"]["step"]


def test_kernels_that_run_long_after_their_launches_count_once_and_keep_their_lines():
    result = replayed("cupy_deep_queue")
    assert [row["line"] for row in result["operators"]] == [46, 47]
    assert result["operators"][0]["share"] == pytest.approx(96.5, abs=0.5)


def test_a_loop_of_transforms_is_to_be_batched_and_not_fused():
    advice = replayed("cupy_channel_loop")["findings"][0]["advice"]
    assert ("batched" in advice, "cupy.fuse" in advice) == (True, False)


def test_a_turn_of_a_compiled_loop_is_no_step():
    assert "inside one call of a compiled function" in replayed("jax_map")["unavailable"]["step"]


@pytest.mark.parametrize(
    ("name", "measured"),
    [("jax_eager_update", 98), ("cupy_uploads", 96), ("jax_double", 64), ("jax_short_kernels", 88)],
)
def test_a_cause_that_is_spread_out_has_its_whole_saving(name, measured):
    (cause,) = [one for one in replayed(name)["findings"] if one.get("saving")]
    assert measured / 1.5 < cause["saving"] < 1.5 * measured


@pytest.mark.parametrize("name", ["resnet_loader", "checkpoint_pause", "hf_generate"])
def test_uneven_steps_match_the_programs_own_times_of_the_same_steps(name):
    step, ends = replayed(name)["step"], [float(word) for word in words_after(name, "ends")]
    first = min(range(len(ends)), key=lambda place: abs(ends[place] - step["start"]))
    assert step["seconds"] == pytest.approx((ends[first + step["count"]] - ends[first]) / step["count"], rel=0.02)


def transformer_flops(tokens, length, layers, weights, width):
    """Six for each weight and token. Attention has two products forwards and five backwards, halved by the mask."""
    return 6 * weights * tokens + layers * 7 * tokens * length * width


GPT2 = transformer_flops(16 * 1024, 1024, 12, weights=12 * 12 * 768**2 + 768 * 50257, width=768)
LLAMA = transformer_flops(4 * 4096, 4096, 6, weights=6 * 4096 * (10240 + 3 * 14336) + 4096 * 32000, width=4096)
# It has 4.089e9 multiply-adds for an image, of which the first convolution's 1.18e8 need no gradient of their input.
RESNET50 = 256 * 2 * (3 * 4.089e9 - 1.18e8)


@pytest.mark.parametrize(
    ("name", "by_hand"), [("gpt2_bf16", GPT2), ("gpt2_fp32", GPT2), ("llama_healthy", LLAMA), ("resnet_nchw", RESNET50)]
)
def test_a_steps_operations_are_those_counted_by_hand(name, by_hand):
    step = replayed(name)["step"]
    assert step["flops"] == pytest.approx(by_hand, rel=0.03)
    assert step["flops_coverage"] > 95


@pytest.mark.parametrize("name", [name for name, row in WORKLOADS.items() if "particles" not in row["command"]])
def test_nine_tenths_of_the_kernels_time_have_a_line_and_the_rest_a_reason(name):
    operators = replayed(name)["operators"]
    # JAX copies, and tries kernels out, on threads without Python.
    least = {"flax_rl": 45, "jax_eager": 75, "jax_recompile": 20}.get(name, 90)
    assert sum(one["share"] for one in operators if one["file"]) > least
    assert all(one["file"] or one["why_no_line"] for one in operators)


def test_a_backward_product_has_the_line_of_its_forward_one():
    largest = replayed("gpt2_bf16")["operators"][:3]
    assert [(one["sizes"], one["backward"]) for one in largest] == [
        ("16384 x 768 x 50257", False),
        ("16384 x 50257 x 768", True),
        ("50257 x 16384 x 768", True),
    ]
    assert {(Path(one["file"]).name, one["line"]) for one in largest} == {("modeling_gpt2.py", 697)}


def test_without_sizes_the_share_of_the_peak_is_an_estimate():
    step = replayed("healthy_flax")["step"]
    assert step["flops"] is None
    assert "estimate from the tensor cores" in replayed("healthy_flax", form="text")
    # Eight products of 32768 x 4096 x 8192, each forwards and twice backwards, against the H200's peak.
    assert step["share_of_peak"] == pytest.approx(100 * 48 * 32768 * 4096 * 8192 / 989e12 / step["seconds"], rel=0.15)


def test_no_graph_is_advised_around_a_wait():
    assert all(
        "Replay" not in one["advice"] and "batches" not in one["advice"] for one in replayed("item_sync")["findings"]
    )


def test_a_late_slowdown_has_its_phases():
    early, late = replayed("late_tokenise")["phases"]
    assert early["step"]["seconds"] == pytest.approx(0.029, rel=0.03)
    assert late["step"]["seconds"] == pytest.approx(0.1261, rel=0.03)
    assert early["end"] - early["start"] == pytest.approx(15, abs=0.3)


def test_a_kernel_of_the_users_own_gets_its_ncu_command():
    assert replayed("cupy_uncoalesced")["findings"][0]["command"][:5] == [
        "ncu",
        "--set",
        "full",
        "--kernel-name",
        "advance_rods",
    ]


def test_the_loaders_finding_reads_as_a_whole():
    finding = replayed("resnet_loader")["findings"][0]
    assert re.fullmatch(
        r"Save about \d+ ms a step \((\d\d%)\) at resnet_loader.py:\d+ `x, y = next\(it\)`. "
        r"Waiting for data: the GPU was idle for \1 of the time.",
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
        ("odd_hidden", "to 4096"),
        ("gpt2_bf16", "to 50304"),
        ("accum_eval", "Other products already have 16 bits"),
        ("lora_microbatch", "micro-batch up to 8 times"),
        ("jax_undonated", "donate_argnums"),
        ("gnn_messages", "sparse matrix"),
        ("triton_small_tiles", "tiles"),
        ("late_tokenise", "encode_batch"),
        ("pageable_batches", "pin_memory"),
        ("lightning_no_workers", "Set num_workers"),
        ("trainer_saves", "save_steps"),
        ("jax_eager", "jax.jit"),
        ("triton_recompile", "tl.constexpr"),
        ("dense_embedding", "sparse=True"),
        ("advantage_loop", "This line runs about"),
        ("prime_fft", "next_fast_len"),
        ("jax_callback", "jax.debug.callback"),
        ("cudnn_trials", "cudnn.benchmark = False"),
        ("uncached_decoding", "use_cache=True"),
    ],
)
def test_the_advice_is_in_the_frameworks_terms(name, words):
    assert words in replayed(name)["findings"][0]["advice"]


def test_steps_of_23_ms_that_beat_with_the_power_samples_are_no_gaps():
    with_an_idle_host = re.sub(rb"(cpu\S*)=\S+", rb"\1=0", lines_of("pageable_batches"))
    finding = replay(with_an_idle_host, "run", "json")["findings"][0]
    assert (finding["id"], "power shows" in finding["evidence"]) == ("idle_gaps", False)
    assert "one every 255 ms" in replayed("numpy_metrics", "run")["findings"][0]["evidence"]


def test_a_checkpoints_copies_are_no_finding_of_their_own():
    assert "pcie_bound" not in {finding["id"] for finding in replayed("trainer_saves")["findings"]}


def test_the_report_starts_at_the_working_span_and_loads_nothing():
    page, working = replayed("checkpoint_pause", form="html"), replayed("checkpoint_pause")["gpus"][0]["working"]
    (start,) = set(re.findall(r'viewBox="([\d.]+) -', page))
    assert working["start"] - 0.5 < float(start) < working["start"]
    assert "<title>1. checkpointing</title>" in page
    assert "default-src 'none'" in page
    assert not re.search(r"\b(src|href)=|https?:", page)


@pytest.mark.parametrize(
    ("name", "line", "words"),
    [("ranks_straggler", "while time.time() < until", "Its host"), ("ranks_long_batches", "model(", "3.0 times")],
)
def test_the_rank_that_the_others_wait_for_is_named(name, line, words):
    result = replayed(name)
    first = result["findings"][0]
    assert (first["id"], first["rank"], line in first["source"]) == ("slow_rank", 1, True)
    assert words in first["evidence"]
    assert "communication" not in [one["id"] for one in result["findings"]]
    assert [row["waiting"] > 80 for row in result["ranks"]] == [row["rank"] != 1 for row in result["ranks"]]


def test_healthy_ranks_share_a_row_and_get_no_blame():
    assert not {"slow_rank", "communication"} & {one["id"] for one in replayed("ranks_healthy")["findings"]}
    assert re.search(r"^0-1 +2 of them +60.6 ms", replayed("ranks_healthy", form="text"), re.MULTILINE)
