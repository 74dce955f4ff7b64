"""A dashboard: its variables, its annotations and the layout of its panels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from .influxql import Queries
from .metrics import Metric
from .panels import Json, Panel
from .shapes import Shape

_GRID_WIDTH = 24


@dataclass(frozen=True)
class Selector:
    """A variable that offers the values which `label` has on `metric`."""

    label: str
    metric: Metric
    multiple: bool = True


@dataclass(frozen=True)
class Board:
    name: str
    description: str
    selectors: Sequence[Selector]
    sections: Mapping[str, Sequence[Panel]]
    time_range: str
    source_variable: str = "source"
    annotate_events: bool = False

    def to_json(self, shape: Shape) -> Json:
        queries = Queries(shape, [selector.label for selector in self.selectors])
        panels = list(self._laid_out(queries))
        tag = f"rdmastat-{shape.name}"
        siblings = {"type": "dashboards", "tags": [tag], "includeVars": True, "keepTime": True}
        return {
            "uid": f"{tag}-{self.name.lower()}",
            "title": f"RDMA {self.name} ({shape.name})",
            "description": self.description,
            "tags": ["rdmastat", tag],
            "schemaVersion": 39,
            "graphTooltip": 1,
            "time": {"from": f"now-{self.time_range}", "to": "now"},
            "links": [siblings],
            "templating": {"list": list(self._variables(queries, panels))},
            "annotations": {"list": self._annotations(queries)},
            "panels": [{"id": number} | panel for number, panel in enumerate(panels, 1)],
        }

    def _source(self) -> Json:
        return {"type": "influxdb", "uid": "${" + self.source_variable + "}"}

    def _laid_out(self, queries: Queries) -> Iterator[Json]:
        top = 0
        for title, panels in self.sections.items():
            shown = _carried(panels, queries.shape)
            if not shown:
                continue
            heading = {"x": 0, "y": top, "w": _GRID_WIDTH, "h": 1}
            yield {"type": "row", "title": title, "collapsed": False, "gridPos": heading}
            top += 1
            for line in _lines(shown):
                # The panels of a line share out whatever width is left over.
                spare, left = (_GRID_WIDTH - sum(panel.width for panel in line)) // len(line), 0
                for panel in line:
                    width = panel.width + spare
                    yield {
                        "title": panel.title,
                        "description": panel.how_to_read,
                        "datasource": self._source(),
                        "gridPos": {"x": left, "y": top, "w": width, "h": panel.height},
                    } | panel.body(queries)
                    left += width
                top += max(panel.height for panel in line)

    def _variables(self, queries: Queries, panels: Sequence[Json]) -> Iterator[Json]:
        yield {
            "name": self.source_variable,
            "label": "data source",
            "type": "datasource",
            "query": "influxdb",
        }
        for index, selector in enumerate(self.selectors):
            earlier = queries.variables[:index]
            choices = queries.shape.choices(selector.metric, selector.label, earlier)
            variable = self._query_variable(selector.label, choices.query)
            variable |= {"regex": choices.regex, "sort": 1, "multi": selector.multiple}
            if selector.multiple:
                everything = {"text": "All", "value": "$__all"}
                variable |= {"includeAll": True, "allValue": ".*", "current": everything}
            yield variable
        if any("$rows" in target["query"] for p in panels for target in p.get("targets", [])):
            ten = {"text": "10", "value": "10"}
            yield {"name": "rows", "type": "custom", "query": "10,30,100,1000", "current": ten}
        for section in self.sections.values():
            for panel in _carried(section, queries.shape):
                for name, query in panel.hidden_variables(queries).items():
                    yield self._query_variable(name, query) | {"hide": 2}

    def _query_variable(self, name: str, query: str) -> Json:
        on_time_range_change = 2
        return {
            "name": name,
            "type": "query",
            "datasource": self._source(),
            "query": query,
            "refresh": on_time_range_change,
        }

    def _annotations(self, queries: Queries) -> list[Json]:
        if not (self.annotate_events and queries.shape.has_text):
            return []
        target = {
            "refId": "Events",
            "fromAnnotations": True,
            "rawQuery": True,
            "query": queries.events(),
            "textColumn": "message",
            "tagsColumn": "check",
        }
        look = {"name": "events", "enable": True, "iconColor": "orange"}
        return [look | {"datasource": self._source(), "target": target}]


def _carried(panels: Sequence[Panel], shape: Shape) -> list[Panel]:
    return [panel for panel in panels if shape.has_text or not panel.needs_text()]


def _lines(panels: Sequence[Panel]) -> Iterator[list[Panel]]:
    line: list[Panel] = []
    for panel in panels:
        if sum(earlier.width for earlier in line) + panel.width > _GRID_WIDTH:
            yield line
            line = []
        line.append(panel)
    yield line
