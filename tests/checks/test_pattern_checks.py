import pytest

from mdd_gpu import metamodel as mm
from support.models import function, launch, map_, pattern, problems, reduce, routine, scan, struct

XY = "int64 n; input float32 x[n]; output float32 y[n]"
TOTAL = "int64 n; input float32 x[n]; output float32 y"
PORTS = "in float32 x; out float32 y"


def applying(plugged, members=XY):
    apply = map_("apply", "in T x; out T y", "y = f(x);", types="T", takes="T f(T)")
    return [routine("r", members, launch(apply, f=plugged))]


def mapping(*arguments, members=XY, **features):
    return [routine("r", members, launch(map_("m", *arguments, **features)))]


def folding(fold, members=TOTAL):
    return [routine("r", members, launch(fold))]


CASES = {
    "port 'x' makes it float32 and buffer 'y' at port 'y' makes it int8": (
        lambda: mapping("in T x; out T y", "y = x;", types="T", members=XY.replace("float32 y", "int8 y"))
    ),
    "needs a function (float32) → float32, but 'g' is (int32) → int32": lambda: applying(
        function("g", "int32", "int32 v", "return v;")
    ),
    "function port 'f' has no function": lambda: applying(None),
    "write fmod(a, b) (with T = float32)": lambda: applying(
        function("g", "T", "T v", "return v % 2;", types="T")
    ),
    "tells which type U": lambda: mapping(PORTS, "y = x;", types="U"),
    "it writes to 'x', which is an in port": lambda: mapping(PORTS, "x = 1; y = x;"),
    "'threadIdx' needs a custom kernel": lambda: mapping(PORTS, "y = threadIdx.x;"),
    "whole names 'z', which is no port": lambda: mapping(PORTS, "y = x;", whole="z"),
    "name this port in whole": lambda: mapping("in float32 x[n]; out float32 y[m]", "y = x;"),
    "needs an identity": lambda: folding(reduce("s", "float32", "return a + b;")),
    "there is no axis 1 in an input of rank 1": lambda: folding(reduce("s", "float32", axis="1")),
    "bitAnd does not combine float32": lambda: folding(scan("s", "float32", operator="bitAnd"), XY),
    "sum does not combine P": lambda: [
        struct("P", "int32 v"),
        *folding(reduce("s", "P"), TOTAL.replace("float32", "P")),
    ],
    "needs one in port and one out port": lambda: folding(
        pattern(mm.Reduce, "s", "in float32 x; inout float32 y")
    ),
}


@pytest.mark.parametrize("words", CASES)
def test_a_mistake_is_explained_once(words):
    (problem,) = (each for each in problems(*CASES[words]()) if each.severity == "error")
    assert words in problem.message
