"""scripts/run, in a fresh clone."""

import glob
import os

import pytest

from support import guest
from support.lab import run_in_lab
from support.line_protocol import parse_output

NOTICE = "no RDMA devices; what follows is a made-up sample host"


def test_without_arguments_it_builds_and_prints_one_collection_and_nothing_else(clone):
    [collection] = parse_output(clone.first_output.read_bytes())
    devices = {os.path.basename(path) for path in glob.glob("/sys/class/infiniband/*")}
    assert collection.tag_values("rdma_port", "device") == (devices or {"mlx5_0", "mlx5_1"})
    assert not (clone.source / "build").exists()


def test_arguments_and_the_exit_status_pass_through(clone, sysfs):
    sysfs.add_device("own0", counters={"symbol_error": 9})
    result = clone.run("--once", "--sysfs", sysfs.root, "--timeout", "60s")
    [collection] = parse_output(result.stdout.encode())
    assert collection.get("rdma_counters", "symbol_error", device="own0") == 9
    assert NOTICE not in result.stderr
    assert clone.run("check", "--expect-ports", "999").returncode == 2


def run_without_and_with_a_device(script, build):
    """In the guest, whose files are read-only; the build is done, so its tools can be dummies."""
    import subprocess
    os.makedirs("/tmp/checkout/scripts")
    guest.sh("cp", script, "/tmp/checkout/scripts")
    os.symlink(os.path.join(os.path.dirname(script), "../tests"), "/tmp/checkout/tests")
    for tool in ("install-deps", "cmake"):
        os.symlink("/bin/true", f"/tmp/checkout/scripts/{tool}")
    environment = {"BUILD_DIR": build, "PATH": "/tmp/checkout/scripts:/usr/bin"}

    def run():
        result = subprocess.run(["/tmp/checkout/scripts/run", "--once", "--timeout", "60s"],
                                env=environment, capture_output=True, check=True)
        [collection] = parse_output(result.stdout)
        return NOTICE in result.stderr.decode(), collection.fields("rdma_device", device="mlx5_0")

    without = run()
    guest.add("mlx5_0", "board_id=REAL", profile="mlx5")
    return [(notice, fields["board_id"]) for notice, fields in (without, run())]


@pytest.mark.lab
def test_the_sample_is_announced_and_used_only_without_devices():
    from support.paths import BUILD_DIR, CHECKOUT
    arguments = {"script": f"{CHECKOUT}/scripts/run", "build": BUILD_DIR}
    assert run_in_lab(run_without_and_with_a_device, arguments) == [
        (True, "SAMPLE"), (False, "REAL")]
