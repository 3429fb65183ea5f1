"""Runs one file of unittest cases: run_unittest.py FILE [CASE ...].

The file may import its neighbours, and the modules in this folder.
"""

import os
import sys
import unittest
from pathlib import Path

# A sanitizer's runtime is preloaded for this process only, not for the programs that it starts.
if "RAFTER_SANITIZE" in os.environ:
    del os.environ["LD_PRELOAD"], os.environ["ASAN_OPTIONS"]

file = Path(sys.argv[1])
sys.path.insert(0, str(file.parent))
unittest.main(module=file.stem, argv=sys.argv[1:], verbosity=2)
