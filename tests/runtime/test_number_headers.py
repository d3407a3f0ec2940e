from pathlib import Path

from mdd_gpu import emulator, runtime
from mdd_gpu.support.tools import cuda_home, find_nvcc, require_cxx
from support.tools import need, shell

SOURCE = Path(__file__).with_name("number_types_test.cu")


def printed(tmp_path, *flags):
    words = ["-std=c++17", "-w", f"-I{runtime.FOLDER / 'common'}", *flags, "-xc++", SOURCE]
    shell(*require_cxx(), *words, "-o", tmp_path / "program")
    return shell(tmp_path / "program").stdout.splitlines()


def test_our_halves_have_the_bits_of_nvidias_and_the_types_mix_with_others(tmp_path):
    need("nvcc")
    include = cuda_home(find_nvcc()) / "include"
    theirs = printed(tmp_path, f"-I{include}", f"-I{include / 'cccl'}")
    assert theirs[1] == "-4 11 102 -1 7 2"
    assert printed(tmp_path, f"-I{emulator.INCLUDE}", "-D__host__=", "-D__device__=") == theirs
