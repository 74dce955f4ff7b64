"""Fake sysfs trees in ordinary directories."""

import os
import re
import stat

FAILS = object()  # a file whose read fails: a directory stands in its place
HANGS = object()  # a file whose open never returns: a FIFO stands in its place


class Link(str):
    """A symbolic link's target."""


class Sysfs:
    """A tree below `root`, which is what --sysfs takes."""

    def __init__(self, root):
        self.root = os.fspath(root)
        os.makedirs(os.path.join(self.root, "class"), exist_ok=True)

    def path(self, name):
        return os.path.join(self.root, name)

    def write(self, entries, below=""):
        """Creates or changes entries, given as {relative path: content}.

        Content is a number or text (a newline is added), exact bytes, a Link, FAILS, HANGS,
        None to remove the entry, or a dict for a directory. Files are rewritten in place, so
        that a held descriptor sees the new value. Replacing HANGS lets its readers go on.
        """
        for name, content in entries.items():
            path = os.path.join(self.root, below, name)
            if isinstance(content, dict):
                os.makedirs(path, exist_ok=True)
                self.write(content, path)
            else:
                _put(path, content)

    def add_device(self, name, driver="mlx5_core", ports=(1,), files=None, **port_files):
        """Adds a device with active InfiniBand ports, bound to the kernel module `driver`.

        Keywords are entries of each port, as in counters={"symbol_error": 0} or rate=FAILS.
        `files` are entries of the device itself.
        """
        port = {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": "100 Gb/sec (4X EDR)",
                "link_layer": "InfiniBand", **port_files}
        entries = {"node_type": "1: CA", "fw_ver": "1.2.3", "node_guid": "0200:00ff:fe00:0001",
                   "ports": {str(number): port for number in ports}}
        if driver:
            self.write({f"bus/pci/drivers/{driver}": {}})
            entries["device/driver"] = Link(f"../../../../bus/pci/drivers/{driver}")
        self.write(entries | (files or {}), f"class/infiniband/{name}")

    def put_on_pci(self, device, **files):
        """Gives a device a PCI function with these entries; returns that directory."""
        function = "devices/pci0000:00/0000:00:01.0"
        self.write(files, function)
        self.write({"device": Link(f"../../../{function}")}, f"class/infiniband/{device}")
        return function

    def set(self, device, port=1, **port_files):
        """Changes entries of one port, as in set("mlx5_0", counters={"symbol_error": 1})."""
        self.write(port_files, f"class/infiniband/{device}/ports/{port}")

    def remove_device(self, name):
        self.write({f"class/infiniband/{name}": None})


def _put(path, content):
    if os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode):
        with open(path, "r+b", buffering=0):  # wakes whoever waits to open it
            os.unlink(path)
    special = content is None or content is FAILS or content is HANGS or isinstance(content, Link)
    if os.path.isdir(path) and not os.path.islink(path):
        import shutil
        shutil.rmtree(path)
    elif os.path.lexists(path) and (special or not os.path.isfile(path)):
        os.unlink(path)
    if content is None:
        return
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if content is FAILS:
        os.mkdir(path)
    elif content is HANGS:
        os.mkfifo(path)
    elif isinstance(content, Link):
        os.symlink(content, path)
    else:
        with open(path, "wb") as file:
            file.write(content if isinstance(content, bytes) else os.fsencode(f"{content}\n"))


def parse_tree(text):
    """The entries for Sysfs.write() in the text of a .tree file."""
    entries = {}
    for line in text.split("\n"):
        if not line or line.startswith("#"):
            continue
        path, value = line.split("\t", 1)
        if not path.startswith("sys/") or ".." in path.split("/"):
            raise ValueError(f"not below sys/: {path}")
        if path.endswith("/"):
            content = {}
        elif value.startswith("-> "):
            content = Link(value[3:])
        elif re.fullmatch(r"!E[A-Z0-9]+", value):
            content = FAILS
        else:
            content = re.sub(r"\\(.)", lambda m: {"n": "\n", "t": "\t", "\\": "\\"}[m[1]], value)
        entries[path.removeprefix("sys/")] = content
    return entries


def unpack(tree, root):
    """Lays out the .tree file `tree` as a Sysfs at `root`."""
    sysfs = Sysfs(root)
    with open(tree, encoding="utf-8", errors="surrogateescape", newline="\n") as file:
        sysfs.write(parse_tree(file.read()))
    return sysfs
