"""A parser that accepts only what InfluxDB 1.6 and Telegraf both take and store unchanged.

It is stricter still where rdmastat promises more: numbers are integers, every line has a
time, and a series comes again in a collection only with another time and other fields.
"""

import functools
import re

from support.collection import Collection, Point

_NAME = r"(?:[^\x00-\x1f\x7f ,=\\]+|\\[ ,=])++"
_VALUE = r'-?[0-9]+i|"(?:[^"\\\n\r]+|\\["\\])*+"'
_LINE = re.compile(rf"([A-Za-z]\w*)((?:,{_NAME}={_NAME})*) (.+)")
_TAG = re.compile(rf",({_NAME})=({_NAME})")
_FIELD = re.compile(rf",({_NAME})=({_VALUE})")
_ESCAPE = re.compile(r"\\(.)")
_MAX_SERIES_KEY = 65535


class ProtocolError(AssertionError):
    pass


def _unescape(text):
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text


def _parse_value(text):
    if text[0] == '"':
        return _unescape(text[1:-1])
    number = int(text[:-1])
    if not -2**63 <= number < 2**63:
        raise ValueError(f"{text} does not fit in 64 signed bits")
    return number


@functools.lru_cache(maxsize=1 << 12)  # in the lab, parsing takes longer than collecting
def _parse_untimed(text):
    match = _LINE.fullmatch(text)
    if not match:
        raise ValueError("not MEASUREMENT[,TAG=VALUE...] FIELDS TIME")
    measurement, tag_text, field_text = match.groups()
    if len((measurement + tag_text).encode()) > _MAX_SERIES_KEY:
        raise ValueError("the series key is too large")
    if _FIELD.sub("", "," + field_text):
        raise ValueError("a field is neither an integer nor a well-formed string")
    tags = [(_unescape(key), _unescape(value)) for key, value in _TAG.findall(tag_text)]
    fields = [(_unescape(key), _parse_value(value))
              for key, value in _FIELD.findall("," + field_text)]
    keys = ["time"] + [key for key, _ in tags + fields]
    if len(set(keys)) != len(keys):
        raise ValueError("a tag or field is named twice, or is named time")
    return measurement, dict(tags), dict(fields)


def parse_line(line):
    """The Point for one line of bytes without its newline."""
    try:
        untimed, _, time = line.rpartition(b" ")
        if not time.isdigit() or int(time) >= 2**63:
            raise ValueError("the time is missing or too large")
        measurement, tags, fields = _parse_untimed(untimed.decode())
        return Point(measurement, tags.copy(), fields.copy(), int(time))
    except ValueError as error:
        raise ProtocolError(f"{error}: {line[:2000]!r}") from None


def parse_collection(lines):
    """The Collection for a list of such lines."""
    return Collection(map(parse_line, lines), (line.decode() for line in lines))


def ends_collection(line):
    return line.startswith((b"rdma_collector ", b"rdma_collector,"))


def parse_output(output):
    """The list of Collections in a process's whole output, which must not be cut short."""
    *lines, tail = output.split(b"\n")
    collections, start = [], 0
    for end, line in enumerate(lines, 1):
        if ends_collection(line):
            collections.append(parse_collection(lines[start:end]))
            start = end
    if tail or start != len(lines):
        raise ProtocolError(f"the output ends inside a collection: {output[-300:]!r}")
    return collections
