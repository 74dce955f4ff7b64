"""What a subject costs. Each figure covers all of its threads and processes."""

import collections
import os
import signal
import subprocess
import time

from support import guest
from support.process import family, wait_for


def cpu_seconds(pid):
    # The id of another process's CPU clock, as clock_getcpuclockid() makes it.
    return sum(time.clock_gettime(~member << 3 | 2) for member in family(pid))


def cpu_ms(subject, count):
    """Of one collection."""
    subject.prepare()
    before = cpu_seconds(subject.pid)
    subject.run(count)
    used = cpu_seconds(subject.pid) - before
    subject.rest()
    return used / count * 1000


def elapsed_ms(subject, count):
    """The median from the trigger to the end of the output."""
    times = []
    for _ in range(count):
        begun = time.monotonic()
        subject.collect()
        times.append(time.monotonic() - begun)
        time.sleep(0.03)
    return sorted(times)[count // 2] * 1000


def floor_ms(count, *methods, wrapper=(), program="lab-floor"):
    """The sum of lab-floor's median rounds, and of its system calls."""
    reports = [dict(word.split("=") for word in guest.sh(*wrapper, program, *method, count).split())
               for method in methods]
    return (sum(float(report["ms"]) for report in reports),
            sum(int(report["syscalls"]) for report in reports))


def queries(run, count):
    """{kind: calls into the driver} for each of the `count` collections that run(count) makes."""
    guest.reset_queries()
    run(count)
    totals = (line.split() for line in guest.read(f"{guest.SYNTH}/queries").splitlines())
    return {kind: int(calls) / count for kind, calls in totals if int(calls)}


def system_calls(subject, count):
    """{name: calls} for one steady collection.

    Being traced slows the reads, which starts more threads until there are enough.
    """
    for _ in range(20):
        calls = _traced_calls(subject, count)
        if "clone3" not in calls:
            break
    return calls


def _traced_calls(subject, count):
    subject.prepare()
    members = family(subject.pid)
    tracer = subprocess.Popen(["strace", "-f", "-q", "-c", "-U", "name,calls", "-o", "/tmp/calls",
                               *(f"--attach={member}" for member in members)])
    wait_for(lambda: all("TracerPid:\t0" not in guest.read(f"/proc/{member}/task/{task}/status")
                         for member in members for task in os.listdir(f"/proc/{member}/task")),
             "strace to attach")
    subject.run(count)
    tracer.send_signal(signal.SIGINT)
    tracer.wait()
    subject.rest()
    rows = (line.split() for line in guest.read("/tmp/calls").splitlines())
    return {name: int(calls) / count for name, calls in rows if calls.isdigit() and name != "total"}


def _place_of(sample):
    thread, _, stack = sample.strip().partition("\n")
    if thread.startswith("writer#"):
        return "collectd's write threads"
    if not stack.lstrip().startswith("ffff"):
        return "the program and its libraries"
    if "sys_pread64" in stack:
        return "the kernel reading files"
    if "sys_sendto" in stack or "sys_recvfrom" in stack:
        return "the kernel answering netlink"
    return "the rest of the kernel"


def profile(subject, file, frequency):
    """{place: its share of perf's samples} over 600 collections."""
    subject.prepare()
    subject.run(10)
    perf = subprocess.Popen(["perf", "record", "-q", "-g", "-e", "cpu-clock", "-F", str(frequency),
                             "-o", file, "-p", str(family(subject.pid)[-1])])
    subject.run(600)
    perf.send_signal(signal.SIGINT)
    perf.wait()
    subject.rest()
    samples = guest.sh("perf", "script", "-i", file, "-F", "comm,ip,sym").split("\n\n")
    places = collections.Counter(_place_of(sample) for sample in samples if sample.strip())
    return {place: count / places.total() for place, count in places.most_common()}


def build_allocation_counter(directory):
    """Outside the guest: compiles the library that AllocationCounter takes."""
    library = os.path.join(directory, "count_allocations.so")
    draft = f"{library}.{os.getpid()}"  # another test may be loading it
    subprocess.run(["gcc", "-O2", "-Wall", "-Werror", "-shared", "-fPIC", "-o", draft,
                    os.path.join(os.path.dirname(__file__), "count_allocations.c")], check=True)
    os.replace(draft, library)
    return library


class AllocationCounter:
    """Counts the calls of malloc and its kin in a subject that was started behind `wrapper`."""

    def __init__(self, library, name="subject"):
        self._path = f"/tmp/allocations-{name}"
        with open(self._path, "wb") as file:
            file.write(bytes(8))
        self.wrapper = ["env", f"LD_PRELOAD={library}", f"ALLOCATION_COUNT={self._path}"]

    def total(self):
        with open(self._path, "rb") as file:
            return int.from_bytes(file.read(), "little")

    def of_each(self, subject, count):
        """A list with the allocations of each of `count` collections."""
        counts = []
        for _ in range(count):
            before = self.total()
            subject.run(1)
            counts.append(self.total() - before)
        return counts
