"""Runs Python functions in a fresh guest of the lab (tests/lab/README.md).

    @in_lab(kernels=BOTH_KERNELS)
    def test_a_counter_is_read(host):
        guest.add("mlx5_0", profile="mlx5")
        guest.set("mlx5_0", hw_counters={"out_of_buffer": 7})
        with host("--timeout", "60s") as running:
            assert running.collect().get("rdma_port", "out_of_buffer") == 7

The guest imports the test's module again, with a dummy in place of pytest: marks and fixtures
are harmless there, but pytest.raises and the like are missing. Keep that module's imports few.
"""

import marshal
import os
import sys

from support.paths import BUILD_DIR, CHECKOUT

DEFAULT_KERNEL = "6.12"
BOTH_KERNELS = ("6.12", "6.1")
IN_GUEST = "LAB_KERNEL" in os.environ

_modules = {}


def in_lab(function=None, *, kernels=(DEFAULT_KERNEL,), clock="real", parallel=False, timeout=600):
    """Decorates a test so that its body runs in the lab, once on each of `kernels`.

    The test may take `host`, `kernel`, and parameters that are plain data. It fails if the
    body does, or if the kernel logs a warning with a backtrace. One that judges rates or
    deadlines takes the "steady" clock, which a busy machine does not disturb. The guest's two
    processors take turns, which costs far less; a test of races takes `parallel`.
    """
    if function is None:
        return lambda function: in_lab(function, kernels=kernels, clock=clock, parallel=parallel,
                                       timeout=timeout)
    if IN_GUEST:
        return function
    import inspect

    import pytest
    names = list(inspect.signature(function).parameters)

    def test(**arguments):
        __tracebackhide__ = True
        run_in_lab(function, {name: arguments[name] for name in names},
                   kernel=arguments["kernel"], clock=clock, parallel=parallel, timeout=timeout)

    test.__name__, test.__doc__ = function.__name__, function.__doc__
    test.pytestmark = list(getattr(function, "pytestmark", []))
    test.__signature__ = inspect.Signature(
        [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY)
         for name in dict.fromkeys([*names, "kernel"])])
    return pytest.mark.lab(pytest.mark.parametrize("kernel", kernels)(test))


def run_in_lab(function, arguments=None, *, kernel=DEFAULT_KERNEL, clock="real", parallel=True,
               out=None, timeout=600):
    """Calls the module-level `function(**arguments)` in a guest, and returns its result.

    For a test with a part outside the lab; mark it with pytest.mark.lab. Arguments are plain
    data or a host class, and the result is plain data. What the function writes below
    guest.OUT is afterwards in the directory `out`. Benchmarks and the soak come here too, so the
    processors run in `parallel` unless that is switched off.
    """
    __tracebackhide__ = True
    import subprocess
    import tempfile

    import pytest
    source = function.__code__.co_filename
    plain, hosts = {}, {}
    for name, value in (arguments or {}).items():
        if isinstance(value, type):
            hosts[name] = value.__module__, value.__name__
        else:
            plain[name] = value
    support = os.path.dirname(__file__)
    _write_bytecode()
    with tempfile.TemporaryDirectory(prefix="lab-job-") as job:
        out = os.fspath(out or job)
        with open(os.path.join(job, "job"), "wb") as file:
            marshal.dump((_usual_modules(), _compile_with_explained_asserts(source),
                          function.__name__, plain, hosts), file)
        start = (f"import sys; sys.path[:0] = {[os.path.dirname(support), os.path.dirname(source)]}"
                 f"; from support.lab_entry import main; main({job!r})")
        run = subprocess.run(
            [os.path.join(CHECKOUT, "tests/lab/vm"), "run", "--kernel", kernel, "--clock", clock,
             *([] if parallel else ["--take-turns"]),
             "--timeout", str(timeout), "--share", job, "--share", BUILD_DIR, "--",
             "env", f"BUILD_DIR={BUILD_DIR}", sys.executable, "-ISBu", "-c", start],
            cwd=CHECKOUT, env=os.environ | {"LAB_OUT": out}, stdin=subprocess.DEVNULL,
            capture_output=True, text=True, errors="replace")
        print(run.stdout, end="")
        if run.returncode != 0:
            pytest.fail(f"in the lab on Linux {kernel} (status {run.returncode}):\n{run.stderr}",
                        pytrace=False)
        print(run.stderr, end="", file=sys.stderr)
        with open(os.path.join(out, "result.marshal"), "rb") as file:
            return marshal.load(file)


def _write_bytecode():
    """Of what a test may import: the guest is slow to compile, and cannot keep the result."""
    import compileall
    for folder in "support", "bench", "releases", "vm":
        compileall.compile_dir(os.path.join(CHECKOUT, "tests", folder), quiet=2)


def _usual_modules():
    """{name: (path, bytecode)} of what nearly every test imports, to go to the guest in one file.

    There each file costs as much as a collection.
    """
    import subprocess
    if not _modules:
        script = ("import marshal, sys, support.lab, support.lab_tools\n"
                  "sys.stdout.buffer.write(marshal.dumps({\n"
                  "    name: (module.__file__, marshal.dumps(module.__loader__.get_code(name)))\n"
                  "    for name, module in sys.modules.items() if hasattr(module, '__cached__')}))")
        _modules.update(marshal.loads(subprocess.check_output(
            [sys.executable, "-ESc", script], cwd=os.path.join(CHECKOUT, "tests"))))
    return _modules


def _compile_with_explained_asserts(path):
    """Compiles a module so that a failing `assert a == b` shows both sides, as under pytest."""
    import ast
    with open(path, "rb") as file:
        tree = ast.parse(file.read(), path)
    for node in ast.walk(tree):
        if (isinstance(node, ast.Assert) and isinstance(node.test, ast.Compare)
                and len(node.test.ops) == 1):
            test = node.test
            test.left = ast.NamedExpr(ast.Name("_left", ast.Store()), test.left)
            test.comparators = [ast.NamedExpr(ast.Name("_right", ast.Store()), test.comparators[0])]
            sides = [ast.Name(name, ast.Load()) for name in ("_left", "_right")]
            node.msg = ast.Call(ast.Name("_explain", ast.Load()),
                                sides + ([node.msg] if node.msg else []), [])
    return compile(ast.fix_missing_locations(tree), path, "exec", dont_inherit=True)
