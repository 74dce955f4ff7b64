"""What outlasts a restart, in both hosts and between runs of `check`."""

import json
import os
import signal
import time
from pathlib import Path

import pytest

from support.execd import Execd, once, run
from support.node import DOWN, UP, rate
from support.paths import CHECKOUT
from support.process import family, wait_for
from support.sysfs import FAILS

TOP = 2**32
PORT = {"device": "mlx5_0", "port": 1}
FINE = (set(), "")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


def level(seen, check):
    return seen.get("rdma_health", check, **PORT)


def files(node):
    return sorted(Path(node.state_dir).iterdir())


def saved(node, text):
    """Waits until a whole file holds that text."""
    def has_it():
        try:
            return any(text in path.read_text() for path in files(node)
                       if not path.name.startswith("unfinished"))
        except FileNotFoundError:
            return False
    wait_for(has_it, f"{text} in the state directory")


def kill(running):
    for pid in reversed(family(running.process.pid)):
        os.kill(pid, signal.SIGKILL)
    running.process.wait()


def rewrite(path, change):
    """Changes a file's JSON, and gives it the right checksum (32-bit FNV-1a)."""
    document = json.loads(path.read_text().partition("\n")[2])
    change(document)
    body, checksum = json.dumps(document).encode(), 0x811c9dc5
    for byte in body:
        checksum = (checksum ^ byte) * 0x01000193 % TOP
    path.write_bytes(b"rdmastat state 1 %08x\n%s" % (checksum, body))


def age(node, hours):
    """As if all had been saved that long ago, in another boot."""
    for path in files(node):
        rewrite(path, lambda d: d.update(boot="earlier", wall=d["wall"] - hours * 3_600_000))


def boot(tmp_path, name):
    path = tmp_path / "proc/sys/kernel/random/boot_id"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(name + "\n")
    return "--procfs", tmp_path / "proc"


@pytest.mark.parametrize("stop", [kill, lambda running: None], ids=["killed", "stopped"])
def test_a_restart_heals_nothing_and_makes_no_counter_fall(host, node, stop):
    node.rails(3).count("mlx5_0", out_of_buffer=TOP - 5, symbol_error=9)
    with host(*node.options()) as running:
        running.collect()
        node.count("mlx5_0", out_of_buffer=3).count("mlx5_0", link_downed=3)
        running.collect()
        node.count("mlx5_0", symbol_error=0)
        node.set("mlx5_1", **rate(100)).remove("mlx5_2").set("mlx5_0", **DOWN)
        before = running.collect()
        saved(node, "port_down")
        stop(running)
    with host(*node.options()) as running:
        seen = running.collect()
        assert running.problems() == []
    assert (level(seen, "port_down"), level(seen, "link_flap")) == (2, 2)
    assert seen.get("rdma_health", "rate_degraded", device="mlx5_1", port=1) == 1
    assert seen.get("rdma_health", "ports_missing", device=None) == 2
    assert seen.get("rdma_hw_counters", "out_of_buffer", **PORT) == TOP + 3
    assert seen.fields("rdma_port", **PORT) == before.fields("rdma_port", **PORT)
    assert seen.get("rdma_port", "resets", **PORT) == 1
    assert seen.find("rdma_event") == []


def test_wraps_are_followed_through_kills_and_while_nothing_runs(host, node):
    node.rails(1)
    total, step = 0, 150_000_000  # what it can gain in a second
    for life in range(3):
        with host(*node.options()) as running:
            for _ in range(25):
                total += step
                node.count("mlx5_0", out_of_buffer=total % TOP)
                assert running.collect().get("rdma_port", "out_of_buffer") == total
            node.count("mlx5_0", link_downed=life + 1)  # news, so that we can wait for the file
            running.collect()
            saved(node, f"{life + 1} in 12 hours")
            kill(running)
    assert total > 2 * TOP


def test_once_goes_on_from_its_last_run(node):
    node.rails(1).count("mlx5_0", out_of_buffer=TOP - 5)
    once(*node.options())
    node.count("mlx5_0", out_of_buffer=3).set("mlx5_0", **DOWN)
    for events in 1, 0:
        seen = once(*node.options())
        assert (seen.get("rdma_port", "out_of_buffer"), level(seen, "port_down")) == (TOP + 3, 2)
        assert len(seen.find("rdma_event", check="port_down")) == events
    node.set("mlx5_0", **UP, **rate(400))
    assert once(*node.options()).get("rdma_event", "level", check="port_down") == 0


