"""Files as people really send them: text, packed, with prefixes, and logs of several samples."""

import gzip
import json
import lzma
import re

import pytest

from harness.history import UTC
from harness.runner import DATA

TEXT = (DATA / "odd-machine.txt").read_text()
WHOLE_TEXT = TEXT.rstrip() + "\n    Processes : None\n\n"
XML = (DATA / "odd-machine.xml").read_text()
SNAPSHOT = json.loads((DATA / "snapshot-v1.json").read_text())
FORMS = {"text": TEXT, "xml": XML, "json": json.dumps(SNAPSHOT, indent=2), "one line": json.dumps(SNAPSHOT)}
PREFIXES = {
    "pdsh": lambda _: "node07: ",
    "an address": lambda _: "10.0.0.7: ",
    "srun": lambda _: " 3: ",
    "mpirun": lambda _: "[1,0]<stdout>:",
    "GitHub": lambda line: f"gpu\tRun tests\t2026-03-02T03:12:{line % 60:02}.{line:07}Z ",
    "Docker": lambda line: f"#12 {line / 7:.3f} ",
    "the journal": lambda line: f"Mar {9 + line // 20:2} 03:12:{line % 60:02} node07 sh[4100]: ",
    "mail": lambda _: "> ",
    "mail without a space": lambda _: ">",
    "Docker Compose": lambda _: "\x1b[36mgpu-1  | \x1b[0m",
}


def read(gpufacts, content, *words, code=None):
    return gpufacts("snapshot", "--from", "-", *words, stdin=content, env=UTC, code=code)


def prefixed(text, prefix):
    return [prefix(number) + line + "\n" for number, line in enumerate(text.splitlines())]


def test_the_text_gives_what_the_xml_gives(gpufacts):
    assert read(gpufacts, TEXT, code=15).json == read(gpufacts, XML, code=15).json


@pytest.mark.parametrize("words", [(), ("--at", "2026-12-30 04:18:08")])
def test_real_loops_of_text_and_xml_agree(gpufacts, words):
    """`nvidia-smi -q -l 1` and `-q -x -l 1` ran side by side on an H200, until Ctrl-C."""
    text, xml = (read(gpufacts, (DATA / f"h200-smi-loop.{form}.gz").read_bytes(), *words) for form in ["txt", "xml"])
    assert text.json["system"] == xml.json["system"]
    assert text.json["system"]["timestamp"].endswith("04:18:08" if words else "04:18:10")
    moving = ("pcie.rx", "pcie.tx", "power.draw", "temperature.memory")
    assert text.gpu.keys() == xml.gpu.keys()
    assert [key for key in xml.gpu if text.gpu[key] != xml.gpu[key] and not key.startswith(moving)] == []
    assert (text.gpu["name"], text.gpu["memory.total"], text.gpu["power.limit"]) == ("NVIDIA H200", 143771 * 2**20, 700)


def test_other_output_amid_and_after_the_text_does_no_harm(gpufacts):
    noisy = TEXT.replace("    Power Readings", "sh: a warning\n    Power Readings")
    assert read(gpufacts, f"$ nvidia-smi -q{noisy}$ sensors\n    Fan Speed : 5 %\n").json == read(gpufacts, TEXT).json


@pytest.mark.parametrize("form", ["text", "xml"])
def test_a_gpu_that_cannot_be_opened_keeps_its_place(gpufacts, form):
    message = "Unable to determine the device handle for GPU0000:06:00.0: Unknown Error\n"
    gpus = read(gpufacts, message + FORMS[form]).gpus
    assert [(gpu["index"], gpu["state"]) for gpu in gpus] == [(0, "unreadable"), (1, "ok"), (2, "ok"), (3, "lost")]


def test_a_part_of_the_text_does_not_make_a_gpu_free(gpufacts):
    part = "Attached GPUs : 1\nGPU 00000000:07:00.0\n    Utilization\n        Gpu : 0 %\n    Processes : None\n"
    gpu = read(gpufacts, part).gpu
    assert (gpu["utilization.gpu"], gpu["unavailable"]["availability"]) == (0, "not in this file")


