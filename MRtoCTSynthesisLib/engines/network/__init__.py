"""A small 2.5-D U-Net that is trained and run on the CPU, without a deep-learning framework.

The network sees a few neighbouring slices of each input image. For each voxel of the middle slice it predicts the
target's value and a bound on its own error. The modules, in the order in which to read them:

    config        every choice that a prediction depends on, and its default
    architecture  the layers, and where their weights lie in one flat array
    encoding      how voxels become the network's input, and its output becomes voxels
    unet          a configuration with its weights, and how both are saved
    inference     running a U-Net over a volume
    training      the training loop, which uses `crops`, `loss` and `optimizer`
    passes        the forward and the backward pass, on the memory of `workspace`
    matmul        the one matrix product that does all the heavy arithmetic
"""
