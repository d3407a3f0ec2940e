"""Gives an external kernel the ports and parameters that its function has."""

from __future__ import annotations

from mdd_gpu import metamodel as mm
from mdd_gpu.importer.cuda.kernels import UnlaunchedKernel
from mdd_gpu.importer.cuda.model_types import ModelTypes
from mdd_gpu.importer.cuda.sketch import UndrawableError
from mdd_gpu.model.copying import clone
from mdd_gpu.model.libraries.uses import folder_of
from mdd_gpu.ops.own_code import signatures
from mdd_gpu.ui.editing import queries, structure
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction


def take_signature(edit: Transaction, kernel: mm.External) -> None:
    folder, source, types = folder_of(edit.application), kernel.source.strip(), ModelTypes()
    has_launch_shape = bool(kernel.block.strip())
    try:
        file, named = (
            signatures.read(folder, source),
            signatures.parse_name(kernel.function.strip() or kernel.name, {}),
        )
        function = signatures.candidates(file, named.name)[0]
        if named.template_arguments:
            _, function = signatures.instance(folder, source, function, named, {})
        made = UnlaunchedKernel(file, types, function, source).build(has_launch_shape=has_launch_shape)
    except (signatures.MismatchError, UndrawableError, OSError) as error:
        raise RefusedError(f"The function's parameters could not be taken: {error}.") from None
    for struct in types.structs():
        if all(known.name != struct.name for known in edit.application.structs):
            edit.add(edit.application, "structs", struct)
    for feature in (
        "typeParameters",
        "arguments",
        *(() if has_launch_shape else ("range", "grid", "block", "sharedBytes")),
    ):
        edit.set(kernel, feature, getattr(made, feature))
    for port in made.ports:
        edit.add(kernel, "ports", clone(port, {}))
    for parameter in made.parameters:
        added = edit.add(kernel, "parameters", clone(parameter, {}))
        for launch in queries.uses_of(edit.application, kernel):
            structure.supply(edit, launch, added, for_trial=False)
