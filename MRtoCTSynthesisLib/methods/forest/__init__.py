"""The default method: a U-Net, with structured random forests (Huynh et al. 2016) as a second opinion.

The presets `trees` and `paper` are the forests alone. The modules:

    method           the entry points `fit` and `restore`
    settings         the settings and presets
    banks            the features that the trees split on
    chain            predicting with a chain of forests (auto-context)
    training         training that chain
    hybrid           predicting with the U-Net and the chain together
    hybrid_training  training the U-Net, and calibrating its error bound
"""
