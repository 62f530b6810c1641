"""The kinds of array that search works with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Slots = NDArray[np.intp]
Columns = dict[str, NDArray[Any]]

# Long work goes this many records at a time. Each piece then reuses the memory of the last, and fresh memory is slow.
AT_ONCE = 1024