@pytest.mark.parametrize("lives", [
    [[(TOP - 900, 5000)], [(3, "garbage"), (7, 0)]],
    [[(TOP - 900, 5000)], [("garbage", 0), (7, 0)]],
    [[(TOP - 900, 5000), ("garbage", 0)], [(7, 0)]],
    [[(TOP - 900, 5000)], [("garbage", 0)], [(7, 0)]]])
def test_a_reset_in_a_partial_reading_is_no_wrap_across_restarts(host, node, lives):
    node.rails(1)
    reported = []
    for readings in lives:
        with host(*node.options()) as running:
            for narrow, wide in readings:
                node.count("mlx5_0", out_of_buffer=narrow, np_cnp_sent=wide)
                reported.append(running.collect().get("rdma_port", "out_of_buffer"))
    assert reported == [TOP - 900, None, 7]


def test_a_saved_counter_that_is_now_excluded_puts_no_wrap_in_doubt(node):
    node.rails(1).count("mlx5_0", out_of_buffer=TOP - 900, np_cnp_sent=5000)
    once(*node.options())
    for total in TOP - 800, TOP + 3:
        node.count("mlx5_0", out_of_buffer=total % TOP)
        seen = once(*node.options(), "--exclude-counter", "np_cnp_sent")
        assert seen.get("rdma_port", "out_of_buffer") == total


@pytest.mark.parametrize("event", ["reboot", "reload", "new card"])
def test_counters_of_another_life_are_not_compared(node, tmp_path, event):
    node.rails(1).count("mlx5_0", out_of_buffer=TOP - 5)
    procfs = boot(tmp_path, "first")
    once(*node.options(), *procfs)
    node.check(*procfs)
    if event == "reboot":
        boot(tmp_path, "second")
    elif event == "reload":
        node.remove("mlx5_0").add("mlx5_0", slot=1)
    else:
        node.device("mlx5_0", node_guid="0200:00ff:fe00:9999")
    node.count("mlx5_0", out_of_buffer=3, link_downed=9, symbol_error=9000)
    assert node.findings(*procfs) == FINE
    assert once(*node.options(), *procfs).get("rdma_port", "out_of_buffer") == 3
    node.set("mlx5_0", **DOWN)
    assert node.findings(*procfs)[0] == {("port_down", 2, "mlx5_0")}


def test_a_renamed_adapter_keeps_its_past(node):
    node.rails(1).check()
    function = node.sysfs.path(node.functions["mlx5_0"])
    os.rename(f"{function}/infiniband/mlx5_0", f"{function}/infiniband/rail0")
    os.unlink(node.sysfs.path("class/infiniband/mlx5_0"))
    os.symlink(f"{function}/infiniband/rail0", node.sysfs.path("class/infiniband/rail0"))
    assert node.findings("--exclude-device", "rail*") == FINE
    assert node.count("rail0", link_downed=3).findings()[0] == {("link_flap", 2, "rail0")}
    os.rename(node.sysfs.path("class/infiniband/rail0"), node.sysfs.path("class/infiniband/ib0"))
    node.run("forget", "--device", "ib0")
    assert node.findings() == FINE


def test_flaps_outlast_a_reboot_but_not_the_card_or_their_window(node):
    node.rails(1).check()
    node.count("mlx5_0", link_downed=3).check()
    age(node, 11)
    assert node.findings()[0] == {("link_flap", 2, "mlx5_0")}
    kept = {path: path.read_bytes() for path in files(node)}
    age(node, 2)
    assert node.findings() == FINE
    for path, content in kept.items():
        path.write_bytes(content)
    assert node.device("mlx5_0", node_guid="0200:00ff:fe00:9999").findings() == FINE


def test_old_memory_expires(node):
    node.rails(2).check()
    node.set("mlx5_0", **DOWN).remove("mlx5_1").check()
    age(node, 6 * 24)
    assert node.check().returncode == 2
    age(node, 2 * 24)  # the file is newer than a week, and what it knows is not
    assert node.findings() == FINE


