"""Arithmetic on 3 x 3 x 3 patches: finding similar ones, weighing them, and blending them into a volume.

The kernels share one way to address patches. `values` is a flat int16 array, a patch's position is an index into it,
and the patch's voxels are `values[position + offsets]`. A patch's candidates are the positions of similar patches.
"""
