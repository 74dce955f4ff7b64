"""The InfluxQL behind the panels.

A counter's rate is always taken between samples first, and only then put in buckets. The usual
non_negative_derivative(last(x)) ... GROUP BY time() divides by the distance of the buckets, not
of the samples, and reads up to twice too high or too low.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from .metrics import Metric
from .shapes import Shape, matches, pattern


class Summary(Enum):
    """How a series becomes one number for the whole time range."""

    LAST = auto()
    MAX = auto()
    GROWTH = auto()
    MEAN_RATE = auto()
    INCREASE = auto()


def _quoted(tags: Sequence[str]) -> list[str]:
    return [f'"{tag}"' for tag in tags]


def _group_by(parts: Sequence[str]) -> str:
    return f" GROUP BY {', '.join(parts)}" if parts else ""


@dataclass(frozen=True)
class Queries:
    """Writes queries for one shape of data, narrowed by a dashboard's variables."""

    shape: Shape
    variables: Sequence[str]

    def over_time(self, metric: Metric, by: Sequence[str], merge: str) -> str:
        """A counter's rate or a gauge's peak in each bucket; `merge` joins a group's series."""
        bucket = "time($__interval)"
        if metric.is_counter:
            each = f'SELECT mean("v") AS "v" FROM ({self._rates(metric)}) WHERE $timeFilter'
        else:
            each = f'SELECT max({self.shape.field(metric)}) AS "v" {self._from(metric)}'
        groups = _group_by([bucket, *_quoted(self.shape.tags(metric, by))])
        return (
            f'SELECT {self._scaled(merge, metric)} AS "value" '
            f"FROM ({each} GROUP BY {bucket}, * fill(none)) WHERE $timeFilter{groups} fill(none)"
        )

    def summarised(
        self, metric: Metric, summary: Summary, by: Sequence[str], merge: str, column: str = "v"
    ) -> str:
        """One row for each group; `merge` joins the summaries of its series."""
        return (
            f'SELECT {self._scaled(merge, metric)} AS "{column}" '
            f"FROM ({self._summaries(metric, summary)})"
            f"{_group_by(_quoted(self.shape.tags(metric, by)))}"
        )

    def highest(self, rows: str, tags: Sequence[str], column: str) -> str:
        """The largest of some summarised rows, so that a fleet's answer stays small."""
        return f'SELECT top("v", {", ".join(_quoted(tags))}, $rows) AS "{column}" FROM ({rows})'

    def commonest(self, rows: str) -> str:
        return f'SELECT mode("v") FROM ({rows})'

    def other_than(
        self, rows: str, metric: Metric, tags: Sequence[str], variable: str, column: str
    ) -> str:
        """The summarised rows whose value is not the variable's."""
        # A fleet without the metric leaves the variable empty; the 0 keeps the query valid.
        usual = f"'${{{variable}:raw}}'" if metric.is_text else f"0${{{variable}:raw}}"
        return (
            f'SELECT "v" AS "{column}" FROM ({rows}) WHERE "v" != {usual}'
            f"{_group_by(_quoted(tags))}"
        )

    def events(self) -> str:
        """The newest events. One of a host or device has no tags below that, and still counts."""
        conditions = [matches("host")] + [
            f'"{tag}" =~ /^({pattern(tag)})?$/' for tag in ("device", "port")
        ]
        return (
            'SELECT "level", "host", "device", "port", "check", "message" FROM "rdma_event" '
            f"WHERE {' AND '.join(conditions)} AND $timeFilter ORDER BY time DESC LIMIT 200"
        )

    def _from(self, metric: Metric) -> str:
        conditions = [*self.shape.conditions(metric, self.variables), "$timeFilter"]
        return f"FROM {self.shape.measurement(metric)} WHERE {' AND '.join(conditions)}"

    def _each_series(self, expression: str, metric: Metric) -> str:
        return f'SELECT {expression} AS "v" {self._from(metric)} GROUP BY *'

    def _rates(self, metric: Metric) -> str:
        return self._each_series(f"non_negative_derivative({self.shape.field(metric)}, 1s)", metric)

    def _summaries(self, metric: Metric, summary: Summary) -> str:
        field = self.shape.field(metric)
        match summary:
            case Summary.LAST:
                return self._each_series(f"last({field})", metric)
            case Summary.MAX:
                return self._each_series(f"max({field})", metric)
            case Summary.GROWTH:
                return self._each_series(f"last({field}) - first({field})", metric)
            case Summary.MEAN_RATE:
                return f'SELECT mean("v") AS "v" FROM ({self._rates(metric)}) GROUP BY *'
            case Summary.INCREASE:
                steps = self._each_series(f"non_negative_difference({field})", metric)
                return f'SELECT sum("v") AS "v" FROM ({steps}) GROUP BY *'

    @staticmethod
    def _scaled(merge: str, metric: Metric) -> str:
        return f'{merge}("v") {metric.scale}'.rstrip()