def test_a_file_of_format_1_loads(node, tmp_path):
    """It was written after three flaps of mlx5_0 and the loss of mlx5_2."""
    node.rails(2).set("mlx5_0", **DOWN).set("mlx5_1", **rate(100))
    node.state_dir.mkdir()
    path = node.state_dir / "execd-0"
    path.write_bytes(Path(CHECKOUT, "tests/fixtures/state-format-1").read_bytes())
    rewrite(path, lambda document: document.update(wall=int(time.time() * 1000)))
    assert node.findings()[0] == {("link_flap", 2, "mlx5_0"), ("port_down", 2, "mlx5_0"),
                                  ("rate_degraded", 1, "mlx5_1"), ("ports_missing", 2, None)}


def test_check_learns_from_a_running_collector(host, node):
    node.rails(2)
    with host(*node.options()) as running:
        running.collect()
        node.count("mlx5_0", link_downed=3).set("mlx5_1", **DOWN)
        running.collect()
        saved(node, "port_down")
        found, messages = node.findings()
    assert found == {("link_flap", 2, "mlx5_0"), ("port_down", 2, "mlx5_1")}
    assert "3 in 12 hours" in messages


def test_a_flap_that_both_have_seen_counts_once(node):
    node.rails(1).check()
    with Execd(*node.options()) as running:
        running.collect()
        node.count("mlx5_0", link_downed=2)
        running.collect()
        saved(node, "link_flap")
        assert [node.findings()[0] for _ in range(2)] == [{("link_flap", 1, "mlx5_0")}] * 2


def test_check_reports_once_what_came_and_went_since_it_last_ran(node):
    node.rails(1).check()
    with Execd(*node.options(), "--hold", "0") as running:
        running.collect()
        node.count("mlx5_0", port_xmit_discards=47000)
        running.collect()
        node.count("mlx5_0", port_xmit_discards=0)  # so that `check` cannot see it by itself
        running.collect_until(lambda seen: level(seen, "level") == 0)
    assert node.findings("--hold", "0")[0] == {("discards", 1, "mlx5_0")}
    assert node.findings("--hold", "0") == FINE


def test_runs_with_other_options_go_on_from_each_other(node):
    lean = ("--exclude-source", "hw_counters")
    node.rails(1).count("mlx5_0", out_of_buffer=TOP - 5).check()
    assert node.count("mlx5_0", link_downed=2, rx_icrc_encapsulated=9000).findings(*lean)[0] == {
        ("link_flap", 1, "mlx5_0")}
    assert node.findings()[0] == {("link_flap", 1, "mlx5_0"), ("link_errors", 1, "mlx5_0")}
    assert node.findings("--hold", "0") == FINE

    once(*node.options())
    for raw in 3, 200_000_000:
        once(*node.count("mlx5_0", out_of_buffer=raw).options(), "--exclude-source", "owners")
    once(*node.options(), *lean)
    assert once(*node.options()).get("rdma_port", "out_of_buffer") == TOP + 200_000_000


def test_a_late_reading_does_not_double_the_collectors_flaps(node):
    node.rails(1).check()
    once(*node.options())
    once(*node.count("mlx5_0", link_downed=2).options())
    node.set("mlx5_0", counters={"link_downed": FAILS}).check()
    assert node.count("mlx5_0", link_downed=2).findings()[0] == {("link_flap", 1, "mlx5_0")}


def test_cards_that_a_reboot_moves_to_each_others_addresses_are_all_there(node):
    node.rails(3).check()
    for number in range(3):
        node.remove(f"mlx5_{number}")
    for number in range(3):
        node.add(f"mlx5_{number}", slot=number + 2)
        node.device(f"mlx5_{number}", node_guid=f"0200:00ff:fe00:{number + 1:04x}")
    assert node.findings() == FINE


def test_forgetting_one_port_leaves_the_others_past(node):
    node.sysfs.add_device("mlx4_0", ports=(1, 2), counters={"link_downed": 0, "symbol_error": 0})
    node.check()
    for port in 1, 2:
        node.sysfs.set("mlx4_0", port, counters={"link_downed": 20, "symbol_error": 9000})
    node.run("forget", "--device", "mlx4_0:1")
    found, messages = node.findings()
    assert {check for check, _, _ in found} == {"link_flap", "link_errors"}
    assert "mlx4_0:1" not in messages


def test_the_options_of_one_run_are_no_fault_in_the_next(node):
    node.rails(2)
    assert node.check("--expect-ports", "9", "--expect-rate", "800G").returncode == 2
    assert node.findings("--device", "mlx5_0") == FINE
    assert once(*node.options()).find("rdma_event") == []
    assert node.findings() == FINE


