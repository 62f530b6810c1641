import os

# Requests already run side by side, and numpy's idle threads would spin on their cores. It reads this when imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
