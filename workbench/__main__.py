"""`python -m workbench`, which must not import from the workspace that it is started in."""

import os
import sys

if sys.path[0] == os.getcwd() and not __file__.startswith(os.path.join(os.getcwd(), "workbench", "")):
    del sys.path[0]

from workbench.launcher.main import main

main()
