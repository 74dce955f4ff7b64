"""What the history costs: room on the disk, writes, the time to read it, and each collection."""

import os
import subprocess
import time
from pathlib import Path
from typing import Any

from bench import firmware, meters, scenes
from bench.subjects import Rdmastat
from support.node import Node
from support.paths import BINARY, BUILD_DIR
from support.sysfs import Sysfs

PORTS = (8, 80)
CALM_MINUTES = 3
STATE = "/tmp/history"


def run_ms(*command: object) -> tuple[float, int, str]:
    """The processor time of a command, its peak memory in KiB, and its output.

    A child of our own would have this program's peak as its least, so GNU time starts it.
    """
    process = subprocess.Popen(["/usr/bin/time", "--format=%M", *map(str, command)], text=True,
                               stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    with process:
        output = process.stdout.read() if process.stdout else ""
        used = os.wait4(process.pid, 0)[2]
    return (used.ru_utime + used.ru_stime) * 1000, int(output.split()[-1]), output


def busy_week(directory: str, ports: int, repeats: int) -> dict[str, Any]:
    node = Node(Sysfs(f"{directory}/sys"), f"{directory}/state").rails(ports, ethernet=True)
    subprocess.run([f"{BUILD_DIR}/make_week", node.sysfs.root, node.state_dir], check=True)
    logs = sorted(Path(node.state_dir).glob("*/log-*"))
    with open(logs[0], "rb") as oldest:
        start = int(oldest.readline().split()[4])
    result: dict[str, Any] = {
        "bytes": sum(log.stat().st_blocks * 512 for log in logs),
        "days": (time.monotonic() - start) / 86400, "7d": [], "1d": [], "1h": [], "gzip": []}
    for _ in range(repeats):
        for since in "1h", "1d", "7d":
            used, result["peak_kib"], report = run_ms(
                BINARY, "explain", "--since", since, *node.options())
            result[since].append(used)
        assert "60.0% of the time" in report, report
        result["gzip"].append(run_ms("sh", "-c", 'cat "$@" | gzip | wc -c', "sh", *logs)[0])
    return result


def _files() -> set[tuple[str, int]]:
    return {(entry.name, entry.stat().st_mtime_ns) for entry in os.scandir(f"{STATE}/0")
            if entry.name != "unfinished"}


def calm_minutes(library: str, count: int) -> dict[str, Any]:
    """In the lab. Collectors with and without a history, on ports of their own, every 10 s."""
    for side in "on", "off":
        for number in range(count):
            firmware.add_port(f"{side}_{number}", "roce")
    scenes.wait_for_links()
    counters = {side: meters.AllocationCounter(library, side) for side in ("on", "off")}
    with (Rdmastat("--device", "on_*", "--state-dir", STATE, wrapper=counters["on"].wrapper) as on,
          Rdmastat("--device", "off_*", "--state-dir", "off",
                   wrapper=counters["off"].wrapper) as off):
        return _compare({"on": on, "off": off}, counters)


def _compare(subjects: dict[str, Rdmastat],
             counters: dict[str, meters.AllocationCounter]) -> dict[str, Any]:
    for subject in subjects.values():
        subject.run(5)
    before = {side: firmware.calls(f"{side}_0") for side in subjects}
    allocations: dict[str, list[int]] = {side: [] for side in subjects}
    begun, files, writes = time.monotonic(), _files(), 0
    for turn in range(CALM_MINUTES * 6):
        for side, subject in subjects.items():
            total = counters[side].total()
            subject.collect()
            time.sleep(max(0, begun + turn * 10 + (5 if side == "on" else 10) - time.monotonic()))
            allocations[side].append(counters[side].total() - total)
        writes += len(_files() - files)
        files = _files()
    commands = {side: firmware.commands(firmware.since(before[side], f"{side}_0"), "roce")[0]
                / (CALM_MINUTES * 6) for side in subjects}
    return {"writes": writes, "minutes": CALM_MINUTES, "allocations": allocations,
            "commands": commands}
