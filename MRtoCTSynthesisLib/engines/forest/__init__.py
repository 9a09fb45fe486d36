"""A regression forest on image features: the engine under the methods `forest` and `replica`.

Features:
    `features` describes them, and `builder` collects that description. `stack` holds the volumes of one patient that
    they are read from, which `filters` smooths. `dct` and `bands` compute the features that are DCT coefficients.

Training:
    `sampling` draws features and target patches at chosen voxels. `learning` makes a forest of them: `binning` reduces
    the features to bins, `targets` reduces the patches by PCA, `grower` grows each tree from the splits that
    `splitting` finds, and `trees` joins the trees.

Prediction:
    `predictor` runs a forest over a volume: `centres` lists the voxels, `traversal` sends them down the trees, and
    `ensemble` merges what the trees say.

`stages` saves and loads forests, and `lanes` holds the vector instructions. Axes are in the order z, y, x throughout.
"""
