"""The names that a body or an expression can use."""

from __future__ import annotations

from collections.abc import Iterable

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.values import DEFAULT_INDICES, bare_names
from mdd_gpu.ir.spelling import next_name
from mdd_gpu.model.libraries.uses import IN_CODE, meanings, visible
from mdd_gpu.model.tree import children, enclosing, lineage
from mdd_gpu.model.usage import texts
from mdd_gpu.ops import shaping_ports
from mdd_gpu.ops.own_code import STREAM
from mdd_gpu.support import lexer
from mdd_gpu.ui.editing import queries


def index_names(element: mm.Element, open_rank: int = 0) -> list[str]:
    """`open_rank` is that of a pattern whose ports leave it to the launch."""
    if isinstance(element, mm.Buffer):
        rank = queries.rank_of(element)
    elif isinstance(element, mm.CustomKernel):
        ports = sorted(element.ports, key=lambda port: port.direction is mm.Direction.IN)
        rank = len(queries.split_extents(element.range or (ports[0].shape if ports else "")))
        rank = rank if rank <= 3 else 1
    elif isinstance(element, mm.Elementwise):
        rank = max((queries.rank_of(port) for port in shaping_ports(element)), default=0) or open_rank or 1
    else:
        return ["a", "b"] * isinstance(element, mm.Fold)
    return lexer.split_names(element.indices) or list(DEFAULT_INDICES[:rank])


def local_names(element: mm.Element) -> list[str]:
    names = [child.name for child in children(element) if isinstance(child, mm.Typed | mm.FunctionPort)]
    if isinstance(element, mm.Fold):
        names = [name for name in names if name not in (port.name for port in element.ports)]
    if isinstance(element, mm.DeviceTask):
        names.append(STREAM)
    if isinstance(element, mm.Select):
        written = [port.name for port in element.ports if port.direction is not mm.Direction.IN]
        names = [name for name in names if name not in written]
    if isinstance(element, mm.Stencil):
        names += [next_name(port.name) for port in element.ports if port.direction is mm.Direction.INOUT]
    names += lexer.split_names(element.typeParameters) if isinstance(element, mm.Definition) else []
    names += [
        name for port in children(element) if isinstance(port, mm.Port) for name in bare_names(port.shape)
    ]
    for outer in lineage(element.eContainer()):
        if isinstance(outer, mm.Loop | mm.Pipeline):
            names.append(outer.counter)
        elif isinstance(outer, mm.Routine):
            names += [named.name for named in (*outer.parameters, *outer.constants)]
    return list(dict.fromkeys(filter(None, names + index_names(element))))


def global_names(application: mm.Application) -> list[str]:
    known = meanings(application, IN_CODE)
    structs = (each for meant in known.values() for each in meant if isinstance(each, mm.Struct))
    return [*known, *(field.name for struct in structs for field in struct.fields)]


def model_constants(element: mm.Element) -> set[str]:
    """Those of the element's model and its libraries. A value of such a name hides the constant."""
    application = enclosing(element, mm.Application)
    return {constant.name for constant in visible(application, "constants")} if application else set()


def can_hide(element: mm.Element) -> bool:
    """Whether its name, or its counter, takes the place of a model's constant of that name."""
    if isinstance(element, mm.Buffer):
        return not element.shape.strip()
    if isinstance(element, mm.Field) or isinstance(element.eContainer(), mm.Application):
        return False
    return isinstance(element, mm.Typed | mm.Constant | mm.Loop | mm.Pipeline)


def counters(elements: Iterable[mm.Element]) -> set[str]:
    return {loop.counter.strip() for loop in elements if isinstance(loop, mm.Loop | mm.Pipeline)} - {""}


def values_of(routine: mm.Routine) -> set[str]:
    """What all of its steps can use in an expression, but for the model's constants."""
    members: list[mm.Named] = [*routine.parameters, *routine.constants, *routine.buffers]
    return {member.name for member in members if can_hide(member)}


def mentioned_in(root: mm.Element) -> set[str]:
    """The names in its expressions and bodies, and in those of all that it holds."""
    found = texts(root, "Expression", "ExpressionList", "Code", "CValue")
    return {word for owner, feature in found for word in queries.words_of(getattr(owner, feature))}