@pytest.mark.parametrize("form", FORMS)
def test_prefixes_and_gzip_change_nothing(gpufacts, form):
    clean = read(gpufacts, FORMS[form]).json
    assert read(gpufacts, gzip.compress(FORMS[form].encode("utf-16"))).json == clean
    for name, prefix in PREFIXES.items():
        lines = prefixed("starting\n" + FORMS[form] + "\ndone", prefix)
        lines.insert(len(lines) // 2, "pdsh@head: node08: ssh exited with exit code 255\n")
        assert read(gpufacts, "".join(lines)).json == clean, name


@pytest.mark.parametrize("form", FORMS)
def test_what_cannot_be_seen_changes_nothing(gpufacts, form):
    clean = read(gpufacts, FORMS[form]).json
    assert read(gpufacts, FORMS[form].replace("  ", "\xa0\xa0")).json == clean
    from_buildkite = prefixed(FORMS[form], lambda line: f"\x1b_bk;t={1700000000000 + line}\x07")
    assert read(gpufacts, "".join(from_buildkite)).json == clean


def test_other_models_under_the_same_uuids_are_another_machine(gpufacts):
    for one in [TEXT, XML, gpufacts("snapshot", "--demo").out]:
        other = re.sub(r"[0-9A-F]{4}10DE", "FFFF10DE", one)
        assert "different machines" in read(gpufacts, one + other, code=2).err


def test_a_no_break_space_in_a_value_stays(gpufacts):
    assert read(gpufacts, FORMS["json"].replace("NVIDIA H100", "NVIDIA\xa0H100")).gpus[0]["name"][:8] == "NVIDIA\xa0H"


@pytest.mark.parametrize("quote", ['"', "'"])
@pytest.mark.parametrize("prefix", ["", "node1: "])
def test_a_prompt_may_quote_the_text(gpufacts, quote, prefix):
    pasted = f"$ nvidia-smi -q | grep -C999 {quote}Attached GPUs{quote}\n{TEXT}"
    assert read(gpufacts, "".join(prefixed(pasted, lambda _: prefix))).json == read(gpufacts, TEXT).json


def test_a_prompt_alone_is_no_answer(gpufacts):
    assert "it is not a" in read(gpufacts, "$ nvidia-smi -q | grep 'Attached GPUs'\n", code=2).err


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("one", "other"), [("node1: ", "node10: "), ("0: ", "1: "), ("10.0.0.7: ", "10.0.0.8: "), ("> ", ">> ")]
)
def test_several_sources_are_ambiguous(gpufacts, form, one, other):
    pairs = zip(prefixed(FORMS[form], lambda _: one), prefixed(FORMS[form], lambda _: other), strict=True)
    run = read(gpufacts, "".join(first + second for first, second in pairs), code=2)
    assert f'"{one.strip()}" and "{other.strip()}"' in run.err


def sample(form, minute):
    """It draws as many watts as its minute."""
    if form in {"text", "xml"}:
        return (
            (WHOLE_TEXT if form == "text" else XML)
            .replace("09:15:00", f"09:{minute}:00")
            .replace("61.50 W", f"{minute}.00 W")
        )
    system = {"timestamp": f"2025-03-04T09:{minute}:00.500Z"}
    document = {
        "format": "gpufacts.snapshot",
        "version": 1,
        "system": system,
        "gpus": [{"index": 0, "power.draw": minute}],
    }
    return json.dumps(document, indent=2 if form == "json" else None) + "\n"


@pytest.mark.parametrize("form", FORMS)
def test_at_chooses_a_sample_and_the_last_is_the_default(gpufacts, form):
    log = "".join(sample(form, minute) for minute in [10, 20, 30])
    last = read(gpufacts, log)
    assert last.gpus[0]["power.draw"] == 30
    assert "the last of the 3 samples" in last.err
    for time, watts in {"09:09:30": 10, "09:19:59": 10, "09:20": 20, "09:30:40": 30}.items():
        assert read(gpufacts, log, "--at", f"2025-03-04 {time}").gpus[0]["power.draw"] == watts
    for time in ["2025-03-04 09:00", "2h ago"]:
        assert "it covers 2025-03-04 09:10:00 to 2025-03-04 09:30:00" in read(gpufacts, log, "--at", time, code=2).err


@pytest.mark.parametrize("form", FORMS)
def test_a_loop_that_was_killed_leaves_its_whole_samples(gpufacts, form):
    half = sample(form, 30)[: len(sample(form, 30)) // 2]
    run = read(gpufacts, sample(form, 10) + sample(form, 20) + half)
    assert run.gpus[0]["power.draw"] == 20
    assert "Skipped 1 incomplete sample" in run.err
    assert read(gpufacts, sample(form, 10) + half + "\n" + sample(form, 40)).gpus[0]["power.draw"] == 40


LOST = "Unable to determine the device handle for GPU1: 0000:08:00.0: GPU is lost\n"


@pytest.mark.parametrize("form", ["text", "xml"])
def test_a_failure_belongs_to_its_own_sample_or_ends_the_log(gpufacts, form):
    second_gpu = r'(?s)GPU 00000000:08.*?\n\n|<gpu id="00000000:08.*?</gpu>'
    log = sample(form, 10) + LOST + re.sub(second_gpu, "", sample(form, 20), count=1)
    assert read(gpufacts, log).gpus[1]["state"] == "lost"
    assert read(gpufacts, log, "--at", "2025-03-04 09:10").gpus[1]["state"] == "ok"
    assert read(gpufacts, sample(form, 10) + sample(form, 20) + LOST).gpus[1]["state"] == "lost"
    for ending in ["Failed to initialize NVML: Driver/library version mismatch", "No devices were found"]:
        assert gpufacts("check", "--from", "-", stdin=sample(form, 10) + ending, code=1).line("FAIL driver")
        assert read(gpufacts, ending + "\n" + sample(form, 10)).json["problems"] == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text.replace(" " * 8, "\t"),
        lambda text: text.replace("    Power Readings", "\n...\n\n    Power Readings"),
    ],
    ids=["tabs", "an ellipsis"],
)
def test_harmless_edits(gpufacts, damage):
    assert read(gpufacts, damage(TEXT)).json == read(gpufacts, TEXT).json


