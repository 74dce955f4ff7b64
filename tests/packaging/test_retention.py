"""conf/influxdb/ and what docs/sizing.md says about it, on a real InfluxDB."""

import subprocess
import time
from pathlib import Path

import pytest

from support.influx import Influx
from support.paths import CHECKOUT
from support.process import wait_for

CONF = Path(CHECKOUT, "conf/influxdb")
DAY = 86400


@pytest.fixture
def server(tmp_path):
    """InfluxDB with the sample listener, looking for expired shards ten times a second."""
    sections = (CONF / "collectd-listener.conf").read_text()
    with Influx(tmp_path / "influxdb", sections + '[retention]\ncheck-interval = "100ms"\n') as up:
        yield up


def load(server, path):
    result = subprocess.run(
        ["influx", "-host", "127.0.0.1", "-port", str(server.port), "-import", "-path", path],
        capture_output=True, text=True)
    assert result.returncode == 0 and "error" not in (result.stdout + result.stderr).lower()


def ago(seconds):
    return time.time_ns() - round(seconds * 1e9)


def series(server, database):
    return [row["key"] for row in server.query("SHOW SERIES", database)]


@pytest.mark.parametrize("script, database, key, field", [
    ("retention-telegraf.iql", "rdma_jobs", "rdma_owner,owner=slurm:{}", "qp=1i"),
    ("retention-collectd.iql", "collectd", r"rdma_value,type_instance=owner-qp@owner\=slurm:{}",
     "value=1"),
])
def test_the_series_of_an_old_job_leaves_the_index(server, script, database, key, field):
    load(server, CONF / script)
    with pytest.raises(AssertionError, match="beyond retention policy"):
        server.write(f"{key.format(0)} {field} {ago(9 * DAY)}".encode(), database)
    for job, age in ((1, 4 * DAY), (2, 0)):
        server.write(f"{key.format(job)} {field} {ago(age)}".encode(), database)
    assert series(server, database) == [key.format(1), key.format(2)]

    # In place of waiting five days. Shards as long as the policy would keep job 1.
    server.query(f'ALTER RETENTION POLICY "week" ON "{database}" DURATION 2d')
    wait_for(lambda: series(server, database) == [key.format(2)], "job 1 to expire")


def test_collectds_history_gets_everything_but_owners(server, tmp_path):
    quicker = tmp_path / "retention.iql"
    quicker.write_text((CONF / "retention-collectd.iql").read_text().replace("(5m)", "(1s)"))
    load(server, quicker)

    def copied():
        names = ("port-rx_bytes", r"owner-qp@owner\=slurm:1", r"owner_counters-seq_nak@owner\=x")
        lines = (f"rdma_value,host=a,type_instance={name} value=7 {ago(0)}" for name in names)
        server.write("\n".join(lines).encode(), "collectd")
        return server.query('SELECT last("value") FROM "rdma_value" GROUP BY *', "collectd_history")

    [row] = wait_for(copied, "the continuous query")
    assert (row["host"], row["type_instance"], row["last"]) == ("a", "port-rx_bytes", 7)
