"""A wheel, an sdist and a git URL each install into a fresh environment, and run away from the checkout."""

import os
import subprocess
import sys
import tarfile
import zipfile

import pytest

from tests.support import ROOT, tool

pytestmark = pytest.mark.slow
# SOFTFLOAT_PYTHONS lists other interpreters to install into, separated as in PATH.
PYTHONS = [*filter(None, os.environ.get("SOFTFLOAT_PYTHONS", "").split(os.pathsep)), sys.executable]
SMOKE = """
import numpy as np, softfloat as sf
from softfloat import blocks, jit, ops, tables, testing
assert "site-packages" in sf.__file__
testing.assert_conforms(lambda x: x.view(np.float32).astype(np.float16), "convert", "f32", to="f16")
print(sf.encode(np.float32([0.1]), "bf16")[0])
"""


def output_of(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    pytest.importorskip("build")
    folder = tmp_path_factory.mktemp("dist")
    output_of(sys.executable, "-m", "build", "--outdir", folder, cwd=ROOT)
    return folder


def test_contents(dist):
    wheel = zipfile.ZipFile(next(dist.glob("*.whl"))).namelist()
    assert {name.split("/")[0] for name in wheel if ".dist-info" not in name} == {"softfloat"}
    assert {name.rpartition(".")[2] for name in wheel if name.startswith("softfloat/")} == {"py", "typed"}
    with tarfile.open(next(dist.glob("*.tar.gz"))) as sdist:
        assert {"spec", "luts", "docs", "tests", "LICENSE"} <= {name.split("/")[1] for name in sdist.getnames()}


@pytest.mark.parametrize(("turn", "source"), [(0, "*.whl"), (1, "*.tar.gz"), (2, "git")])
def test_install_and_run(dist, tmp_path, turn, source):
    if source == "git" and subprocess.run([tool("git"), "rev-parse"], cwd=ROOT).returncode:
        pytest.skip("not a git checkout")
    requirement = f"git+{ROOT.as_uri()}" if source == "git" else next(dist.glob(source))
    output_of(PYTHONS[turn % len(PYTHONS)], "-m", "venv", "env", cwd=tmp_path)
    programs = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    output_of(programs / "pip", "install", "--no-compile", requirement, cwd=tmp_path)
    assert output_of(programs / "python", "-c", SMOKE, cwd=tmp_path) == f"{0x3DCD}\n"
    assert "448" in output_of(programs / "softfloat", "info", "e4m3fn", cwd=tmp_path)
