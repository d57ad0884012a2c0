"""Names for the kinds of array that cross the plugin protocols."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Image: TypeAlias = NDArray[np.uint8]
Embeddings: TypeAlias = NDArray[np.float32]

# A structured array has named columns: `tracks["box"]` in NumPy, and `tracks[row].box` in a kernel.
Records: TypeAlias = NDArray[Any]
Record: TypeAlias = Any
# An array of one record, which passes from Python to a kernel several times faster than the record itself.
Single: TypeAlias = NDArray[Any]
