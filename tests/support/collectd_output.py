"""Turns collectd's PUTVAL and notification lines back into Points."""

import functools
import re
import time

from support.collection import Collection, Point

_HEAD = re.compile(r"PUTVAL (.+) interval=([0-9.]+)")
_STAMP = re.compile(r"[0-9]+\.[0-9]{3}")
_INSTANCE = re.compile(r"(?P<device>.+?)(?::(?P<port>[0-9]+)(?::(?P<netdev>.+))?)?")
_TAG = re.compile(r"@(priority|role|pci|severity|type|state|owner|pid|qp_type|check|source|lane"
                  r"|sensor|reporter|board|link_layer|switch|switch_port)=")
_NOTIFICATION = re.compile(r"(?:^|, )(severity|host|plugin|plugin_instance|type|type_instance) = ")
_LEVELS = {"OKAY": 0, "WARNING": 1, "FAILURE": 2}


def _identify(plugin_instance, type_instance):
    """Returns the type instance without its tags, and all the tags."""
    name, *pairs = _TAG.split(type_instance)
    tags = dict(zip(pairs[::2], pairs[1::2]))
    if plugin_instance:
        parts = _INSTANCE.fullmatch(plugin_instance).groupdict()
        tags.update((key, value) for key, value in parts.items() if value)
    return name, tags


@functools.lru_cache(maxsize=1 << 14)  # in the lab, parsing takes longer than collecting
def _parse_head(head: str) -> tuple[str, tuple[tuple[str, str], ...], str, str, float]:
    """Returns the family, the tags in order, the field, its kind and its interval."""
    match = _HEAD.fullmatch(head)
    if not match:
        raise AssertionError(f"not the start of a value: {head!r}")
    identifier, interval = match.groups()
    if identifier[0] == '"':
        identifier = re.sub(r"\\(.)", r"\1", identifier[1:-1])
    _, plugin, type_ = identifier.split("/")
    kind, _, type_instance = type_.partition("-")
    if kind not in ("derive", "gauge"):
        raise AssertionError(f"neither derive nor gauge: {head!r}")
    name, tags = _identify(plugin.partition("-")[2], type_instance)
    family, _, field = name.partition("-")
    return family, tuple(sorted(tags.items())), field, kind, float(interval)


def parse_notification(text):
    """The parts of a notification, as the logfile plugin prints it after "Notification: "."""
    head, _, message = text.partition(", message = ")
    pairs = _NOTIFICATION.split(head)[1:]
    return dict(zip(pairs[::2], pairs[1::2]), message=message)


class Assembler:
    """Gathers the values of one collection; `complete` tells when it has the last."""

    def __init__(self):
        self._points = {}
        self._lines = []
        self.complete = False

    def add_value(self, line):
        head, _, tail = line.rpartition(" ")
        family, tags, field, kind, interval = _parse_head(head)
        stamp, _, value = tail.partition(":")
        point = self._points.get(key := (family, tags, stamp))
        if point is None:
            if not _STAMP.fullmatch(stamp):
                raise AssertionError(f"no time in milliseconds: {line!r}")
            point = self._points[key] = Point("rdma_" + family, dict(tags), {},
                                              int(stamp.replace(".", "")) * 10**6)
        whole, _, fraction = value.partition(".")
        if field in point.fields or fraction.strip("0"):
            raise AssertionError(f"repeated or fractional: {line!r}")
        point.fields[field] = int(whole)
        point.times[field] = point.time
        point.kinds[field] = kind
        point.interval = point.intervals[field] = interval
        self._lines.append(line)
        self.complete = field == "duration_us" and family == "collector"

    def add_notification(self, notification):
        """Adds it as the rdma_event that the binary would have written."""
        name, tags = _identify(notification.get("plugin_instance"),
                               notification.get("type_instance", ""))
        tags.setdefault("check", name.removeprefix("event-"))
        fields = {"level": _LEVELS[notification["severity"]], "message": notification["message"]}
        self._points[len(self._points)] = Point("rdma_event", tags, fields, time.time_ns())

    def collection(self):
        return Collection(self._points.values(), self._lines)
