"""What specchk may and may not do to the process that imports it. Each test has a process of its own."""

import importlib.metadata
import subprocess
import sys
import textwrap

import pytest
import specchk

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's figures for a process")


def python(code):
    prelude = "import os, resource, signal, sys, threading, numpy as np, specchk\n"
    done = subprocess.run(
        [sys.executable, "-c", prelude + textwrap.dedent(code)], capture_output=True, timeout=300, check=False
    )
    assert done.returncode == 0, done.stderr.decode()


def test_the_package_and_the_crate_have_one_version():
    assert importlib.metadata.version("specchk") == specchk.__version__


def test_contiguous_data_is_not_copied_and_no_handler_is_installed():
    python("""
        handlers = lambda: [line for line in open("/proc/self/status") if line.startswith("SigCgt")]
        out, golden = np.ones(1 << 25, np.float32), np.ones(1 << 25, np.float32)
        threading.Thread().start()  # The C library installs a handler of its own with the first thread.
        before, peak = handlers(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        assert specchk.compare(out, golden).ok
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak < 64 << 10
        assert handlers() == before and "torch" not in sys.modules
    """)


def test_it_works_after_a_fork():
    python("""
        def work():
            for size in 10, 1 << 22:
                values = np.arange(size, dtype=np.float32)
                assert specchk.compare(values * 2, formula="x + x", inputs={"x": values}).ok
                assert not specchk.compare(values * 2, values).ok
        work()
        if os.fork() == 0:
            work()
            os._exit(0)
        assert os.wait()[1] == 0
    """)


def test_another_thread_runs_meanwhile_and_ctrl_c_stops_the_work():
    python("""
        # A shell starts a background job with Ctrl-C ignored, and Python then sets no handler.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # 2^40 elements, which nothing would get through.
        out, golden = (np.broadcast_to(np.float32(1), (1 << 20, 1 << 20)) for _ in range(2))
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            specchk.compare(out, golden)
        except KeyboardInterrupt:
            sys.exit(not specchk.compare(1, 1).ok)
        sys.exit(1)
    """)
