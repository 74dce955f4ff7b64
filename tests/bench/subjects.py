"""The collectors that are compared. Each has a `pid`, and run(N) makes it collect N times."""

import os
import signal
import socket
import subprocess
import tempfile
import time

from support.collectd import DAEMON, TYPES_DB, load_plugin, plugin_block
from support.paths import BINARY, PRELOADABLE
from support.process import wait_for

COUNTERS = ("--source", "port,counters,hw_counters")
STEADY = ("--timeout", "120s", "--slow-interval", "1h")
SECOND = 0.1  # stands for one where the paces are compared
MINUTE = ("--slow-interval", 60 * SECOND)
TIERED = ("--pace", "tiered", *MINUTE)
GAP = 0.03  # between collections, as in lab-floor: longer than the kernel's cache lasts


class Subject:
    def __init__(self, command, **options):
        self.process = subprocess.Popen([str(word) for word in command], bufsize=0, **options)
        self.pid = self.process.pid

    def run(self, count):
        for _ in range(count):
            self.collect()
            time.sleep(GAP)

    def prepare(self):
        """Called before a measurement; rest() is called after it."""

    def rest(self):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *_error):
        self.prepare()
        self.process.terminate()
        self.process.communicate()


class Rdmastat(Subject):
    """The binary as Telegraf runs it. `output` is the last collection."""

    def __init__(self, *args, wrapper=()):
        binary = PRELOADABLE if any("LD_PRELOAD=" in word for word in wrapper) else BINARY
        super().__init__([*wrapper, binary, "--interval", "1h", *STEADY, *args],
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.output = b""

    def collect(self):
        self.process.stdin.write(b"\n")
        parts = [b""]
        while not (b"rdma_collector " in b"".join(parts[-2:])[-200:] and parts[-1].endswith(b"\n")):
            parts.append(self.process.stdout.read(1 << 16))
            assert parts[-1], "rdmastat has exited"
        self.output = b"".join(parts)

    def values(self):
        return int(self.output.rpartition(b"value_count=")[2].partition(b"i")[0])


class TextfileWriter(Rdmastat):
    """The binary as its service runs it, but on a trigger. `output` is the last file."""

    PATH = "/tmp/rdmastat.prom"

    def __init__(self, wrapper=()):
        super().__init__("--textfile", self.PATH, wrapper=wrapper)
        wait_for(lambda: os.path.exists(self.PATH), "the first file")

    def _read(self):
        with open(self.PATH, "rb") as file:
            return file.read()

    def collect(self):
        before = self._read()
        self.process.stdin.write(b"\n")
        wait_for(lambda: self._read() != before, "the next file")
        self.output = self._read()


class NodeExporter(Subject):
    """Its infiniband collector alone, scraped over one kept connection, without compression."""

    def __init__(self, wrapper=()):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._address = probe.getsockname()
        super().__init__([*wrapper, "prometheus-node-exporter", "--collector.disable-defaults",
                          "--collector.infiniband", "--web.disable-exporter-metrics",
                          "--web.listen-address=%s:%d" % self._address], stderr=subprocess.DEVNULL)
        self._socket = wait_for(self._connect, "node_exporter to listen")
        self.output = b""

    def _connect(self):
        try:
            return socket.create_connection(self._address)
        except ConnectionRefusedError:
            return None

    def collect(self):
        self._socket.sendall(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
        self.output = b""
        while not self.output.endswith(b"\r\n0\r\n\r\n"):
            data = self._socket.recv(1 << 16)
            assert data, "node_exporter has closed the connection"
            self.output += data

    def values(self):
        return self.output.count(b"\nnode_infiniband_")


class Collectd(Subject):
    """The daemon with one read plugin, on its own timer. It is stopped while others are measured.

    Values pass the write queue and the cache, and then meet no writer.
    """

    def __init__(self, plugin, interval, wrapper=()):
        self._interval = interval
        self._wrapper = wrapper
        self._directory = tempfile.TemporaryDirectory()
        self._load = (load_plugin() + plugin_block(*STEADY, *COUNTERS) if plugin == "rdma"
                      else f"LoadPlugin {plugin}\n")
        super().__init__(self._command("<Chain PostCache>\n  Target stop\n</Chain>\n"),
                         stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def _command(self, writer):
        path = os.path.join(self._directory.name, f"{len(writer)}.conf")
        with open(path, "w") as file:
            file.write(f'Hostname node1\nBaseDir "{self._directory.name}"\nPIDFile "pid"\n'
                       f'TypesDB "{TYPES_DB}"\nInterval {self._interval}\n{writer}{self._load}')
        return [*self._wrapper, DAEMON, "-f", "-C", path]

    def run(self, count):
        time.sleep(count * self._interval)

    def prepare(self):
        self.process.send_signal(signal.SIGCONT)
        self.run(2.5)

    def rest(self):
        self.process.send_signal(signal.SIGSTOP)

    def values(self):
        """Counted in a run of its own with the csv writer: those that came more than once."""
        command = self._command('WriteThreads 1\nLoadPlugin csv\n'
                                '<Plugin csv>\n  DataDir "stderr"\n</Plugin>\n')
        seen = {}
        with Subject(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as daemon:
            for line in open(daemon.process.stderr.fileno(), closefd=False):
                if line.startswith("PUTVAL"):
                    _, name, _, values = line.split()
                    seen.setdefault(name, []).append(values.count(":"))
                    if len(seen[name]) == 4:
                        break
        return sum(counts[0] for counts in seen.values() if len(counts) > 1)
