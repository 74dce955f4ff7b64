"""What a steady collection of 8 mlx5 devices costs, in counts. Times are the benchmark's."""

import select
import socket

import pytest

from bench import firmware, meters, scenes
from bench.subjects import COUNTERS, Rdmastat, TextfileWriter
from support import guest
from support.lab import run_in_lab
from support.paths import BUILD_DIR
from support.process import usage

DEVICES, PMA_FILES = 8, 21
RTMGRP_LINK = 1


def steady_allocations(counter, subject):
    """Of 15 collections, without those that start a worker or scan the devices anew.

    A busy machine can cause the first. The second follows the kernel's announcement of a new link,
    which comes up to a second late.
    """
    counts = []
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as links:
        links.bind((0, RTMGRP_LINK))
        subject.run(2)  # for a link that was announced before
        while len(counts) < 15:
            threads = usage(subject.pid)["threads"]
            [count] = counter.of_each(subject, 1)
            is_steady = usage(subject.pid)["threads"] == threads
            while select.select([links], [], [], 0)[0]:
                links.recv(1)
                is_steady = False
            if is_steady:
                counts.append(count)
            else:
                subject.run(2)  # until the scan is done, and a new worker has its buffers
    return counts


def measure(library):
    scenes.add_eight()
    guest.sh("rdma", "statistic", "qp", "set", "link", "mlx5_0/1", "auto", "pid", "on")
    counter = meters.AllocationCounter(library)
    costs = {}
    with Rdmastat(*COUNTERS) as subject:
        subject.run(5)
        costs["calls"] = meters.system_calls(subject, 10)
    with Rdmastat("--exclude-source", "health") as subject:
        subject.run(2)
        costs["queries without health"] = meters.queries(subject.run, 3)
    # A standing finding, and later a counter set, must not allocate either.
    with Rdmastat("--expect-rate", "400G", wrapper=counter.wrapper) as subject:
        subject.run(2)
        costs["queries"] = meters.queries(subject.run, 3)
    guest.sh("lab-hold", "--detach", "mlx5_0")
    with Rdmastat("--expect-rate", "400G", wrapper=counter.wrapper) as subject:
        subject.run(5)
        assert b"rdma_owner_counters" in subject.output and b"rate_degraded=1i" in subject.output
        costs["allocations at start"] = counter.total()
        costs["allocations"] = steady_allocations(counter, subject)
    with TextfileWriter(counter.wrapper) as subject:
        subject.run(5)
        assert subject.output.count(b"\nrdma_port_state{") == DEVICES
        costs["allocations, textfile"] = steady_allocations(counter, subject)
    with Rdmastat("--pace", "tiered", "--peak-interval", "200ms",
                  wrapper=counter.wrapper) as subject:
        while subject.output.count(b"rx_peak_bps") < DEVICES:
            subject.run(5)
        subject.run(5)
        costs["allocations, tiered"] = steady_allocations(counter, subject)
    for name in ("bnxt_re", "irdma"):
        guest.add(name, profile=name)
    scenes.wait_for_links()
    with Rdmastat("--device", "bnxt_re", "--device", "irdma", wrapper=counter.wrapper) as subject:
        subject.run(5)
        assert subject.output.count(b"state=4i") == 2
        costs["allocations under RTNL"] = steady_allocations(counter, subject)
    return costs


@pytest.mark.lab
def test_queries_system_calls_and_allocations():
    costs = run_in_lab(measure, {"library": meters.build_allocation_counter(BUILD_DIR)})
    assert costs["queries"] == costs["queries without health"]
    each = {"mad": PMA_FILES, "hw_stats": 1, "query_port": 2, "ethtool": 1, "ethtool_names": 1,
            "pause": 1, "fec": 1}
    assert costs["queries"] == {kind: DEVICES * count for kind, count in each.items()}
    assert firmware.commands(each, "roce") == (77, 49)

    # Being traced makes the threads wait for each other far more than they do otherwise.
    calls = costs["calls"]
    assert sum(calls.values()) - calls.pop("futex") <= 246, calls
    assert calls["pread64"] >= DEVICES * PMA_FILES
    assert not {"openat", "clone3"} & calls.keys(), calls

    assert costs["allocations at start"] > 0
    assert costs["allocations"] == costs["allocations under RTNL"] == [0] * 15
    assert costs["allocations, tiered"] == costs["allocations, textfile"] == [0] * 15
