"""The files that a host opens and reads, as strace sees them."""

import re


class Trace:
    """Pass `wrapper` to a host, and ask once the host has stopped."""

    def __init__(self, log):
        self._log = log
        self.wrapper = ["strace", "-f", "-qq", "-y", "-s", "4096", "-e", "signal=none",
                        "-e", "trace=open,openat,read,pread64", "-o", log]

    def _calls(self, pattern):
        with open(self._log, errors="replace") as file:
            return re.findall(pattern, file.read())

    def opens(self, text=""):
        """The paths that contain `text`, once for each attempt to open them, in order."""
        calls = self._calls(r' open(?:at)?\((?:\w+(?:<([^>]*)>)?, )?"([^"]*)"')
        paths = [name if name.startswith("/") else f"{directory}/{name}"
                 for directory, name in calls]
        return [path for path in paths if text in path]

    def reads(self, text=""):
        """The same for each read."""
        return [path for path in self._calls(r" (?:read|pread64)\(\d+<([^>]*)>") if text in path]
