"""Which features a form shows at once, and how. One that is not named here is shown."""

from __future__ import annotations

from functools import cache

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.metamodel.reflect import Feature, Kind

_RARE: dict[type[mm.Element], tuple[str, ...]] = {
    mm.Element: ("doc", "tags", "indices"),
    mm.Application: (
        "fastMath",
        "hostSources",
        "deviceSources",
        "links",
        "programSources",
        "programHeaders",
        "imports",
        "constants",
    ),
    mm.Routine: ("transfers", "constants"),
    mm.Buffer: ("memory", "optional"),
    mm.Definition: ("typeParameters", "functionPorts"),
    mm.Function: ("operator",),
    mm.CustomKernel: ("guard", "shared"),
    mm.External: ("sharedBytes", "arguments"),
    mm.HostTask: ("includes",),
    mm.Elementwise: ("whole",),
    mm.Stencil: ("outside", "schedules"),
    mm.Fold: ("commutative", "identity", "parameters"),
    mm.Step: ("name", "disabled"),
    mm.Launch: ("kernel", "plugs"),
    mm.Call: ("routine",),
    mm.Loop: ("graph",),
    mm.Pipeline: ("inFlight", "batch"),
}


def is_rare(cls: type[mm.Element], feature: Feature) -> bool:
    if (cls, feature.name) == (mm.Note, "doc") or (issubclass(cls, mm.HostTask) and feature.name == "name"):
        return False
    if cls is mm.DeviceTask and feature.name == "includes":
        return False
    return any(issubclass(cls, owner) and feature.name in names for owner, names in _RARE.items())


def is_folded(element: mm.Element, feature: Feature) -> bool:
    """A rare feature, as long as it has its default. Nothing that changes the program is out of sight."""
    if not is_rare(type(element), feature):
        return False
    value = getattr(element, feature.name)
    if feature.kind is Kind.REFERENCE:  # the form is about what it refers to
        return value is not None
    if isinstance(element, mm.Launch) and feature.name == "plugs":
        return not (len(value) or (element.kernel and len(element.kernel.functionPorts)))
    if isinstance(element, mm.Fold) and feature.name == "identity" and element.body.strip():
        return False
    return not len(value) if feature.many else bool(value == feature.default)


def simple_features(cls: type[mm.Element]) -> list[Feature]:
    """Prose goes last, and code has the body editor."""
    features = reflect.features(cls).values()
    simple = [
        feature for feature in features if feature.kind is not Kind.CHILDREN and feature.type_name != "Code"
    ]
    return sorted(simple, key=lambda feature: (feature.multiline or feature.many, is_rare(cls, feature)))


def columns(cls: type[mm.Element]) -> list[Feature]:
    """For a member's row in a table, in the order of the text notation."""
    short = (f for f in simple_features(cls) if not (f.multiline or f.many or is_rare(cls, f)))
    return sorted(short, key=lambda feature: feature.name not in ("direction", "role"))


def tables(cls: type[mm.Element]) -> list[Feature]:
    """The lists whose members are simple enough to be edited a row each. Data comes first."""
    found = filter(_is_tabular, reflect.features(cls).values())
    return sorted(found, key=lambda feature: feature.name not in ("ports", "buffers", "edgeRules"))


@cache
def _is_tabular(feature: Feature) -> bool:
    classes = reflect.concrete_classes(feature.type_name) if feature.kind is Kind.CHILDREN else []
    if len(classes) != 1 or not columns(classes[0]):
        return False
    return not any(
        (inner.kind is Kind.CHILDREN and inner.type_name != feature.type_name) or inner.name == "body"
        for inner in reflect.features(classes[0]).values()
    )
