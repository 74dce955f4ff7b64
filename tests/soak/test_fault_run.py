"""A host collects while devices are added, removed, renamed, broken and hung around it.

scripts/soak runs this for $SOAK_COLLECTIONS collections, with $SOAK_SEED.
"""

import os

import pytest

from faults import COUNTER, SERIAL, TOP, Faults, add_device, put
from support.lab import run_in_lab

TIMEOUT = 3
STEP = 30_000_000  # the healthy device's counter wraps every 143 collections
QUIET = "device,counters,link,priority,qos,ecn,resources,qp,source,health"  # slow to parse


class Ledger:
    """Holds each reading of a victim against its true count."""

    def __init__(self):
        self.last = {}
        self.readings = self.wraps = 0

    def check(self, seen, done_before, begun_after):
        for point in seen.find("rdma_hw_counters"):
            serial, value = point.fields[SERIAL], point.fields[COUNTER]
            if serial == 0:  # the healthy device, or a victim that is still being set up
                continue
            earlier, true_then = self.last.get(serial, (0, 0))
            assert value - earlier <= begun_after[serial] - true_then, point
            self.last[serial] = value, done_before.get(serial, 0)
            self.readings += 1
            self.wraps += value // TOP > earlier // TOP


def fault_run(host, collections, seed):
    add_device("well", 0, 0)
    faults, ledger, usages = Faults(seed, hang_seconds=TIMEOUT + 1), Ledger(), []
    with host("--timeout", f"{TIMEOUT}s", "--slow-interval", "1s", "--qp-counters", "pid",
              "--exclude-family", QUIET) as running:
        for number in range(1, collections + 1):
            put("well", COUNTER, f"+{STEP}")
            if number % 23 == 0:
                faults.reset_one()
            done_before = dict(faults.done)
            faults.deal_one()
            seen = running.collect()
            well = seen.fields("rdma_port", device="well")
            assert (well[COUNTER], well["state"], well["resets"]) == (number * STEP, 4, 0)
            assert "rx_bytes" in well
            ledger.check(seen, done_before, faults.begun)
            if number % (collections // 5) == 0:
                faults.restore()
                running.collect_until(lambda c: len(c.find("rdma_hw_counters")) == 4)
                usages.append(running.usage())
    assert running.messages("E! ") == []
    return {"faults": faults.dealt, "readings": ledger.readings, "wraps": ledger.wraps,
            **{key: [usage[key] for usage in usages]
               for key in ("rss_kib", "descriptors", "threads")}}


@pytest.mark.lab
def test_no_crash_no_gap_no_invented_count_and_no_growth(host):
    collections = int(os.environ.get("SOAK_COLLECTIONS", 250))
    result = run_in_lab(fault_run, {"host": host, "collections": collections,
                                    "seed": int(os.environ.get("SOAK_SEED", 1))},
                        timeout=300 + collections)
    print(f"{host.name}, {collections} collections: {result}")
    assert result["readings"] > collections and result["wraps"] > 0
    assert {"reload", "rename", "fail", "flap", "churn", "reset"} <= set(result["faults"])

    # Workers start as they are needed, up to 14, and each has a stack, buffers and 5 sockets.
    rss, descriptors, threads = result["rss_kib"], result["descriptors"], result["threads"]
    assert max(threads) <= {"execd": 2, "collectd": 3}[host.name] + 14
    assert descriptors[-1] <= max(descriptors[:2]) + 5 * 14
    assert rss[-1] <= rss[1] + 1024 + 256 * (threads[-1] - threads[1])
