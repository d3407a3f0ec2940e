"""Generated from mddgpu.ecore by scripts/generate_metamodel.py. Do not edit."""

from mdd_gpu.metamodel import reflect

Element = reflect.python_class("Element")
Named = reflect.python_class("Named")
Typed = reflect.python_class("Typed")
Array = reflect.python_class("Array")
Endpoint = reflect.python_class("Endpoint")
Application = reflect.python_class("Application")
Import = reflect.python_class("Import")
Constant = reflect.python_class("Constant")
Struct = reflect.python_class("Struct")
Field = reflect.python_class("Field")
Definition = reflect.python_class("Definition")
FunctionPort = reflect.python_class("FunctionPort")
Function = reflect.python_class("Function")
FunctionParameter = reflect.python_class("FunctionParameter")
Parameter = reflect.python_class("Parameter")
Port = reflect.python_class("Port")
Kernel = reflect.python_class("Kernel")
CustomKernel = reflect.python_class("CustomKernel")
Elementwise = reflect.python_class("Elementwise")
Map = reflect.python_class("Map")
Select = reflect.python_class("Select")
Stencil = reflect.python_class("Stencil")
Edge = reflect.python_class("Edge")
Schedule = reflect.python_class("Schedule")
Fold = reflect.python_class("Fold")
Reduce = reflect.python_class("Reduce")
Scan = reflect.python_class("Scan")
LibraryStep = reflect.python_class("LibraryStep")
Sort = reflect.python_class("Sort")
Gather = reflect.python_class("Gather")
Scatter = reflect.python_class("Scatter")
Histogram = reflect.python_class("Histogram")
Grouping = reflect.python_class("Grouping")
ReduceByIndex = reflect.python_class("ReduceByIndex")
ReduceByKey = reflect.python_class("ReduceByKey")
ReduceBySegment = reflect.python_class("ReduceBySegment")
Fft = reflect.python_class("Fft")
Spmv = reflect.python_class("Spmv")
Matmul = reflect.python_class("Matmul")
External = reflect.python_class("External")
SharedArray = reflect.python_class("SharedArray")
Routine = reflect.python_class("Routine")
Note = reflect.python_class("Note")
Buffer = reflect.python_class("Buffer")
Step = reflect.python_class("Step")
BoundStep = reflect.python_class("BoundStep")
Invocation = reflect.python_class("Invocation")
Plug = reflect.python_class("Plug")
Binding = reflect.python_class("Binding")
Argument = reflect.python_class("Argument")
Launch = reflect.python_class("Launch")
Call = reflect.python_class("Call")
HostTask = reflect.python_class("HostTask")
Transfer = reflect.python_class("Transfer")
Swap = reflect.python_class("Swap")
Assign = reflect.python_class("Assign")
Loop = reflect.python_class("Loop")
Pipeline = reflect.python_class("Pipeline")
Source = reflect.python_class("Source")
DeviceTask = reflect.python_class("DeviceTask")
SourceTask = reflect.python_class("SourceTask")
Sink = reflect.python_class("Sink")
Branch = reflect.python_class("Branch")


class Direction:
    IN = reflect.enums()["Direction"]["in"]
    OUT = reflect.enums()["Direction"]["out"]
    INOUT = reflect.enums()["Direction"]["inout"]


class Role:
    INPUT = reflect.enums()["Role"]["input"]
    OUTPUT = reflect.enums()["Role"]["output"]
    INOUT = reflect.enums()["Role"]["inout"]
    TEMPORARY = reflect.enums()["Role"]["temporary"]


class Memory:
    DEFAULT = reflect.enums()["Memory"]["default"]
    PINNED = reflect.enums()["Memory"]["pinned"]
    CONSTANT = reflect.enums()["Memory"]["constant"]


class Side:
    DEVICE = reflect.enums()["Side"]["device"]
    HOST = reflect.enums()["Side"]["host"]


class TransferMode:
    INFERRED = reflect.enums()["TransferMode"]["inferred"]
    EXPLICIT = reflect.enums()["TransferMode"]["explicit"]


class Passing:
    VALUE = reflect.enums()["Passing"]["value"]
    READ = reflect.enums()["Passing"]["read"]
    WRITE = reflect.enums()["Passing"]["write"]


class Operator:
    SUM = reflect.enums()["Operator"]["sum"]
    PRODUCT = reflect.enums()["Operator"]["product"]
    MIN = reflect.enums()["Operator"]["min"]
    MAX = reflect.enums()["Operator"]["max"]
    BITAND = reflect.enums()["Operator"]["bitAnd"]
    BITOR = reflect.enums()["Operator"]["bitOr"]
    BITXOR = reflect.enums()["Operator"]["bitXor"]


class Platform:
    ALL = reflect.enums()["Platform"]["all"]
    CUDA = reflect.enums()["Platform"]["cuda"]
    OPENCL = reflect.enums()["Platform"]["opencl"]
    CPU = reflect.enums()["Platform"]["cpu"]


class EdgeKind:
    FIXED = reflect.enums()["EdgeKind"]["fixed"]
    CONSTANT = reflect.enums()["EdgeKind"]["constant"]
    CLAMPED = reflect.enums()["EdgeKind"]["clamped"]
    MIRRORED = reflect.enums()["EdgeKind"]["mirrored"]
    PERIODIC = reflect.enums()["EdgeKind"]["periodic"]
    SYMMETRIC = reflect.enums()["EdgeKind"]["symmetric"]
    ANTISYMMETRIC = reflect.enums()["EdgeKind"]["antisymmetric"]
    FLUX = reflect.enums()["EdgeKind"]["flux"]
    VALUE = reflect.enums()["EdgeKind"]["value"]


class Strategy:
    DIRECT = reflect.enums()["Strategy"]["direct"]
    TILE = reflect.enums()["Strategy"]["tile"]
    STREAMING = reflect.enums()["Strategy"]["streaming"]
    TEMPORAL = reflect.enums()["Strategy"]["temporal"]


class MatrixForm:
    PLAIN = reflect.enums()["MatrixForm"]["plain"]
    TRANSPOSED = reflect.enums()["MatrixForm"]["transposed"]
    ADJOINT = reflect.enums()["MatrixForm"]["adjoint"]


class Norm:
    BACKWARD = reflect.enums()["Norm"]["backward"]
    ORTHO = reflect.enums()["Norm"]["ortho"]
    FORWARD = reflect.enums()["Norm"]["forward"]
