"""With this folder on PYTHONPATH, the tool finds a GPU, and what it builds for that runs on the emulator."""

from pathlib import Path

from mdd_gpu.build import probes, programs
from mdd_gpu.build.emulated import Unit, build_emulated
from mdd_gpu.build.watch import Watch
from mdd_gpu.support import tools

build_cuda, python_program = programs.build_cuda, programs._python_program


def build_for_gpu(project, gpu, folder, watch, *, as_library):
    if not watch.profile:
        return build_cuda(project, None, folder, Watch(), as_library=as_library)
    flags = ("-include", "cuda_runtime.h", "-include", str(probes.TIMING_HEADER))
    contents = (*project.files.values(), probes.TIMING_HEADER.read_bytes())
    units = [Unit(folder, Path(name), flags, contents) for name in project.files if name.endswith(".cu")]
    return build_emulated(tools.require_cxx(), units)


tools.find_gpu = lambda: tools.Gpu("Test card", "sm_90")
programs._build_for_gpu = build_for_gpu
programs._python_program = lambda project, gpu, folder, watch: python_program(
    project, None, folder, Watch(profile=watch.profile, trace=watch.trace)
)
