"""A processor that lacks any set that a vector path is compiled with must not take that path."""

import platform
import re
import shutil
import subprocess

import pytest

from tests.conftest import ROOT

CORE = ROOT / "src" / "spinney" / "core"
HEADER = (CORE / "instruction_sets.h").read_text("utf-8")
QEMU_NAMES = {"bmi": "bmi1"}


def sets_of(path):
    return re.search(rf'#define {path}_SETS "(.*)"', HEADER)[1].split(",")


@pytest.fixture(scope="module")
def has_avx2_on(tmp_path_factory):
    if platform.machine() != "x86_64" or not (shutil.which("qemu-x86_64") and shutil.which("cc")):
        pytest.skip("needs qemu-user and a C compiler on x86-64")
    program = tmp_path_factory.mktemp("probe") / "probe"
    source = '#include "instruction_sets.h"\nint main(void) { return 10 + has_avx2_sets(); }'
    subprocess.run(["cc", "-xc", "-I", CORE, "-o", program, "-"], input=source.encode(), check=True)

    def ask(processor):
        done = subprocess.run(["qemu-x86_64", "-cpu", processor, program], capture_output=True)
        return {10: False, 11: True}[done.returncode]

    return ask


@pytest.mark.parametrize("name", sets_of("AVX2"))
def test_each_missing_set_turns_avx2_off(name, has_avx2_on):
    assert has_avx2_on("max")
    assert not has_avx2_on(f"max,-{QEMU_NAMES.get(name, name)}")


def test_every_set_of_avx512_is_asked_for():
    """QEMU has no AVX-512 to take away."""
    assert set(re.findall(r'cpu_supports\("(\w+)"\)', HEADER)) == set(sets_of("AVX512"))


def test_no_kernel_names_sets_of_its_own():
    sources = [path for path in CORE.rglob("*.[ch]") if path.name != "instruction_sets.h"]
    assert len(sources) > 50
    assert [path for path in sources if re.search(r'\btarget ?\("', path.read_text("utf-8"))] == []
