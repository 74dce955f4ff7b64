"""A real InfluxDB 1.x on loopback ports of its own."""

import os
import subprocess

from support.collectd import TYPES_DB
from support.process import wait_for

_CONFIG = """\
reporting-enabled = false
reporting-disabled = true
bind-address = "127.0.0.1:0"
[meta]
  dir = "{directory}/meta"
[data]
  dir = "{directory}/data"
  wal-dir = "{directory}/wal"
  query-log-enabled = false
[monitor]
  store-enabled = false
[http]
  bind-address = "127.0.0.1:{port}"
  log-enabled = false
"""

_LISTENER = f"""\
[[collectd]]
  enabled = true
  database = "collectd"
  typesdb = "{TYPES_DB}"
  security-level = "none"
"""


def _free_port(udp):
    import socket
    with socket.socket(type=socket.SOCK_DGRAM if udp else socket.SOCK_STREAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Influx:
    """Use in a `with` statement, or through the `influx` fixture.

    Line protocol goes to the database `telegraf`, and datagrams sent to `collectd_port` go to
    `collectd`. `listener` is the text of another [[collectd]] section; its address and batch
    timeout are overridden.

        with host("--sysfs", root, record=path) as running:   # in the lab: under $LAB_OUT
            running.collect()
        influx.query("SELECT * FROM /rdma/ GROUP BY *", influx.load(path))
    """

    def __init__(self, directory, listener=_LISTENER):
        os.makedirs(directory)
        self.port = _free_port(udp=False)
        self.collectd_port = _free_port(udp=True)
        self._log = os.path.join(directory, "log")
        config = os.path.join(directory, "influxdb.conf")
        with open(config, "w") as file:
            file.write(_CONFIG.format(directory=directory, port=self.port) + listener)
        overrides = {"INFLUXDB_COLLECTD_0_BIND_ADDRESS": f"127.0.0.1:{self.collectd_port}",
                     "INFLUXDB_COLLECTD_0_BATCH_TIMEOUT": "20ms"}
        with open(self._log, "w") as log:
            self._process = subprocess.Popen(
                ["/usr/bin/influxd", "run", "-config", config], env=overrides,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def __enter__(self):
        try:
            wait_for(self._has_started, "influxd to start")
            self.query("CREATE DATABASE telegraf; CREATE DATABASE collectd")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def log(self):
        with open(self._log, errors="replace") as log:
            return log.read()

    def _has_started(self):
        if self._process.poll() is not None:
            raise AssertionError(f"influxd exited:\n{self.log()}")
        return "Listening for signals" in self.log()

    def _request(self, method, path, body=None, **parameters):
        from http.client import HTTPConnection
        from urllib.parse import urlencode
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, f"{path}?{urlencode(parameters)}", body)
            response = connection.getresponse()
            content = response.read()
        finally:
            connection.close()
        if response.status not in (200, 204):
            raise AssertionError(f"InfluxDB answered {response.status}: {content[:2000]!r}")
        return content

    def write(self, lines, database="telegraf"):
        """Posts line protocol (bytes); fails unless every line is accepted."""
        self._request("POST", "/write", lines, db=database)

    def series(self, query, database="telegraf"):
        """InfluxDB's own result: dicts of `name`, `tags`, `columns`, `values`; times in ns."""
        import json
        reply = json.loads(self._request("POST", "/query", q=query, db=database, epoch="ns"))
        for result in reply["results"]:
            if "error" in result:
                raise AssertionError(f"{result['error']}: {query}")
        return [series for result in reply["results"] for series in result.get("series", [])]

    def query(self, query, database="telegraf"):
        """A dict for each row: its non-null columns, its GROUP BY tags and `measurement`."""
        return [{"measurement": series.get("name"), **series.get("tags", {}),
                 **{key: value for key, value in zip(series["columns"], row) if value is not None}}
                for series in self.series(query, database) for row in series.get("values", [])]

    def listener_statistics(self):
        """The collectd listener's own counts: bytesRx, pointsRx, pointsTx and its failures."""
        return self.query("SHOW STATS FOR 'collectd'")[0]

    def send(self, datagrams):
        """Sends to the collectd listener and waits; fails unless every value is stored."""
        import socket
        expected = self.listener_statistics()["bytesRx"]
        datagrams = list(datagrams)
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for start in range(0, len(datagrams), 32):  # a longer burst could overflow its buffer
                for datagram in datagrams[start:start + 32]:
                    expected += sender.sendto(datagram, ("127.0.0.1", self.collectd_port))
                wait_for(lambda: self.listener_statistics()["bytesRx"] >= expected, "the listener")
            # The listener takes datagrams in turn: one more byte counted means all are parsed.
            sender.sendto(b"\0\1\0\x0c" + bytes(8), ("127.0.0.1", self.collectd_port))  # a time
        wait_for(lambda: self._has_stored(expected + 12), "the listener to store the values")

    def _has_stored(self, size):
        counts = self.listener_statistics()
        if counts["pointsParseFail"] or counts["droppedPointsInvalid"] or counts["batchesTxFail"]:
            raise AssertionError(f"the listener refused values: {counts}\n{self.log()[-2000:]}")
        return counts["bytesRx"] >= size and counts["pointsTx"] >= counts["pointsRx"]

    def load(self, path):
        """Delivers a host's `record` file unchanged, and returns the database that has it."""
        from support import datagrams
        with open(path, "rb") as file:
            recording = file.read()
        if recording.startswith(datagrams.MAGIC):
            self.send(datagrams.split(recording))
            return "collectd"
        self.write(recording)
        return "telegraf"
