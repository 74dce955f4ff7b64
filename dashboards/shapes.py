"""Where each host puts a metric in InfluxDB.

Telegraf writes a measurement per family, with a field per metric and a tag per label. collectd's
listener writes one measurement with one field, and packs the labels into two tags.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from .metrics import Metric


def pattern(variable: str) -> str:
    """A dashboard variable, as Grafana writes it into a regular expression."""
    return "${" + variable + ":regex}"


def matches(tag: str) -> str:
    """The condition that a tag has a value chosen in the variable of the same name."""
    return f'"{tag}" =~ /^{pattern(tag)}$/'


@dataclass(frozen=True)
class Choices:
    """A variable's query, and the expression whose group Grafana takes from each result."""

    query: str
    regex: str = ""


class Shape(ABC):
    name: str
    has_text: bool

    @abstractmethod
    def measurement(self, metric: Metric) -> str:
        """What follows FROM."""

    @abstractmethod
    def field(self, metric: Metric) -> str:
        """The quoted field key."""

    @abstractmethod
    def conditions(self, metric: Metric, variables: Sequence[str]) -> list[str]:
        """Picks the metric's series, narrowed by those of the variables that apply to it."""

    @abstractmethod
    def tags(self, metric: Metric, labels: Sequence[str]) -> list[str]:
        """The stored tags that carry these labels."""

    @abstractmethod
    def choices(self, metric: Metric, label: str, variables: Sequence[str]) -> Choices:
        """Lists the values of one label."""

    def _tag_values(self, metric: Metric, label: str, variables: Sequence[str]) -> str:
        [tag] = self.tags(metric, [label])
        query = f'SHOW TAG VALUES FROM {self.measurement(metric)} WITH KEY = "{tag}"'
        conditions = self.conditions(metric, variables)
        return f"{query} WHERE {' AND '.join(conditions)}" if conditions else query


class Telegraf(Shape):
    name = "telegraf"
    has_text = True

    def measurement(self, metric: Metric) -> str:
        return f'"rdma_{metric.family.name}"'

    def field(self, metric: Metric) -> str:
        return f'"{metric.field}"'

    def conditions(self, metric: Metric, variables: Sequence[str]) -> list[str]:
        labels = ("host", *metric.family.place, *metric.family.detail)
        return [matches(label) for label in labels if label in variables]

    def tags(self, metric: Metric, labels: Sequence[str]) -> list[str]:
        return list(labels)

    def choices(self, metric: Metric, label: str, variables: Sequence[str]) -> Choices:
        return Choices(self._tag_values(metric, label, variables))


class Collectd(Shape):
    name = "collectd"
    has_text = False

    _LABEL_REGEX = {
        "host": "",
        "device": "/^([^:]+)/",
        "port": "/^[^:]+:([0-9]+)/",
        "owner": "/@owner=(.*?)(?:@pid=|$)/",
    }

    def measurement(self, metric: Metric) -> str:
        # The listener's parse-multivalue-plugin setting chooses between the two names.
        return "/^rdma(_value)?$/"

    def field(self, metric: Metric) -> str:
        return '"value"'

    def conditions(self, metric: Metric, variables: Sequence[str]) -> list[str]:
        family = metric.family
        name = f"{family.name}-{metric.field}"
        if not family.detail:
            found = [f"\"type_instance\" = '{name}'"]
        elif "owner" in family.detail and "owner" in variables:
            found = [f'"type_instance" =~ /^{name}@owner={pattern("owner")}(@|$)/']
        else:
            found = [f'"type_instance" =~ /^{name}@/']
        if "host" in variables:
            found.append(matches("host"))
        place = [pattern(label) for label in family.place if label in variables]
        if place:
            found.append(f'"instance" =~ /^{":".join(place)}(:|$)/')
        return found

    def tags(self, metric: Metric, labels: Sequence[str]) -> list[str]:
        def holder(label: str) -> str:
            if label in metric.family.place:
                return "instance"
            return "type_instance" if label in metric.family.detail else label

        return list(dict.fromkeys(holder(label) for label in labels))

    def choices(self, metric: Metric, label: str, variables: Sequence[str]) -> Choices:
        return Choices(self._tag_values(metric, label, variables), self._LABEL_REGEX[label])


SHAPES = (Telegraf(), Collectd())
