"""scikit-learn's forest on features that were saved for it. Prints CPU seconds.

python replica_sklearn.py FOLDER TREES MIN_LEAF
"""

import sys
import time
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestRegressor

folder, trees, min_leaf = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
training = prediction = 0.0
for path in sorted(folder.glob("scale*.npz")):
    with np.load(path) as file:
        x, y, unseen = (file[name].astype(np.float32) for name in ("x", "y", "unseen"))
    # Half of the samples for each tree, as in the product.
    forest = RandomForestRegressor(
        trees, min_samples_leaf=min_leaf, max_features=1 / 3, max_samples=0.5, random_state=0
    )
    start = time.process_time()
    forest.fit(x, y)
    middle = time.process_time()
    forest.predict(unseen)
    training, prediction = training + middle - start, prediction + time.process_time() - middle
print(training, prediction)
