"""Queries on made-up points, for what a short incident cannot show: jitter, resets, big fleets."""

import random

import pytest

from support.sites import SITES, as_collectd_stores

START = 1_700_000_040  # a whole minute
END = 1200


def port(host, field, number=1):
    return f"rdma_port,host={host},device=mlx5_0,port={number} {field}"


@pytest.fixture(params=[*SITES, "collectd joined"])
def view_of(request, tmp_path):
    """Stores (series and field, value, seconds) points, and opens a dashboard on them."""
    def view(board, points, interval="30s", **options):
        lines = "\n".join(f"{series}={value}i {START * 10**9 + round(time * 1e9)}"
                          for series, value, time in points).encode()
        if site.shape == "collectd":
            name = b"rdma," if "joined" in request.param else b"rdma_value,"
            site.server.write(as_collectd_stores(lines).replace(b"rdma_value,", name), "collectd")
        elif points:
            site.write(lines)
        return site.view(board, (START, START + END), interval=interval, **options)

    with SITES[request.param.split()[0]](tmp_path) as site:
        view.shape = site.shape
        yield view


def test_a_rate_is_exact_despite_jitter_and_a_reset(view_of):
    jitter = random.Random(1)
    times = [10 * step + jitter.randint(-20, 20) / 1000 for step in range(-12, 120)]
    points = [(port("a", "rx_bytes"), round((time if time < 605 else time - 605) * 1e6) + 10**9
               * (time < 605), time) for time in times]
    for interval in ("20s", "1m"):
        view = view_of("port", points, interval=interval, host="a", device="mlx5_0")
        values, points = view.line("Throughput and link rate", "received"), []
        # PromQL takes what a counter has after a reset for the whole step, which reads low.
        wrong = [value for value in values if value != pytest.approx(8e6, rel=0.002)]
        assert len(values) >= 19 and len(wrong) <= (7 if view_of.shape == "prometheus" else 0)
        assert all(0.95 * 8e6 < value < 8e6 for value in wrong)


def test_an_increase_skips_a_reset(view_of):
    values = [50] * 60 + [52, 0] + [1] * 58
    points = [(port("a", "link_down_events"), value, 10 * step + 5)
              for step, value in enumerate(values)]
    [row] = view_of("fleet", points).table("Flaps")
    assert row["flaps"] == 3


def test_what_a_counter_had_at_its_first_reading_is_no_increase(view_of):
    points = [(port("a", "link_down_events"), 2, time) for time in range(600, END, 10)]
    [row] = view_of("fleet", points).table("Flaps")
    assert row["flaps"] == 0


def test_a_ranking_keeps_the_ten_worst_of_many(view_of):
    rates = random.Random(2).sample(range(200), 200)
    points = [(port(f"node{rate}", "cnp_handled"), rate * (10**6 + time), time)
              for rate in rates for time in range(-239 + rate % 59, END, 60)]
    rows = view_of("fleet", points).table("CNPs handled")
    assert [(row["host"], row["CNPs"]) for row in rows] == [
        (f"node{rate}", pytest.approx(rate)) for rate in range(199, 189, -1)]


def test_port_1_is_not_port_10(view_of):
    points = [(port("a", "cnp_handled", number), number * (10**6 + time), time)
              for number in (1, 10) for time in range(-195, END, 10)]
    [row] = view_of("fleet", points, device="mlx5_0", port="1").table("CNPs handled")
    assert (row["port"], row["CNPs"]) == ("1", pytest.approx(1))


@pytest.mark.parametrize("odd", [25, 400])
def test_outliers_differ_from_the_commonest_last_value(view_of, odd):
    # Each host reports at a time of its own; "mended" was odd only at first.
    rates = {"a": (100, 100), "odd": (100, odd), "b": (100, 100), "mended": (odd, 100)}
    points = [(port(host, "rate_bps"), rate * 10**9, 10 * step + offset + 1)
              for offset, (host, history) in enumerate(rates.items())
              for step, rate in enumerate(history)]
    view = view_of("fleet", points)
    assert [(row["host"], row["rate"]) for row in view.table("Other link rate")] == [
        ("odd", odd * 10**9)]
    assert view.table("Other ECN settings") == []  # valid although no host has any


def test_the_right_edge_shows_no_recovery_while_the_worst_host_has_yet_to_report(view_of):
    points = [(f"rdma_node,host={host} pause_rx_ppm", ppm, time)
              for host, ppm, last in (("calm", 10_000, END - 1), ("paused", 400_000, END - 19))
              for time in range(last, 0, -10)]
    assert set(view_of("fleet", points).line("Highest pause share", "received")) == {0.4}


@pytest.mark.parametrize("uptime_at_start", [10**6, 200])
def test_a_reboot_leaves_a_hosts_rates_true(view_of, uptime_at_start):
    def uptime(time):
        return uptime_at_start + time if time < 500 else time - 560

    points = [(series, value, time) for time in range(-175, END, 10) if not 500 < time < 600
              for series, value in (("rdma_collector,host=a uptime_ms", 1000 * uptime(time)),
                                    ("rdma_node,host=a pause_rx_us", 400_000 * uptime(time)),
                                    ("rdma_node,host=a pause_rx_ppm", 400_000))]
    view = view_of("fleet", points)
    values = view.line("Highest pause share", "received")
    assert values == [pytest.approx(0.4)] * len(values) and len(values) > 30
    assert [row["paused"] for row in view.table("Most paused")] == [pytest.approx(0.4, rel=0.01)]


