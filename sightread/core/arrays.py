"""Names for the arrays that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Height × width × 3, RGB, uint8. OpenCV's annotations do not keep dtypes, so neither do these.
Pixels = NDArray[Any]
# n × 2: x to the right and y down, in pixels. (0, 0) is the outer corner of the first pixel.
Points = NDArray[np.floating[Any]]
Array = NDArray[Any]
# One photo's feature maps, C × h × w each, by encoder.
Features = dict[str, list[Array]]
