"""docs/migrating.md against the programs that it is about, all reading one device."""

import os
import re
import subprocess

from support import guest
from support.collectd import DAEMON, Collectd, write_config
from support.lab import in_lab
from support.paths import CHECKOUT
from support.process import wait_for

EXPORTER_PORT = 9100  # the guest's own loopback


def read_infiniband_plugin():
    """One reading by collectd's own plugin: the rx and tx, or the one value, of each type."""
    os.mkdir("/tmp/peer")
    config = write_config("/tmp/peer", "Interval 1\nLoadPlugin infiniband\n")
    values = {}
    with subprocess.Popen([DAEMON, "-f", "-C", config], stderr=subprocess.PIPE, text=True) as peer:
        for line in peer.stderr:
            if match := re.match(r"PUTVAL \S+/(\S+) \S+ [0-9.]+:(\S+)", line):
                if match[1] in values:
                    break
                values[match[1]] = [float(number) for number in match[2].split(":")]
        peer.kill()
    return values


def read_node_exporter():
    import socket

    def scrape():
        with socket.socket() as connection:
            if connection.connect_ex(("127.0.0.1", EXPORTER_PORT)):
                return None
            connection.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            return connection.makefile().read()

    command = ["prometheus-node-exporter", "--collector.disable-defaults", "--collector.infiniband",
               f"--web.listen-address=127.0.0.1:{EXPORTER_PORT}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as peer:
        try:
            text = wait_for(scrape, "node_exporter")
        finally:
            peer.kill()
    pairs = re.findall(r"^node_infiniband_(\w+)\{.*\} (\S+)$", text, re.MULTILINE)
    return {name: [float(value)] for name, value in pairs}


def look_up(values, cell):
    name, direction, factor = re.fullmatch(r"`(\S+)`(?: (rx|tx))?(?: × (\S+))?", cell).groups()
    return values[name][direction == "tx"] * float(factor or 1)


@in_lab
def test_each_row_of_the_table_names_one_value_three_ways():
    with open(f"{CHECKOUT}/docs/migrating.md", encoding="utf-8") as file:
        page = file.read()
    rows = re.findall(r"^\| (`ib_.*) \| (.*) \| `(\w+)` \| `(\w+)` \|$", page, re.MULTILINE)
    assert len(rows) == page.count("\n| `ib_") > 20

    guest.add("mlx5_0", profile="mlx5")
    guest.add("mlx5_1", profile="mlx5")
    # Each counter gets a value of its own; the two narrowest hold 4 bits.
    names = sorted(guest.kernel_counters("mlx5_0", "counters"),
                   key=lambda name: not name.startswith(("excessive", "local")))
    guest.set("mlx5_0", counters={name: value for value, name in enumerate(names, 6)})
    with Collectd("--timeout", "60s", config=page.split("```apache")[1].split("```")[0]) as running:
        ours = running.collect()
    guest.remove("mlx5_1")

    plugin, exporter = read_infiniband_plugin(), read_node_exporter()
    for old_type, old_metric, measurement, field in rows:
        value = ours.fields(measurement)[field]
        assert (look_up(plugin, old_type), look_up(exporter, old_metric)) == (value, value), field
