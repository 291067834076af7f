"""GPUs that Slurm gave to a job, as a made-up /proc tells them. tests/packaging has the real Slurm."""

from harness.exporter import serving
from harness.history import recorded_seconds, rows
from harness.tools import eventually

# Not even root may read it.
UNREADABLE = "/proc/sys/vm/drop_caches"


def add_step(host, pid, title, environment, owner=0):
    """slurmstepd, and a task of the user daemon."""
    for one, name, parent, user in [(pid, "slurmstepd", 1, owner), (pid + 1, "slurm_script", pid, 1)]:
        host.process(str(one), f"{user} {name}: [{title}]")
        host.file(f"/proc/{one}/stat", f"{one} ({name}) S {parent} {'0 ' * 20}")
    path = host.root / f"proc/{pid + 1}/environ"
    if environment is None:
        path.symlink_to(UNREADABLE)
    else:
        path.write_text(environment.replace(" ", "\0"))


def test_untouched_gpus_count_for_their_job_and_a_denial_is_told(gpufacts, tmp_path):
    host = gpufacts.host("nvswitch")
    add_step(host, 700, "7.batch", "SLURM_JOB_GPUS=4,5 HF_TOKEN=SECRET")
    add_step(host, 800, "8.0", "SLURM_JOB_GPUS=7 SLURM_STEP_GPUS=6")
    add_step(host, 900, "9.batch", "SLURM_JOB_GPUS=7", owner=54321)
    add_step(host, 1000, "10.batch", None)
    path = tmp_path / "history.db"
    with serving(host, "--history", str(path)):
        eventually(lambda: recorded_seconds(path) > 2 and rows(path, "SELECT * FROM holders WHERE job != ''"))
    given = rows(path, "SELECT job, gpu, user FROM holders WHERE job != '' ORDER BY gpu")
    assert given == [("7", 4, "daemon"), ("7", 5, "daemon"), ("8", 6, "daemon")]
    assert b"SECRET" not in path.read_bytes()
    usage = gpufacts("usage", "--by", "job", "--from", path)
    assert usage.line("7 daemon", "100%")
    assert "may not read" in usage.text
