"""The baseline: the paper's method as a gRPC service on OpenCV, LIBSVM and Numba."""

import os

# Before NumPy loads. Idle BLAS threads would spin, and count as the peer's cost.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