def test_a_masked_address_loses_no_gpu(gpufacts):
    gpus = read(gpufacts, TEXT.replace("GPU 00000000:08:00.0", "GPU <redacted>")).gpus
    assert (gpus[1]["pci.bus_id"], gpus[1]["ecc.errors.uncorrected.volatile.total"]) == (None, 2)


def test_a_corrupt_inforom_is_read_from_the_warning(gpufacts):
    named = TEXT + "WARNING: infoROM is corrupted at gpu 0000:08:00.0\n"
    amid = TEXT.replace("    ECC Errors", "WARNING: infoROM is corrupted\n    ECC Errors")
    for text in [named, amid]:
        assert [gpu["inforom.checksum_validation"] for gpu in read(gpufacts, text).gpus] == [None, "invalid", None]


def test_text_that_is_cut_off_says_so(gpufacts, tmp_path):
    (tmp_path / "cut").write_text(TEXT[: TEXT.index("    Power Readings")])
    run = gpufacts("check", "--from", "cut")
    assert "is cut off" in run.err
    assert run.line("SKIP", "gpu_count", "3 GPUs, but the file describes only 1")
    assert gpufacts("diff", "cut", "cut").line("is cut off")


@pytest.mark.parametrize("driver", ["535.104.05", "580.178.04"])
def test_a_part_of_the_process_list_never_passes_for_all_of_it(gpufacts, driver):
    head = f"Driver Version : {driver}\nAttached GPUs : 1\nGPU 00000000:07:00.0\n    Product Name : H100\n"
    process = ["        Process ID : 77\n", "            Name : serve\n", "            Used GPU Memory : 300 MiB\n"]
    lines = ["    Processes\n", *process]
    is_last_section = driver.startswith("535")
    whole = read(gpufacts, head + "".join(lines) + ("" if is_last_section else "    Capabilities\n"))
    assert ([one["pid"] for one in whole.gpu["processes"]], "cut off" in whole.err) == ([77], False)
    for count in range(1, len(lines) if is_last_section else len(lines) + 1):
        cut = read(gpufacts, head + "".join(lines[:count]))
        assert (cut.gpu["unavailable"]["processes"], "is cut off" in cut.err) == ("not in this file", True)


def test_a_file_without_its_gpus_does_not_say_that_there_are_none(gpufacts):
    run = gpufacts("--from", "-", stdin="Driver Version : 580.178.04\nAttached GPUs : 1\n")
    assert "reported 1 GPU, but standard input describes 0" in run.err
    assert "reports no GPU" not in run.out


def test_two_samples_of_a_log_can_be_compared(gpufacts, tmp_path):
    (tmp_path / "log").write_text(sample("xml", 10) + sample("xml", 20))
    run = gpufacts("diff", "--all", "log", "--from", "log", "--at", "2025-03-04 09:10", env=UTC, code=1)
    assert run.line("log at 2025-03-04 09:20:00", "log at 2025-03-04 09:10:00")
    assert run.line("power.draw 20.0 W 10.0 W")


PACKED = gzip.compress(XML.encode())
REFUSED = {
    "larger than 64 MiB": gzip.compress(b" " * 2**20) * 65,
    "gzip data is cut off": PACKED[:-20],
    "gzip data is damaged": PACKED[:-8] + bytes(8),
    "compressed with xz": lzma.compress(b"text"),
    "unpack it if it is compressed": gzip.compress(b"SQLite format 3\0"),
    "lost their indentation": "\n".join(map(str.strip, TEXT.splitlines())),
    "have lost their": re.sub(" +", " ", TEXT),
    "have been wrapped": "\n".join(re.findall(".{1,60}", TEXT)),
    "a prefix that changes": "".join(prefixed(TEXT, lambda line: f"{line} ")),
    "a tar archive": bytes(257) + b"ustar" + TEXT.encode(),
    "several sources": "".join(prefixed(TEXT, lambda _: "a: ")) + "b: No devices were found\n",
    "different machines": TEXT + TEXT.replace("GPU-0a1b", "GPU-ffff"),
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_bad_file_names_the_cause(gpufacts, words):
    assert words in read(gpufacts, REFUSED[words], code=2).err