def test_a_fault_keeps_the_time_at_which_it_was_first_seen(node):
    node.rails(1).count("mlx5_0", link_downed=255)
    assert "since" not in node.check().stdout
    [path] = files(node)
    rewrite(path, lambda document: document["devices"][0]["ports"]["1"]["alarms"][
        "counter_saturated"].update(since=1_700_000_000_000))
    [finding] = json.loads(node.check("--json").stdout)["findings"]
    assert finding["since"] == 1_700_000_000
    assert "since 2023-11-14 22:13:20 UTC or before" in finding["message"]


def test_a_finding_about_the_past_is_held(host, node):
    node.rails(1)
    with host(*node.options(), "--hold", "discards=0") as running:
        running.collect()
        node.count("mlx5_0", link_downed=3, symbol_error=9000, port_xmit_discards=47000)
        seen = [running.collect() for _ in range(40)]
    assert (level(seen[0], "discards"), level(seen[-1], "discards")) == (1, 0)
    assert {(level(each, "link_flap"), level(each, "link_errors")) for each in seen} == {(2, 1)}


def test_the_operators_hold_ends_even_three_flaps(node):
    node.rails(1).check()
    assert node.count("mlx5_0", link_downed=3).check("--hold", "50ms").returncode == 2
    time.sleep(0.06)
    assert node.findings("--hold", "link_flap=50ms") == FINE


def test_forget_reaches_a_running_collector_and_keeps_its_totals(host, node):
    node.rails(3).count("mlx5_0", out_of_buffer=TOP - 5).check()
    with host(*node.options()) as running:
        running.collect()
        node.count("mlx5_0", out_of_buffer=3, link_downed=3).set("mlx5_0", **DOWN)
        node.count("mlx5_1", link_downed=3).remove("mlx5_2")
        running.collect()
        node.set("mlx5_0", counters={"link_downed": 0})  # as a reboot or perfquery would
        assert node.run("forget", "--device", "mlx5_[02]").stdout == (
            "forgot mlx5_0, mlx5_2\nmlx5_0:1 is still not active\n")
        assert node.findings()[0] == {("link_flap", 2, "mlx5_1")}
        seen = running.collect_until(lambda seen: level(seen, "level") == 0)
        assert seen.get("rdma_health", "level", device=None) == 0
        assert seen.get("rdma_health", "link_flap", device="mlx5_1", port=1) == 2
        assert seen.get("rdma_port", "out_of_buffer", **PORT) == TOP + 3


def test_forget_reaches_a_stopped_collector_and_check_goes_on_from_it(node):
    node.rails(1).count("mlx5_0", out_of_buffer=TOP - 5).check()
    once(*node.options())
    node.count("mlx5_0", out_of_buffer=3, link_downed=3)
    once(*node.options())
    node.count("mlx5_0", link_downed=6, symbol_error=9000)  # while the cable is replaced
    assert node.run("forget").returncode == 0
    seen = once(*node.options())
    assert (level(seen, "level"), seen.get("rdma_port", "out_of_buffer")) == (0, TOP + 3)
    assert node.count("mlx5_0", link_downed=7).findings()[0] == {("link_flap", 1, "mlx5_0")}


def test_a_steady_collection_writes_nothing(host, node):
    node.rails(2).set("mlx5_1", **rate(100))
    with host(*node.options()) as running:
        running.collect()
        saved(node, "unlike_equals")
        [path] = files(node)
        first = path.read_bytes()
        for step in range(20):
            node.count("mlx5_0", port_rcv_data=step * 10**9, rx_write_requests=step * 10**6)
            running.collect()
        assert (files(node), path.read_bytes()) == ([path], first)
    assert len(first) < 2 * 2048


def test_a_copy_of_sysfs_has_no_memory_unless_asked(node, trace):
    once("--sysfs", node.rails(1).sysfs.root, wrapper=trace.wrapper)
    assert trace.opens("boot_id") == [] != trace.opens("mlx5_0")
    assert run("forget", "--sysfs", node.sysfs.root).returncode == 2


