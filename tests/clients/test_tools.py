"""Guardrails AI, NeMo Guardrails and DSPy. Their pins conflict with ours, so each has an environment of its own.

The tests themselves are in `tools/`. They run there, against the server that is started here.
"""

import os
import subprocess
from pathlib import Path

import pytest

pytestmark = [pytest.mark.long, pytest.mark.tools]

ROOT = Path(__file__).parents[2]
TESTS = Path(__file__).parent / "tools"


@pytest.mark.parametrize("tool", ["guardrails", "nemo", "dspy"])
def test_the_adapter_with_the_real_package(tool, live, tmp_path):
    python = ROOT / ".tools" / tool / "bin/python"
    if not python.exists():
        pytest.skip("It needs an environment of its own. Run `.ci/full tools`.")
    # Nothing is inherited: no real key, proxy or setting of a tool, and no home in which one could find them.
    variables = {
        "PATH": os.defpath,
        "HOME": str(tmp_path),
        "TMPDIR": str(tmp_path),
        "PYTHONPATH": os.pathsep.join(map(str, [ROOT / "client", TESTS])),
        "WELLKEPT_URL": live.url,
        "WELLKEPT_KEY": live.key("admin", kind="app"),
        "ADMIN_KEY": live.key("admin"),
    }
    options = ["-q", "--tb=short", "--noconftest", "-c", os.devnull, "-p", "no:cacheprovider", "-p", "stand_ins"]
    command = [python, "-m", "pytest", *options, "--rootdir", TESTS, TESTS / f"with_{tool}.py"]
    run = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=600)
    print(run.stdout, run.stderr)
    assert run.returncode == 0
