"""The README's commands, with Debian's Prometheus and collectd as they are installed."""

import glob
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import guest, packages
from support.lab import run_in_lab
from support.paths import CHECKOUT
from support.process import wait_for
from support.service import install, systemd


def follow(deb, enable, query):
    install(deb, "")
    with systemd() as run:
        # Debian starts these as it installs them.
        run("systemctl", "start", "prometheus", "prometheus-node-exporter")
        run(*enable)
        return wait_for(lambda: subprocess.run(query, capture_output=True).stdout.strip(),
                        "Prometheus's answer", timeout=400).decode()


@pytest.mark.lab
def test_a_package_reaches_prometheus(release, tmp_path):
    commands = re.search(r"```sh\nsudo apt install \./(\S+) prometheus prometheus-node-exporter\n"
                         r"sudo (.*)\n(.*)\n```", Path(CHECKOUT, "README.md").read_text())
    deb = Path(shutil.copy(release.package(commands[1]), tmp_path))
    answer = run_in_lab(follow, {"deb": deb.name, "enable": commands[2].split(),
                                 "query": commands[3].split()}, out=tmp_path)
    assert re.fullmatch(r'rdma_port_state{device="mlx5_0", .*host="[^"]+", .*} => 4 @.*', answer)


def follow_for_collectd(debs, installed, commands):
    """The package collectd only adds this example as the configuration. A site adds a writer."""
    packages.make_system_writable(installed)
    packages.dpkg("--install", *(f"{guest.OUT}/{deb}" for deb in debs))
    os.makedirs("/etc/collectd/collectd.conf.d", exist_ok=True)
    shutil.copy("/usr/share/doc/collectd-core/examples/collectd.conf", "/etc/collectd")
    Path("/etc/collectd/collectd.conf.d/writer.conf").write_text(
        'LoadPlugin csv\n<Plugin csv>\n  DataDir "/var/lib/collectd/csv"\n</Plugin>\n')
    guest.add("mlx5_0", profile="mlx5")
    with systemd() as run:
        # collectd looks up the name that systemd has given the guest.
        Path("/etc/hosts").write_text(f"127.0.0.1 localhost {os.uname().nodename}\n")
        run("systemctl", "start", "collectd")
        for command in commands:
            run(*command.split())
        [path] = wait_for(lambda: glob.glob(
            "/var/lib/collectd/csv/*/rdma-mlx5_0:1/gauge-port-state-*"), "the port's state")
        return wait_for(lambda: re.findall(r"^\d.*,(.+)$", guest.read(path), re.M), "a value")[0]


@pytest.mark.lab
def test_the_packages_reach_collectds_writer(release, tmp_path):
    commands = re.search(r"```sh\nsudo apt install \./(\S+) \./(\S+) collectd\n"
                         r"sudo (.*)\nsudo (.*)\n```", Path(CHECKOUT, "README.md").read_text())
    debs = [Path(shutil.copy(release.package(name), tmp_path)) for name in commands.group(1, 2)]
    state = run_in_lab(follow_for_collectd,
                       {"debs": [deb.name for deb in debs], "commands": commands.group(3, 4),
                        "installed": packages.dependencies_of(*debs)}, out=tmp_path)
    assert float(state) == 4