def test_where_nothing_is_writable_it_says_so_once(host, node):
    node.state_dir = "/dev/null/state"
    with host(*node.rails(1).options()) as running:
        for downs in range(3):
            node.count("mlx5_0", link_downed=downs)
            seen = running.collect()
    assert level(seen, "link_flap") == 1
    [message] = running.problems()
    assert "cannot keep memory in /dev/null/state (Not a directory)" in message


def test_a_disk_that_fills_up_costs_only_the_memory(node):
    node.rails(1).check()
    full = ["sh", "-c", 'trap "" XFSZ; exec prlimit --fsize=100 "$@"', "sh"]
    result = node.count("mlx5_0", link_downed=3).check(wrapper=full)
    assert result.returncode == 2 and "cannot keep memory" in result.stderr
    assert files(node) == []


def test_a_slow_disk_delays_no_collection(node):
    """strace holds each rename, so the collections can only come if they do not wait for it."""
    slow = ["strace", "-f", "-qq", "-o", os.devnull, "-e", "trace=/rename", "-e",
            "inject=/rename:delay_enter=600s"]
    with Execd(*node.rails(1).options(), wrapper=slow) as running:
        for downs in range(5):
            node.count("mlx5_0", link_downed=downs)
            assert running.collect().get("rdma_port", "link_down_events") == downs
        wait_for(lambda: os.path.isdir(node.state_dir) and files(node), "the draft")
        assert [path.name.partition("-")[0] for path in files(node)] == ["unfinished"]
        os.kill(running.process.pid, signal.SIGKILL)  # strace, whose end lets the others go on
        running.process.stdin.close()
        running.wait()


@pytest.mark.parametrize("damage, cause", [
    (lambda text: b"", "damaged"), (lambda text: text[:len(text) // 2], "damaged"),
    (lambda text: text.replace(b"4294967296", b"8589934592"), "damaged"),
    (lambda text: text.replace(b"state 1", b"state 2"), "another version"),
    (lambda text: text + bytes(5 << 20), "too large")], ids=["empty", "cut", "digit", "2", "large"])
def test_a_damaged_file_costs_the_memory_and_never_a_value(node, damage, cause):
    once(*node.rails(1).count("mlx5_0", out_of_buffer=TOP - 5).options())
    once(*node.count("mlx5_0", out_of_buffer=3).options())
    [path] = files(node)
    path.write_bytes(damage(path.read_bytes()))
    seen = once(*node.options())
    assert seen.get("rdma_port", "out_of_buffer") == 3
    assert len(seen.log) == 1 and cause in seen.log[0]
    assert once(*node.options()).log == []


@as_root
@pytest.mark.parametrize("user, mode, is_heard", [
    (998, 0o1777, True), (4242, 0o1777, False), (4242, 0o775, True)])
def test_root_hears_services_but_no_user_who_merely_can_write_there(node, user, mode, is_heard):
    once(*node.rails(1).count("mlx5_0", out_of_buffer=TOP - 5).options())
    once(*node.count("mlx5_0", out_of_buffer=3, link_downed=3).options())
    [path] = files(node)

    def spoil(document):
        document["devices"][0]["ports"]["1"]["alarms"]["link_flap"]["evidence"] = "a\n\x1b[2Jb"
    rewrite(path, spoil)
    os.chown(path, user, user)
    os.chmod(node.state_dir, mode)
    result = node.check()
    assert (result.returncode, "a__[2Jb" in result.stdout) == (2 * is_heard, is_heard)
    assert once(*node.options()).get("rdma_port", "out_of_buffer") == 3


def test_links_and_pipes_in_the_directory_are_left_alone(node, tmp_path):
    node.rails(1).check()
    [path] = files(node)
    other = tmp_path / "other"
    path.rename(other)
    path.symlink_to(other)
    content = other.read_bytes()
    os.mkfifo(path.with_name("execd-0"))
    result = node.set("mlx5_0", **DOWN).check()
    assert (result.returncode, result.stderr, other.read_bytes()) == (0, "", content)


def test_a_full_traffic_counter_is_not_repeated_as_if_the_port_were_idle(host, node):
    node.rails(1).set("mlx5_0", counters={"unicast_rcv_packets": None})
    with host(*node.options()) as running:
        seen = []
        for words in 7, TOP - 1, TOP - 1, 5:
            node.count("mlx5_0", port_rcv_data=words)
            seen.append(running.collect().get("rdma_port", "rx_bytes"))
    assert seen == [28, (TOP - 1) * 4, None, 20]
