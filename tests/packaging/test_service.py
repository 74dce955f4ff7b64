"""rdmastat.service, under a real systemd in the lab."""

import os
import re

import pytest

from support import guest, packages
from support.execd import once
from support.lab import run_in_lab
from support.lab_tools import PATIENT
from support.paths import CHECKOUT
from support.process import wait_for
from support.service import LINK, LOG, install, series, systemd

sh = guest.sh
GRANTED = {"DAC_READ_SEARCH": 2, "NET_ADMIN": 12, "NET_RAW": 13, "SYS_PTRACE": 19,
           "SYS_ADMIN": 21, "SYSLOG": 34}


def names(collection):
    return {point.measurement + ("" if field == "value" else f"_{field}") for point in collection
            for field, value in point.fields.items() if isinstance(value, int)}


def read_a_device_in_a_pod(run):
    """The pod is a child of that systemd, whose namespace has no other processes."""
    guest.add("mlx5_1", profile="mlx5")
    guest.set("mlx5_1", counters={"port_rcv_data": 10})
    run("ip", "netns", "add", "pod")
    run("sh", "-c", "ip netns exec pod sleep 1000 >/dev/null 2>&1 &")
    run("rdma", "dev", "set", "mlx5_1", "netns", "pod")
    guest.set("mlx5_1", counters={"port_rcv_data": 20})
    wait_for(lambda: re.search(r'^rdma_port_rx_bytes\S+"mlx5_1"\S+ 80$', series(), re.M), "the pod")


def use_the_service(deb, installed):
    sh("rdma", "system", "set", "netns", "exclusive")
    install(deb, installed)
    unconfined = names(once(*PATIENT, "--exclude-source", "kernel_log"))
    with systemd() as run:
        def state(name="UnitFileState"):
            return run("systemctl", "show", "-P", name, "rdmastat").strip()

        def capabilities():
            status = run("cat", f"/proc/{state('MainPID')}/status")
            return int(re.search(r"CapEff:\t(\w+)", status)[1], 16)

        assert state() == "disabled"
        run("systemctl", "enable", "--now", "rdmastat")

        # The sandbox takes away all powers, and no value.
        wait_for(lambda: "rdma_node_rx_bps" in series() or guest.read(LOG), "two collections")
        assert guest.read(LOG) == ""
        assert unconfined - set(re.findall(r"^(\w+)\{", series(), re.M)) == set()
        assert capabilities() == 0

        guest.link("mlx5_0", False)
        wait_for(lambda: re.search(r"^rdma_node_level\S+ 2$", series(), re.M), "the fault")
        guest.link("mlx5_0", True)
        wait_for(lambda: re.search(r"^rdma_port_state\S+ 4$", series(), re.M), "the link")
        run("systemctl", "kill", "--signal=KILL", "rdmastat")
        wait_for(lambda: not os.path.lexists(LINK), "the link to go")

        # Each drop-in grants its own, and they add up.
        sh("cp", "-r", "/usr/share/rdmastat/systemd/rdmastat.service.d", "/etc/systemd/system")
        with open("/etc/rdmastat.ini", "a") as file:
            file.write("lldp = true\nqp_counters = pid\n")
        run("systemctl", "daemon-reload")
        run("systemctl", "restart", "rdmastat")
        wait_for(lambda: "auto pid on" in sh("rdma", "statistic", "qp", "mode"), "the mode")
        wait_for(lambda: "88cc" in guest.read("/proc/net/packet"), "the listener")
        wait_for(lambda: "rdma_health_kernel_log" in series(), "the kernel's log")
        assert capabilities() == sum(1 << bit for bit in GRANTED.values())
        read_a_device_in_a_pod(run)

        assert "port_down" in run("env", "RDMASTAT_STATE_DIR=", "rdmastat", "history", *PATIENT)
        run("sh", "/tmp/dpkg/info/rdmastat.prerm", "remove")
        assert state() == "disabled" and not os.path.lexists(LINK)


@pytest.mark.lab
def test_it_is_off_at_first_then_confined_and_silent_when_killed(clone, tmp_path):
    sh("cpack", "--config", clone.build / "CPackConfig.cmake", "-D", "CPACK_COMPONENTS_ALL=binary",
       "-B", tmp_path)
    [deb] = tmp_path.glob("rdmastat_*.deb")
    run_in_lab(use_the_service, {"deb": deb.name, "installed": packages.dependencies_of(deb)},
               out=tmp_path)


def test_systemd_finds_it_well_confined():
    sh("systemd-analyze", "security", "--offline=true", "--threshold=30",
       f"{CHECKOUT}/packaging/systemd/rdmastat.service")
