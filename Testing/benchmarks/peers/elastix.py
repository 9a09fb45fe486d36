"""The peer for alignment, with the settings that made the limb pairs. Needs itk-elastix.

python elastix.py MR CT
"""

import sys
import time

import itk
import numpy as np

mr, ct = (itk.imread(path, itk.F) for path in sys.argv[1:3])
clipped = itk.image_from_array(np.clip(itk.array_from_image(ct), -300, 500))
clipped.CopyInformation(ct)
maps = itk.ParameterObject.New()
for kind, iterations in (("rigid", 200), ("bspline", 250)):
    settings = maps.GetDefaultParameterMap(kind, 3, 25.0)
    settings["MaximumNumberOfIterations"], settings["NumberOfSpatialSamples"] = [str(iterations)], ["2500"]
    if kind == "bspline":
        settings["Metric1Weight"] = ["20"]
    maps.AddParameterMap(settings)
method = itk.ElastixRegistrationMethod.New(mr, clipped, parameter_object=maps, number_of_threads=1)
start = time.process_time()
method.Update()
print(f"{time.process_time() - start:.1f}")
