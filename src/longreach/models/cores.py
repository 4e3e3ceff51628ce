"""Models that compute on this machine's CPU take turns.

Each uses every core, with threads that spin while they wait for each other, so two at once take far longer than one
after the other.
"""

import threading

CORES = threading.Lock()
