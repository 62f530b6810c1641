"""The TypeScript client, built from today's schema, packed, and installed in a project of its own."""

import atexit
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from django.core.management import call_command

from tests.support.servers import missing

ROOT = Path(__file__).parents[2]


def run(*command, cwd, **variables):
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@cache
def project():
    """Return the project's folder. It lies within the build's, whose pinned `ai` and compiler it uses."""
    if not (shutil.which("node") and shutil.which("npm")):
        missing("Node")
    build = Path(tempfile.mkdtemp(prefix="wellkept-typescript-"))
    atexit.register(shutil.rmtree, build)
    built = shutil.ignore_patterns("node_modules", "dist", "*.tgz")
    shutil.copytree(ROOT / "client/typescript", build, ignore=built, dirs_exist_ok=True)
    call_command("spectacular", format="openapi-json", file=str(build / "openapi.json"))
    run("npm", "ci", "--ignore-scripts", "--prefer-offline", cwd=build)
    run("npm", "pack", cwd=build)
    folder = shutil.copytree(Path(__file__).parent / "typescript", build / "project")
    shutil.copy(ROOT / "examples/ai_sdk.mts", folder)
    (folder / "package.json").write_text('{"private": true}')
    run("npm", "install", "--offline", "--no-audit", *build.glob("*.tgz"), cwd=folder)
    return folder
