"""What a traced run recorded, as a timeline and as a file for Perfetto."""

from __future__ import annotations

import json
from collections.abc import Iterable

from mdd_gpu.ir.timeline import Span, Timeline
from mdd_gpu.run.reports import Record

EMULATED = "The emulator's order and wall time, which say nothing of a GPU's"


def timeline_of(records: Iterable[Record], device: str) -> Timeline:
    found = sorted((each for each in records if each["kind"] == "span"), key=lambda each: each["start"])
    lanes: dict[str, dict[int, str]] = {"stream": {}, "thread": {}}
    spans, waits, last = [], [], dict[int, Span]()
    for record in found:
        kind = "stream" if record["is_queued"] else "thread"
        lane = lanes[kind].setdefault(record["lane"], f"{kind} {len(lanes[kind])}")
        start = record["start"] - found[0]["start"]
        span = Span(lane, record["label"], record["key"], start, start + record["length"], record["item"])
        if span.item >= 0 and (before := last.get(span.item)) and before.lane != lane:
            waits.append((before, span))
        spans.append(span)
        last[span.item] = span
    basis = EMULATED if device == "emulator" else f"Measured on {device}"
    return Timeline(basis, tuple(spans), tuple(waits), is_measured=True)


def trace_file(timeline: Timeline) -> bytes:
    """In the Trace Event format."""
    lanes = {
        lane: number for number, lane in enumerate(dict.fromkeys(each.lane for each in timeline.spans), 1)
    }

    def event(phase: str, name: str, span: Span, **more: object) -> dict[str, object]:
        return {
            "ph": phase,
            "name": name,
            "pid": 1,
            "tid": lanes[span.lane],
            "ts": round(span.start, 3),
            **more,
        }

    events: list[dict[str, object]] = [
        {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": timeline.basis}}
    ]
    events += (
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": number, "args": {"name": lane}}
        for lane, number in lanes.items()
    )
    for span in timeline.spans:
        details = {"element": span.key} | ({"item": span.item} if span.item >= 0 else {})
        events.append(event("X", span.label, span, dur=round(span.end - span.start, 3), args=details))
    for number, (awaited, waiting) in enumerate(timeline.waits):
        events.append(event("s", "wait", awaited, id=number, cat="wait"))
        events.append(event("f", "wait", waiting, id=number, cat="wait", bp="e"))
    return ('{"traceEvents": [\n' + ",\n".join(map(json.dumps, events)) + "\n]}\n").encode()
