"""Starts either host from its sample file in conf/."""

import os
import re

from support.collectd import Collectd
from support.execd import Execd
from support.paths import CHECKOUT

SAMPLE_HOST = os.path.join(CHECKOUT, "tests/fixtures/sample-host.tree")


def read_sample(name):
    with open(os.path.join(CHECKOUT, "conf", name)) as file:
        return file.read()


def uncommented(text):
    """A sample with its examples switched on. They have no space after the #, and prose has."""
    changed, count = re.subn(r"^( *)#(?=\S)", r"\1", text, flags=re.MULTILINE)
    assert count, "the sample has no example"
    return changed


def start_execd(text, *flags, **options):
    """Runs the one [[inputs.execd]] of a Telegraf configuration, with the built binary."""
    import tomllib
    [plugin] = tomllib.loads(text)["inputs"]["execd"]
    # Telegraf refuses to start on a key that it does not know.
    assert set(plugin) <= {"command", "environment", "signal", "data_format"}
    program, *arguments = plugin["command"]
    assert program == "/usr/bin/rdmastat"
    environment = dict(pair.split("=", 1) for pair in plugin.get("environment", []))
    return Execd(*arguments, *flags, signal=plugin["signal"], env=environment, **options)


def start(host, *flags, variant="", edit=str, **options):
    """The host on its sample; `variant` is "" or "-lean", and `edit` changes the text."""
    if host is Execd:
        return start_execd(edit(read_sample(f"telegraf/rdmastat{variant}.conf")), *flags, **options)
    return Collectd(*flags, config=edit(read_sample(f"collectd/rdma{variant}.conf")), **options)
