"""The peer for gamma, at 2%/2 mm above 10%. Needs pymedphys.

python pymedphys_gamma.py DOSES.npz
"""

import sys
import time

import numpy as np
import pymedphys

doses = np.load(sys.argv[1])
axes = tuple(np.arange(count) * step for count, step in zip(doses["reference"].shape, doses["spacing"]))
start = time.process_time()
gamma = pymedphys.gamma(axes, doses["reference"], axes, doses["evaluated"], 2, 2, 10, interp_fraction=10, max_gamma=2)
print(f"{time.process_time() - start:.2f} {100 * np.mean(gamma[~np.isnan(gamma)] <= 1):.3f}")
