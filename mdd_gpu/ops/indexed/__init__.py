"""The steps whose data says where elements go: sort, gather, scatter, histogram, and reductions of groups.

Their results depend on the data alone, and so are the same on every target. Nearly all of their kernels
work on items that are independent of each other, which `templates/shared/ops/indexed` spells once for all
platforms.
"""

from mdd_gpu.ops.indexed.groups import (
    ReduceByIndexOperation,
    ReduceByKeyOperation,
    ReduceBySegmentOperation,
)
from mdd_gpu.ops.indexed.moves import GatherOperation, HistogramOperation, ScatterOperation
from mdd_gpu.ops.indexed.sort import SortOperation

INDEXED_OPERATIONS = (
    SortOperation(),
    GatherOperation(),
    ScatterOperation(),
    HistogramOperation(),
    ReduceByIndexOperation(),
    ReduceByKeyOperation(),
    ReduceBySegmentOperation(),
)
