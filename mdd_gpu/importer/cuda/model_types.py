"""The model's type for one of C++, and the structs that this takes."""

from __future__ import annotations

import re

from mdd_gpu import metamodel as mm
from mdd_gpu.cfront.layouts import innermost, lies_alike, row_of
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.cfront.types import CType
from mdd_gpu.checks.names import usable_name
from mdd_gpu.importer.cuda.sketch import UndrawableError
from mdd_gpu.ir.types import SCALARS, Member, Record, Scalar, Type

BYTE = SCALARS["uint8"]


def scalar_of(of: CType) -> Scalar | None:
    """One that expressions can have."""
    return row_of(of) if of.category != "record" else None


class ModelTypes:
    def __init__(self) -> None:
        self.records: dict[str, Record] = {}  # by C++'s spelling, each after those in it

    def of(self, near: Syntax, of: CType) -> Type:
        """For an array, that of its elements."""
        of = innermost(of)
        if scalar := BYTE if of.category == "void" else row_of(of):
            return scalar
        if of.unqualified not in self.records:
            self.records[of.unqualified] = self._record(near, of)
        return self.records[of.unqualified]

    def _record(self, near: Syntax, of: CType) -> Record:
        fields = near.fields_of(of) if of.category == "record" else []
        if not fields:
            raise UndrawableError(near, f"a buffer cannot hold '{of.unqualified}'")
        members: list[Member] = []
        for field in fields:
            shape, inner = list[int](), field.type
            while inner.category == "array" and inner.target:
                shape, inner = [*shape, inner.length or 0], inner.target
            name = usable_name(field.name, [member.name for member in members])
            members.append(Member(name, self.of(near, inner), tuple(shape)))
        wanted = re.sub(r"\W+", "_", of.unqualified).strip("_")
        record = Record(
            "", usable_name(wanted, [known.name for known in self.records.values()]), tuple(members)
        )
        if not lies_alike(near, of, record):
            cause = "a base, a union, bit fields or an alignment of its own"
            raise UndrawableError(near, f"a buffer cannot hold '{of.unqualified}', which has {cause}")
        return record

    def structs(self) -> list[mm.Struct]:
        return [
            mm.Struct(
                name=record.name,
                fields=[
                    mm.Field(name=m.name, type=m.type.name, shape=", ".join(map(str, m.shape)))
                    for m in record.members
                ],
            )
            for record in self.records.values()
        ]