def host_that_is_paused(microseconds, ppm):
    return [(series, value, time) for time in range(-175, END, 10)
            for series, value in (("rdma_collector,host=a uptime_ms", 1000 * (time + 10**6)),
                                  ("rdma_node,host=a pause_rx_us", microseconds(time)),
                                  ("rdma_node,host=a pause_rx_ppm", ppm(time)))]


def test_a_long_step_does_not_flatten_a_burst(view_of):
    points = host_that_is_paused(lambda time: 10**6 * min(60, max(0, time - 505)),
                                 lambda time: 10**6 * (505 < time <= 565))
    assert max(view_of("fleet", points, interval="10m").line(
        "Highest pause share", "received")) == pytest.approx(1)


def test_restarts_of_the_collector_do_not_lower_the_traffic(view_of):
    points = [(series, value, time) for time in range(-175, END, 10) for series, value in (
        ("rdma_collector,host=a uptime_ms", 1000 * (time + 10**6)),
        ("rdma_node,host=a rx_bytes", 1000 * (time % 400)), ("rdma_node,host=a rx_bps", 8000))]
    values = view_of("fleet", points, interval="5m").line("Total traffic", "received")
    assert values == [pytest.approx(8000)] * len(values) and len(values) >= 3


def test_a_host_is_not_silent_at_its_first_scrape(view_of):
    view = view_of("fleet", [(f"{family},host=a {field}", 0, END - 5) for family, field in (
        ("rdma_collector", "devices"), ("rdma_collector", "uptime_ms"), ("rdma_node", "level"))])
    assert (view.line("Hosts"), view.table("Silent hosts")) == ([1], [])


def test_a_host_that_two_jobs_scrape_counts_once(view_of):
    jobs = [",job=a", ",job=b"] if view_of.shape == "prometheus" else [""]
    points = [(series.replace(" ", f"{job} "), value, time)
              for host, its_jobs in (("once", jobs[:1]), ("twice", jobs)) for job in its_jobs
              for time in range(-175, END, 10) for series, value in (
                  (f"rdma_collector,host={host} uptime_ms", 1000 * (time + 10**6)),
                  (f"rdma_node,host={host} cnp_handled", 5 * (time + 10**6)),
                  (f"rdma_node,host={host} cnp_handled_per_minute", 300),
                  (port(host, "cnp_handled"), 5 * (time + 10**6)),
                  (port(host, "link_down_events"), 3 * (time > 600)))]
    view = view_of("fleet", points)
    for title in "Most CNPs handled", "CNPs handled":
        assert [row["CNPs"] for row in view.table(title)] == [pytest.approx(5, rel=0.01)] * 2
    assert [row["flaps"] for row in view.table("Flaps")] == [3, 3]


def test_a_host_keeps_its_rate_when_another_job_and_collector_take_over(view_of):
    def points_of(host, job, started, ended):
        tags = f"host={host},job={job}" if view_of.shape == "prometheus" else f"host={host}"
        return [(f"{family},{tags} {field}", value, time) for time in range(started, ended, 10)
                for family, field, value in (("rdma_collector", "uptime_ms", 1000 * (time + 10**6)),
                                             ("rdma_node", "cnp_handled", 5 * (time - started)),
                                             ("rdma_node", "cnp_handled_per_minute", 300))]

    points = (points_of("stayed", "a", -175, END) + points_of("moved", "a", -175, 600)
              + points_of("moved", "b", 605, END))
    rows = view_of("fleet", points).table("Most CNPs handled")
    assert [row["CNPs"] for row in rows] == [pytest.approx(5, rel=0.01)] * 2


def test_a_silent_host_is_listed_and_is_not_fine(view_of):
    lasts = {"well": END - 5, "lately": END - 200, "long": -7200, "forgotten": -90_000}
    points = [(f"{family},host={host} {field}", 0, time)
              for family, field in (("rdma_collector", "devices"), ("rdma_node", "level"))
              for host, last in lasts.items() for time in range(last, last - 900, -10)]
    view = view_of("fleet", points)
    assert (view.line("Hosts"), view.line("Silent")) == ([1], [2])
    assert [row["host"] for row in view.table("Health by host")] == ["well"]
    per_second = 1000 if view_of.shape == "prometheus" else 10**9
    assert [(row["host"], row["last report"] / per_second - START)
            for row in view.table("Silent hosts")] == [
                (host, pytest.approx(lasts[host], abs=10)) for host in ("lately", "long")]


def test_silence_is_a_gap_and_not_a_rate_of_zero(view_of):
    points = [(port("a", "rx_bytes"), 1000 * time, time)
              for time in range(5, END, 10) if not 400 < time < 700]
    view = view_of("port", points, host="a", device="mlx5_0")
    values = view.line("Throughput and link rate", "received", gaps=True)
    assert values[18:22] == [None] * 4 and 0 not in values


def test_the_owners_on_offer_are_those_of_the_time_range(view_of):
    points = [(f"rdma_owner,host=a,device=mlx5_0,owner={owner} ctx", 25, time)
              for owner, time in (("slurm:1", -3 * 86400), ("slurm:2", 60))]
    assert view_of("jobs", points).options["owner"] == ["slurm:2"]


def test_a_job_is_shown_on_its_device_where_only_contexts_are_listed(view_of):
    points = [("rdma_resources,host=a,device=mlx5_1 qp", 40, 60),
              ("rdma_owner,host=a,device=mlx5_1,owner=slurm:7 ctx", 8, 60)]
    view = view_of("jobs", points)
    [row] = view.table("Who is on which device")
    assert [row[key] for key in ("owner", "host", "device", "contexts")] == [
        "slurm:7", "a", "mlx5_1", 8]
    assert [row["owner"] for row in view.table("Jobs")] == ["slurm:7"]
