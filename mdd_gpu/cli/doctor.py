"""mdd-gpu doctor"""

from __future__ import annotations

import argparse

from mdd_gpu.run.doctor import examine


def main(_options: argparse.Namespace) -> int:
    findings = list(examine())
    for finding in findings:
        if finding.found:
            print(f"found    {finding.subject:<13} {finding.found}")
        else:
            print(f"missing  {finding.subject:<13} needed for {finding.needed_for}: {finding.remedy}")
    return int(any(finding.essential and not finding.found for finding in findings))
