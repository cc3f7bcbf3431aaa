"""Imported last by the launcher of local workers. Anywhere else it does nothing."""

import atexit
import gc
import os
import sys

if any(word.startswith("from multiprocessing.forkserver") for word in sys.orig_argv):
    # The collector would walk every imported object in every worker, and so copy their pages.
    gc.freeze()
    # The launcher has nothing to save, and holds the terminal's pipes while it unloads libraries.
    atexit.register(os._exit, 0)
