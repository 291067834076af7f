import pytest

from harness.runner import IS_SANITIZED

PALETTE = "1,2,3:4,5,6:7,8,9:10,11,12"


def test_the_card_has_every_fact(gpufacts):
    card = "\n".join(gpufacts("fetch").lines)
    facts = """NVIDIA H100 80GB HBM3|Chip GH100|Architecture Hopper|Process 5 nm|clock 1980 MHz|SMs 132|Cores per SM 128
        |CUDA cores 16896|Tensor cores 528|size 79.6 GiB|type HBM3|clock 2619 MHz|5120 bits|L2 cache 50 MiB|3352 GB/s
        |FP32 66.9 TFLOP/s|FP16 989 TFLOP/s"""
    assert [fact for fact in facts.split("|") if fact.strip() not in card] == []


def test_a_geforce_peaks_at_its_rated_clock(gpufacts):
    card = gpufacts("fetch", on="rtx4090")
    assert card.line("2520 MHz")
    assert card.line("FP32 82.6 TFLOP/s")
    assert card.line("FP16 165 TFLOP/s")


@pytest.mark.parametrize("flag", ["-g", "--gpu"])
def test_chooses_a_gpu(gpufacts, flag):
    card = gpufacts("fetch", flag, "1", on="mixed")
    assert "RTX 4090" in card.out
    assert "1050 Ti" not in card.out
    assert '"2"' in gpufacts("fetch", flag, "2", on="mixed", code=6).err


@pytest.mark.parametrize("flag", ["-l", "--list-gpus"])
def test_lists_gpus(gpufacts, flag):
    listing = gpufacts("fetch", flag, on="mixed")
    assert listing.lines[0] == "2 GPUs"
    assert listing.lines[1] == listing.line("0:", "GTX 1050 Ti", "6.1")
    assert listing.lines[2] == listing.line("1:", "RTX 4090", "8.9")


def test_colours(gpufacts):
    assert "38;2;" not in gpufacts("fetch", terminal=100).out
    assert "38;2;118;185;0m" in gpufacts("fetch", "-c", "nvidia", terminal=100).out
    own = gpufacts("fetch", "--color", PALETTE, terminal=100).out
    assert all(f"38;2;{rgb.replace(',', ';')}m" in own for rgb in PALETTE.split(":"))


@pytest.mark.parametrize("scheme", ["red", "1,2,3", PALETTE + ":1,1,1", PALETTE + "00", PALETTE[2:], "a" + PALETTE])
def test_refuses_a_bad_colour(gpufacts, scheme):
    assert "--color" in gpufacts("fetch", "-c", scheme, code=2).err


@pytest.mark.parametrize("scenario", ["h100", "laptop-593w", "future-card"])
def test_never_wraps(gpufacts, scenario):
    for columns in [*range(40, 80, 3), 80]:
        assert gpufacts("fetch", on=scenario, env={"COLUMNS": str(columns)}).width <= columns


def test_labels_shorten_before_the_art_goes(gpufacts):
    cards = [gpufacts("fetch", terminal=columns).out for columns in range(80, 39, -4)]
    stages = [("Architecture" in card, "█" in card) for card in cards]
    assert stages[0] == (True, True)
    assert next(stage for stage in stages if stage != stages[0]) == (False, True)
    assert not stages[-1][1]


def test_loading_nvml_and_cuda_at_once_never_deadlocks(gpufacts):
    for _ in range(10 if IS_SANITIZED else 100):
        assert "H100" in gpufacts("fetch").out
