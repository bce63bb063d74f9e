"""Prints where this interpreter and its packages are, or fails if it has no openEMS binding."""

import importlib.util
import json
import sys

if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit("it is older than Python 3.10")
folders = [sys.prefix, sys.base_prefix, *filter(None, sys.path)]
for name in ["openEMS", "CSXCAD", "numpy", "h5py", "matplotlib"]:
    specification = importlib.util.find_spec(name)
    if specification is None or specification.origin is None:
        sys.exit(f"it has no package `{name}`")
    folders += specification.submodule_search_locations or []
print(json.dumps({"program": sys.executable, "folders": folders}))
