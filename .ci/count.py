"""count.py PASSED FAILED REPORT...: adds the cases of JUnit reports to the checks' own counts."""

import sys
from pathlib import Path
from xml.etree import ElementTree

passed, failed, skipped = int(sys.argv[1]), int(sys.argv[2]), 0
for report in filter(Path.exists, map(Path, sys.argv[3:])):
    for case in ElementTree.parse(report).iter("testcase"):
        outcomes = {child.tag for child in case}
        if outcomes & {"failure", "error"}:
            failed += 1
        elif "skipped" in outcomes:
            skipped += 1
        else:
            passed += 1
print(f"{passed} passed, {failed} failed, {skipped} skipped")
