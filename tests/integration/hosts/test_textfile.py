"""The option textfile, read by Debian's node_exporter."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import time
import tomllib
from pathlib import Path

import pytest

from support.collectd import check_config, plugin_block
from support.execd import once, run
from support.node import DOWN
from support.paths import BINARY, CHECKOUT
from support.process import family, wait_for
from support.server import Server
from support.sysfs import HANGS

SAMPLE = "--replay", f"{CHECKOUT}/tests/fixtures/sample-host.tree", "--timeout", "60s"
VARYING = re.compile("duration_us|uptime_ms")


class NodeExporter(Server):
    ready = "Listening on"

    def command(self):
        return ["prometheus-node-exporter", f"--web.listen-address={self.address}",
                "--collector.disable-defaults", "--collector.textfile",
                f"--collector.textfile.directory={self.directory}"]

    def text(self):
        text = self.request("GET", "/metrics").decode()
        assert "\nnode_textfile_scrape_error 0\n" in text and "level=error" not in self.log()
        return text


def parse(text):
    """{(name, labels but the host): value} of our series, none of which may come twice."""
    series = {}
    for name, labels, value in re.findall(r"^(rdma_[\w:]+)\{(.*)\} (\S+)$", text, re.M):
        labels = {key: re.sub(r"\\(.)", r"\1", label)
                  for key, label in re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels) if label}
        assert labels.pop("host") == socket.gethostname()
        key = name, frozenset(labels.items())
        assert key not in series
        series[key] = float(value)
    return series


def values(path, name):
    """Of that name, by device; none if there is no file."""
    with contextlib.suppress(FileNotFoundError):
        return {dict(labels).get("device"): value
                for (its, labels), value in parse(path.read_text()).items() if its == name}
    return {}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "textfiles").mkdir()
    return tmp_path / "textfiles/rdmastat.prom"


@pytest.fixture
def exporter(path):
    with NodeExporter(path.parent) as server:
        yield server


@pytest.fixture
def start(node, path, tmp_path):
    """Starts the service on two rails, and waits for its first file."""
    started = []

    def start(*args, stdin=subprocess.DEVNULL):
        with open(tmp_path / "output", "w") as output:
            started.append(subprocess.Popen(
                [BINARY, *map(str, node.options()), "--textfile", path, "--interval", "50ms",
                 *args], stdin=stdin, stdout=output, stderr=output, umask=0o77))
        wait_for(path.exists, "the first file")
        return started[-1]

    node.rails(2)
    yield start
    for process in started:
        process.terminate()
        process.wait()


def next_file(path):
    """Waits for a collection that began after this call."""
    seen = set()
    wait_for(lambda: seen.add(values(path, "rdma_collector_uptime_ms").get(None)) or len(seen) > 3)


def test_node_exporter_serves_each_number_under_telegrafs_name_and_type(path, exporter):
    import fnmatch
    result = run("--once", *SAMPLE, "--textfile", path)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    expected = {(point.measurement + ("" if field == "value" else f"_{field}"),
                 frozenset(point.tags.items())): value
                for point in once(*SAMPLE) for field, value in point.fields.items()
                if isinstance(value, int) and not VARYING.search(field)}
    text = exporter.text()
    assert len(expected) > 100
    assert {key: value for key, value in parse(text).items()
            if not VARYING.search(key[0])} == expected

    sample = tomllib.loads(Path(CHECKOUT, "conf/telegraf/prometheus.conf").read_text())
    globs = sample["outputs"]["prometheus_client"][0]["metric_types"]
    for name, kind in re.findall(r"^# TYPE (rdma_\S+) (\w+)$", text, re.M):
        assert [kind] == ([each for each in globs if any(
            fnmatch.fnmatchcase(name, glob) for glob in globs[each])] or ["untyped"]), name


def test_odd_names_stay_text_and_spoil_nothing(sysfs, path, exporter):
    device = 'a"} 1 #,{é'
    sysfs.add_device(device, hw_counters={"rx-1.x": 1, "größe": 2, "end!": 3, "a-b": 4, "a_b": 4,
                                          "value": 5, "kept_": 6})
    assert run("--once", "--sysfs", sysfs.root, "--timeout", "60s", "--textfile",
               path).returncode == 0
    labels = frozenset({"device": device, "port": "1"}.items())
    # The names are those of Telegraf's SanitizeMetricName().
    assert {name.removeprefix("rdma_hw_counters"): value
            for (name, its), value in parse(exporter.text()).items()
            if name.startswith("rdma_hw_counters") and its == labels} == {
        "_rx_1_x": 1, "_gr__e": 2, "_end": 3, "_a_b": 4, "": 5, "_kept_": 6}


def test_every_file_is_whole_readable_by_all_and_keeps_the_slow_values(start, path, node):
    start("--interval", "10ms")
    node.count("mlx5_0", np_cnp_sent=7)
    next_file(path)
    names = {name for name, _ in parse(path.read_text())}
    seen = set()
    while len(seen) < 30:
        text = path.read_text()
        assert {name for name, _ in parse(text)} >= names and text.endswith("\n")
        seen.add(text)
    assert {"rdma_device_ports", "rdma_settings_firmware"} <= names
    assert values(path, "rdma_port_cnp_sent") == {"mlx5_0": 7, "mlx5_1": 0}
    assert path.stat().st_mode & 0o777 == 0o644


def test_no_value_outlives_its_reading(start, path, node):
    start("--slow-interval", "500ms", "--timeout", "300ms")
    wait_for(lambda: len(values(path, "rdma_port_cnp_sent")) == 2)
    node.count("mlx5_0", np_cnp_sent="?")
    wait_for(lambda: set(values(path, "rdma_port_cnp_sent")) == {"mlx5_1"})
    node.remove("mlx5_0")
    wait_for(lambda: set(values(path, "rdma_device_ports")) == {"mlx5_1"})


def test_a_hung_device_is_reported_and_silences_nothing(node, start, path):
    node.add("hung", state=HANGS)
    start("--timeout", "200ms")
    wait_for(lambda: values(path, "rdma_node_stalled_devices") == {None: 1})
    wait_for(lambda: values(path, "rdma_port_state") == {"mlx5_0": 4, "mlx5_1": 4})


def test_events_go_to_the_log_and_to_the_history(start, path, node, tmp_path):
    service = start()
    next_file(path)
    node.set("mlx5_1", **DOWN)
    wait_for(lambda: values(path, "rdma_node_level") == {None: 2})
    assert "rdma_event" not in path.read_text()
    service.terminate()
    assert service.wait() == 0
    assert re.search("^E! .*check=port_down .*mlx5_1", (tmp_path / "output").read_text(), re.M)
    assert "port_down" in node.set("mlx5_1", state="4: ACTIVE").run("history").stdout


@pytest.mark.parametrize("member, number", [
    (0, signal.SIGTERM), (0, signal.SIGKILL), (1, signal.SIGKILL)],
    ids=["stopped", "parent killed", "worker killed"])
def test_a_dead_rdmastat_is_silent(start, path, exporter, member, number):
    service = start()
    assert parse(exporter.text())
    os.kill(family(service.pid)[member], number)
    wait_for(lambda: os.listdir(path.parent) == ["log"], "the file to go")
    assert not parse(exporter.text())


def test_a_stuck_rdmastat_is_silent_until_it_goes_on(start, path, exporter, tmp_path):
    worker = family(start("--timeout", "200ms").pid)[1]
    os.kill(worker, signal.SIGSTOP)
    wait_for(lambda: not path.exists(), "the file to go")
    assert not parse(exporter.text())
    os.kill(worker, signal.SIGCONT)
    wait_for(path.exists, "the file to return")
    wait_for(lambda: "no collection has ended" in (tmp_path / "output").read_text())


def test_neither_an_idle_pipe_nor_a_hangup_stops_the_timer(start, path):
    service = start(stdin=subprocess.PIPE)
    service.send_signal(signal.SIGHUP)
    for _ in range(3):
        next_file(path)
    service.stdin.close()


def test_a_directory_that_goes_is_told_once_and_then_used_again(start, path, tmp_path):
    start()
    path.parent.rename(tmp_path / "away")
    wait_for(lambda: "cannot write" in (tmp_path / "output").read_text())
    time.sleep(0.3)  # for more failures
    path.parent.mkdir()
    wait_for(lambda: "is written again" in (tmp_path / "output").read_text())
    assert (tmp_path / "output").read_text().count("cannot write") == 1


@pytest.mark.parametrize("name, message", [
    ("absent/a.prom", "No such file or directory"), ("directory", "is not a regular file"),
    ("link.prom", "is not a regular file"), ("file/a.prom", "Not a directory"),
    ("file", "holds something else")])
def test_a_path_that_cannot_serve_is_refused_and_left_alone(tmp_path, name, message):
    (tmp_path / "directory").mkdir()
    (tmp_path / "file").write_text("kept")
    (tmp_path / "link.prom").symlink_to("file")
    result = run(*SAMPLE, "--textfile", tmp_path / name)
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr
    assert (tmp_path / "link.prom").read_text() == "kept"


def test_a_name_that_node_exporter_would_pass_over_gets_a_warning(tmp_path):
    for _ in range(2):
        result = run("--once", *SAMPLE, "--textfile", tmp_path / "rdmastat.txt")
        assert result.returncode == 0 and "end in .prom" in result.stderr


def test_a_service_that_cannot_start_leaves_the_file_of_a_running_one(path):
    path.write_text("another's")
    assert run("--textfile", path, "--replay", "absent.tree").returncode == 2
    assert path.read_text() == "another's"


def test_a_command_that_shares_the_config_file_leaves_the_file_alone(node, path, tmp_path):
    (tmp_path / "rdmastat.ini").write_text(f"textfile = {path}\n")
    path.write_text("the service's")
    assert node.rails(1).check("--config", tmp_path / "rdmastat.ini").returncode == 0
    assert path.read_text() == "the service's"


def test_collectd_refuses_it_and_names_the_service(path):
    status, output = check_config(plugin_block("--textfile", path))
    assert status == 1 and "run rdmastat.service" in output
