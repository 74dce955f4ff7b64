"""The PromQL behind the panels, in the part of it that Prometheus and VictoriaMetrics agree on.

Three rules keep the numbers true however the values are scraped:

- Every selector has a window, which reaches back far enough for a scrape each minute. Grafana's
  $__rate_interval fits only the interval that the data source is told of, by default 15 s.
- Series that differ only in the scraper's labels, such as those of a restarted pod, count as one.
- The collector's uptime is the clock. A textfile has no timestamps, and may be stale.
"""

from collections.abc import Mapping, Sequence

from .metrics import COLLECTOR, Metric
from .queries import FORGOTTEN_AFTER, SILENT_AFTER, Json, Line, Pick, Queries, Rows, Selector
from .queries import Summary, legend

_DEVICES, _UPTIME = COLLECTOR.metric("devices"), COLLECTOR.metric("uptime_ms")

# PromQL adds up the parts of a duration, so _REACH + _STEP is that much longer than the step.
_STEP, _RANGE = "${__interval_ms}ms", "${__range_ms}ms"
_REACH_SECONDS = 120
_REACH = f"{_REACH_SECONDS}s"
_WINDOW_SECONDS = f"({_REACH_SECONDS} + ${{__range_ms}} / 1000)"
# Longer than SILENT_AFTER, so that two values remain where a scrape fails.
_STALE_AFTER = "5m"

_FUNCTIONS = {"max": "max", "mean": "avg"}


def _instant(expression: str, result_format: str) -> Json:
    return {"expr": expression, "instant": True, "range": False, "format": result_format}


def _merged(merge: str, by: Sequence[str], expression: str) -> str:
    return f"{merge} by ({', '.join(by)}) ({expression})"


def _once(merge: str, metric: Metric, expression: str) -> str:
    """One series for each of the collector's own."""
    return _merged(merge, metric.family.identity, expression)


def _of_each_job(merge: str, metric: Metric, expression: str) -> str:
    """Joins the series that follow each other. Those of another scrape job repeat them."""
    return _merged(merge, (*metric.family.identity, "job"), expression)


def _scaled(expression: str, metric: Metric) -> str:
    return f"({expression}) {metric.scale}" if metric.scale else expression


def _series(metric: Metric, selectors: Sequence[Selector]) -> str:
    # Grafana escapes a value as a regular expression only if its variable takes several.
    matchers = [f'{each.label}{"=~" if each.multiple else "="}"${each.variable}"'
                for each in selectors if each.label in metric.family.labels]
    matchers += [f'{metric.only_with}!=""'] if metric.only_with else []
    name = f"rdma_{metric.family.name}_{metric.field}"
    return name + (f"{{{', '.join(matchers)}}}" if matchers else "")


