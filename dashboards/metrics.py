"""The collector's families and fields, described apart from how a host stores them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    family: "Family"
    field: str
    is_counter: bool
    is_text: bool = False
    # Arithmetic that turns the stored unit into the panel's, as in "* 8".
    scale: str = ""


@dataclass(frozen=True)
class Family:
    """`place` holds the tags of collectd's plugin instance, `detail` the other identity tags."""

    name: str
    place: tuple[str, ...] = ()
    detail: tuple[str, ...] = ()
    is_slow: bool = False

    def counter(self, field: str, scale: str = "") -> Metric:
        return Metric(self, field, is_counter=True, scale=scale)

    def gauge(self, field: str, scale: str = "") -> Metric:
        return Metric(self, field, is_counter=False, scale=scale)

    def text(self, field: str) -> Metric:
        return Metric(self, field, is_counter=False, is_text=True)


BYTES_TO_BITS = "* 8"
MICROSECONDS_TO_SHARE = "/ 1000000"

_DEVICE = ("device",)
_PORT = ("device", "port")
_NETDEV = ("device", "port", "netdev")

COLLECTOR = Family("collector")
DEVICE = Family("device", _DEVICE, is_slow=True)
PORT = Family("port", _PORT)
LINK = Family("link", _NETDEV)
PRIORITY = Family("priority", _NETDEV, ("priority",))
QOS = Family("qos", _NETDEV, ("priority",), is_slow=True)
ECN = Family("ecn", _NETDEV, ("role",), is_slow=True)
PCIE = Family("pcie", _DEVICE, ("pci",), is_slow=True)
ADAPTER_AER = Family("aer", _DEVICE, ("pci", "severity"))
ROOT_PORT_AER = Family("aer", (), ("pci", "severity"))
RESOURCES = Family("resources", _DEVICE)
QP = Family("qp", _DEVICE, ("type", "state"), is_slow=True)
OWNER = Family("owner", _DEVICE, ("owner",), is_slow=True)
OWNER_COUNTERS = Family("owner_counters", _PORT, ("owner",))
HEALTH = Family("health")
DEVICE_HEALTH = Family("health", _DEVICE)
PORT_HEALTH = Family("health", _PORT)
