"""A profile of a small training loop, written out by hand so that its figures are known."""

import copy

FOLDER = "/home/ada/project"
MODEL = "/home/ada/venv/site-packages/transformers/modeling_gpt2.py"
STEP = {
    "seconds": 0.1,
    "median_seconds": 0.099,
    "energy": 60.0,
    "count": 20,
    "kernels": 900,
    "start": 0.5,
    "end": 2.5,
    "flops": 12e12,
    "flops_coverage": 98.0,
    "share_of_peak": 12.0,
    "peak_type": "bf16",
}
FORWARD = {"file": f"{FOLDER}/train.py", "line": 19, "source": "loss = model(x).loss"}
HEAD = {"file": MODEL, "line": 697, "source": "logits = self.lm_head(hidden)"}
LOGGING = {"file": f"{FOLDER}/train.py", "line": 23, "source": "log(loss.item())"}
FRAMES = [
    {"caller": 0, "origin": "framework"},
    {"caller": 0, "function": "main", "origin": "own", **FORWARD},
    {"caller": 1, "function": "torch.nn.modules.module._wrapped_call_impl", "origin": "framework"},
    {"caller": 2, "function": "torch.nn.modules.module._call_impl", "origin": "framework"},
    {"caller": 3, "function": "transformers.modeling_gpt2.forward", "origin": "library", **HEAD},
    {"caller": 4, "function": "torch.nn.modules.linear.forward", "origin": "framework"},
    {"caller": 0, "function": "main", "origin": "own", **LOGGING},
]


def kernel(name, kernel_class, seconds):
    kind = {"name": name, "class": kernel_class, "trait": "none", "transfer": "none", "framework": "unknown"}
    return kind | {"count": 20, "seconds": seconds}


def operator(name, seconds, its_kernel, **more):
    launch = {"grid": [8, 4, 1], "block": [256, 1, 1], "registers": 32, "shared_bytes": 0}
    row = {"name": name, "count": 20, "seconds": seconds, "share": 100 * seconds / 1.6, "stack": 0, "launch": launch}
    return row | {"kernels": [kernel(*its_kernel, seconds)]} | more


OPERATORS = [
    operator("mm", 1.0, ("gemm", "matmul"), sizes="16384 x 768 x 50257", type="bf16", outer_name="linear", stack=5)
    | {"flops": 120e12, "bytes": 4e10, "limit_seconds": 0.12, "limited_by_arithmetic": True}
    | {**HEAD, "called_from": FORWARD},
    operator("gelu", 0.4, ("elementwise", "elementwise"), sizes="16384 x 3072", type="bf16", backward=True, stack=1)
    | {"bytes": 8e11, "limit_seconds": 0.25, "outer_name": "GeluBackward0", **FORWARD},
    operator("stencil", 0.2, ("stencil", "other"), why_no_line="it was launched by a thread without Python"),
]
FINDING = {
    "id": "slow_matmul",
    "kind": "cause",
    "gpu": 0,
    "host": "node1",
    "pid": 71,
    "rank": 0,
    "saving": 23.0,
    "headline": "Save about 23 ms a step (23%) at modeling_gpt2.py:697.",
    "evidence": "Save about 23 ms a step (23%) at modeling_gpt2.py:697. 50257 is no multiple of 8.",
    "advice": "Pad the vocabulary to 50304.",
    "command": ["ncu", "-k", "regex:gemm|it's", "python", f"{FOLDER}/train.py", "--name", "a " * 60],
    **HEAD,
    "called_from": FORWARD,
}


def phase(start, end, step):
    shares = {"coverage": 100.0, "only_communicating": 0.0, "only_copying": 0.0, "host_waiting": 10.0}
    return {"start": start, "end": end, "step": step, "traced_seconds": 1.0, **shares} | {
        "kernels": [row["kernels"][0] | {"share": row["share"]} for row in OPERATORS],
        "operators": OPERATORS,
        "idle": [{"cause": "synchronizing", **LOGGING, "seconds": 0.4, "share": 20.0, "stack": 6}],
        "driver_calls": [
            {"function": "cuMemcpyDtoH", "kind": "copy", "operator": "item", **LOGGING, "count": 20, "seconds": 0.2}
        ],
        "stacks": {"rows": 4, "stack": "0 1 5 6", "gpu_seconds": "0.2 0.4 1 0", "idle_seconds": "0 0 0 0.4"}
        | {"launches": "20", "other_thread_seconds": "0"},
    }


def profile_around(run, host="node1"):
    """Takes the JSON of a run of 3 s on one GPU."""
    process = {"host": host, "pid": 71, "rank": 0, "gpu": 0, "framework": "pytorch", "frames": FRAMES}
    process["whole"] = phase(0.5, 2.5, STEP)
    process["phases"] = [phase(0.5, 1.5, STEP | {"seconds": 0.08}), phase(1.5, 2.5, STEP | {"seconds": 0.125})]
    process["steps"] = {"rows": 3, "start": "0.5 1.5 2", "end": "1.5 2 2.5", "count": "12 3 5"}
    added = {"format": "gpufacts.profile", "dropped": 0, "step": STEP, "processes": [process]}
    added |= {"findings": [FINDING | {"host": host}], "gpus": [run["gpus"][0] | {"host": host}]}
    return copy.deepcopy(run | added)
