"""The stable code of each kind of problem that the checks report. `docs/checks.md` lists the same."""

CODES = frozenset(
    {
        "bad-name",
        "barrier-under-guard",
        "block-size",
        "body",
        "conflicting-ports",
        "constant-memory",
        "dangling-reference",
        "duplicate-name",
        "expression",
        "host-source",
        "incomplete",
        "launch-shape",
        "missing-argument",
        "needless-copy",
        "never-written",
        "rank-mismatch",
        "read-before-write",
        "recursion",
        "reserved-name",
        "shape-mismatch",
        "shared-memory",
        "stale-copy",
        "too-deep",
        "type-mismatch",
        "unbound-port",
        "unknown-type",
        "write-to-input",
        "wrong-side",
    }
)