class Prometheus(Queries):
    name = "prometheus"
    source_type = "prometheus"
    has_text = False
    ports_of_a_host = "all ports"

    def line(self, name: str, line: Line) -> Json:
        metric = line.metric
        if metric.is_counter:
            each = _scaled(self._rate(metric), metric)
        elif metric.counter:
            each = self._or_gauge(self._hosts_rate(metric.counter), metric, line.within, _STEP,
                                  keeps_both=line.within == line.merge == "max")
        else:
            each = self._unless_stale(_scaled(self._gauge(metric, line.within, _STEP), metric),
                                      _STALE_AFTER + _STEP)
        each = f"({each}) > 0" if line.only_above_zero else each
        return {"expr": _merged(line.merge, line.by, each), "range": True,
                "legendFormat": legend(name, {label: "{{%s}}" % label for label in line.by})}

    def figure(self, name: str, rows: Rows) -> Json:
        return _instant(self._summarised(rows), "time_series") | {"legendFormat": name}

    def table(self, rows: Rows) -> list[Json]:
        expression, by = self._summarised(rows), ", ".join(rows.by)
        if rows.pick in (Pick.HIGHEST, Pick.LOWEST):
            function = "topk" if rows.pick is Pick.HIGHEST else "bottomk"
            expression = f"{function}({rows.limit}, {expression})"
        elif rows.pick is Pick.UNUSUAL:
            expression = (
                f'({expression}) and on ({by}) (count_values by ({by}) ("v", {expression}) '
                f'unless on (v) topk(1, count_values("v", {expression})))')
        return [_instant(expression, "table")]

    def renamed(self, rows: Rows) -> Mapping[str, str]:
        return {"Value": rows.column}

    def current(self, metric: Metric, within: str = SILENT_AFTER) -> str:
        """The last value of each series, if it is no older than `within` and its host is heard."""
        return self._unless_stale(self._last(metric, within), _STALE_AFTER)

    def silent_hosts(self) -> str:
        return self._of_silent_hosts(self._over("last", _DEVICES, FORGOTTEN_AFTER))

    def silent_count(self, name: str) -> Json:
        return _instant(f"count({self.silent_hosts()})", "time_series") | {"legendFormat": name}

    def silent_table(self, column: str) -> tuple[Json, Mapping[str, str]]:
        # The steps of the second are too far apart to see the last minutes.
        recent, earlier = (
            f"max_over_time((timestamp({_series(_DEVICES, self.selectors)}) "
            f"{self._unless_same_uptime(step)})[{window}:{step}])"
            for window, step in (("10m", "10s"), (FORGOTTEN_AFTER, "5m")))
        expression = f"1000 * ({self._of_silent_hosts(f'{recent} or {earlier}')})"
        return _instant(expression, "table"), {"Value": column}

    def choices(self, selector: Selector, among: Sequence[Selector]) -> Json:
        return {"query": f"label_values({_series(selector.metric, among)}, {selector.label})",
                "regex": ""}

    def _window(self, metric: Metric, duration: str) -> str:
        return f"{_series(metric, self.selectors)}[{duration}]"

    def _over(self, function: str, metric: Metric, duration: str) -> str:
        return f"{function}_over_time({self._window(metric, duration)})"

    def _of_silent_hosts(self, expression: str) -> str:
        return (f"max by (host) ({expression}) {self._unless_same_uptime(FORGOTTEN_AFTER)} "
                f"unless on (host) ({self.current(_DEVICES)})")

    def _unless_same_uptime(self, as_before: str) -> str:
        uptime = _series(_UPTIME, self.selectors)
        return f"unless on (host) ({uptime} == {uptime} offset {as_before})"

    def _unless_stale(self, expression: str, duration: str) -> str:
        """Without the hosts whose uptime has stood still for that long."""
        movement = _once("max", _UPTIME, f"{self._over('stddev', _UPTIME, duration)} "
                                         f"and {self._over('count', _UPTIME, duration)} > 1")
        return f"({expression}) unless on (host) ({movement} == 0)"

    def _last(self, metric: Metric, within: str, merge: str = "max") -> str:
        """A series that goes on is preferred to one that has ended."""
        return " or ".join(_once(merge, metric, self._over("last", metric, duration))
                           for duration in dict.fromkeys((SILENT_AFTER, within)))

    def _gauge(self, metric: Metric, function: str, span: str) -> str:
        """Its "max" or "mean" in the span, or else the value before: a span may hold no scrape."""
        function = _FUNCTIONS[function]
        return (f"{_once(function, metric, self._over(function, metric, span))} or "
                f"{_once('max', metric, self._over('last', metric, _REACH + span))}")

    def _even_slope(self, counter: Metric) -> str:
        """Nothing where the window holds a reset."""
        window = self._window(counter, _REACH + _STEP)
        return f"deriv({window}) >= 0 unless resets({window}) > 0"

    def _slope(self, counter: Metric) -> str:
        # rate() reads up to a fifth low where timestamps are uneven, so it serves only across a
        # reset. VictoriaMetrics gives a single value a slope of 0.
        window = self._window(counter, _REACH + _STEP)
        return _once("avg", counter, f"({self._even_slope(counter)} or rate({window})) "
                                     f"and count_over_time({window}) > 1")

    def _rate(self, counter: Metric) -> str:
        """By the collector's clock, or by the timestamps if the host reports no uptime."""
        one = f"group by (host) ({self._over('last', counter, _REACH + _STEP)})"
        return (f"{self._slope(counter)} / on (host) group_left () "
                f"(({self._slope(_UPTIME)} / 1000 or {one}) > 0)")

    def _increases(self, counter: Metric) -> str:
        # Prometheus extrapolates an increase, and VictoriaMetrics counts a small first value as
        # one. So it serves only where a reset leaves no other way.
        window = self._window(counter, _REACH + _RANGE)
        return (f"(round(increase({window})) and resets({window}) > 0) "
                f"or (max_over_time({window}) - min_over_time({window}))")

    def _hosts_rate(self, counter: Metric) -> str:
        """Reads less than _rate() does, since the gauge stands in across a reset."""
        clock = _once("avg", _UPTIME, f"deriv({self._window(_UPTIME, _REACH + _STEP)})")
        return f"1000 * {_once('avg', counter, self._even_slope(counter))} / ({clock} > 0)"

    def _hosts_mean_rate(self, counter: Metric) -> str:
        """All hosts share the time of the one heard longest, so equal counts give equal rates."""
        # A host that is scraped twice over has all its counts twice, and so keeps its own time.
        count, uptime = (_once("sum", each, self._increases(each)) for each in (counter, _UPTIME))
        own = f"{uptime} / 1000"
        shared = f"scalar(clamp_max(max({own}), {_WINDOW_SECONDS}))"
        return f"{count} / (clamp_min({own}, {shared}) > 0)"

    def _or_gauge(self, rate: str, gauge: Metric, function: str, span: str,
                  keeps_both: bool = False) -> str:
        """The rate of a gauge's counter; the gauge where a host lacks that, or has just started.

        A peak is the larger of both: the rate misses no burst, and the gauge has its height.
        """
        assert gauge.counter
        function = _FUNCTIONS[function]
        sampled = _once(function, gauge, self._over(function, gauge, _REACH + span))
        if keeps_both:
            sampled = f'label_replace({sampled}, "sampled", "yes", "", "")'
        either = f"({_scaled(rate, gauge.counter)}) or ({_scaled(sampled, gauge)})"
        return self._unless_stale(either, _STALE_AFTER + span)

    def _summarised(self, rows: Rows) -> str:
        metric = rows.metric
        if rows.summary is Summary.CURRENT:
            each = _scaled(self.current(metric), metric)
        elif metric.counter:
            each = self._or_gauge(self._hosts_mean_rate(metric.counter), metric, "mean", _RANGE)
        else:
            each = self._unless_stale(_scaled(self._of_range(metric, rows.summary), metric),
                                      _STALE_AFTER + _RANGE)
        return _merged(rows.merge, rows.by, each)

    def _of_range(self, metric: Metric, summary: Summary) -> str:
        whole = _REACH + _RANGE
        match summary:
            case Summary.LAST | Summary.CURRENT:
                return self._last(metric, whole)
            case Summary.MAX | Summary.MEAN:
                return self._gauge(metric, summary.name.lower(), _RANGE)
            case Summary.GROWTH:
                # Of two series that have ended, that with a job's final 0 is the later.
                return (f"({self._last(metric, whole, 'min')}) - "
                        f"{_once('min', metric, self._over('min', metric, whole))}")
            case Summary.MEAN_RATE:
                # Prometheus spreads the rate of a series that has ended over the whole window, and
                # VictoriaMetrics does not. So of several series only the increases can be added.
                rate, count, increase = (
                    _of_each_job(merge, metric, f"{function}({self._window(metric, whole)})")
                    for merge, function in (("sum", "rate"), ("count", "last_over_time"),
                                            ("sum", "increase")))
                return _once("max", metric,
                             f"({rate} and {count} == 1) or {increase} / {_WINDOW_SECONDS}")
            case Summary.INCREASE:
                return _once("max", metric, _of_each_job("sum", metric, self._increases(metric)))
