"""The guest's side of lab.run_in_lab()."""

import marshal
import os
import sys

_KERNEL_ALARMS = ("WARNING:", "BUG:", "Call Trace:", "general protection fault")


class _NoPytest:
    """Stands in for pytest while a test module is imported: its decorators change nothing."""

    def __getattr__(self, _name):
        return self

    def __call__(self, *args, **_keywords):
        return args[0] if len(args) == 1 and callable(args[0]) else self

    def __enter__(self):
        raise RuntimeError("pytest is not available in the guest")

    __eq__ = __exit__ = None


class _Importer:
    """Imports the modules that came with the job."""

    def __init__(self, modules):
        self._modules = modules

    def find_spec(self, name, _path, _target):
        if name not in self._modules:
            return None
        path = self._modules[name][0]
        spec = type(os.__spec__)(name, self, origin=path)
        spec.has_location = True
        if path.endswith("/__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(path)]
        return spec

    def create_module(self, _spec):
        return None

    def exec_module(self, module):
        exec(marshal.loads(self._modules[module.__name__][1]), vars(module))


def _explain(left, right, message=""):
    if isinstance(left, dict) and isinstance(right, dict):
        same = {key for key in left if key in right and left[key] == right[key]}
        left, right = ({key: side[key] for key in side if key not in same}
                       for side in (left, right))
        message = f"{message} ({len(same)} equal items left out)"
    return f"{message}\n  left:  {left!r:.3000}\n  right: {right!r:.3000}"


def _kernel_messages(descriptor):
    messages = []
    while True:
        try:
            messages.append(os.read(descriptor, 8192).decode(errors="replace").partition(";")[2])
        except BrokenPipeError:
            continue  # the ring buffer overran
        except BlockingIOError:
            return messages


def _report(error, source):
    import traceback
    traceback.print_exception(error)
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename == source and frame.f_code.co_name != "<module>":
            print(f"Variables of {frame.f_code.co_name}:", file=sys.stderr)
            for name, value in frame.f_locals.items():
                if not name.startswith("_"):
                    print(f"  {name} = {value!r:.600}", file=sys.stderr)


def main(job):
    with open(os.path.join(job, "job"), "rb") as file:
        modules, code, name, arguments, hosts = marshal.loads(file.read())
    sys.meta_path.insert(0, _Importer(modules))
    kernel_log = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    os.lseek(kernel_log, 0, os.SEEK_END)
    sys.modules["pytest"] = _NoPytest()
    module = {"__name__": "lab_test", "__file__": code.co_filename, "_explain": _explain}
    failed = False
    try:
        exec(code, module)
        for key, (module_name, class_name) in hosts.items():
            arguments[key] = getattr(__import__(module_name, fromlist=[class_name]), class_name)
        result = module[name](**arguments)
        with open(os.path.join(os.environ["LAB_OUT"], "result.marshal"), "wb") as file:
            marshal.dump(result, file)
    except Exception as error:
        _report(error, code.co_filename)
        failed = True
    messages = _kernel_messages(kernel_log)
    if any(alarm in message for message in messages for alarm in _KERNEL_ALARMS):
        print("The kernel logged a warning:\n" + "".join(messages[-150:]), file=sys.stderr)
        failed = True
    elif failed and messages:
        print("The kernel's last messages:\n" + "".join(messages[-10:]), file=sys.stderr)
    os._exit(int(failed))
