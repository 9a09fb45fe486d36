"""The peer for DVHs. Needs dicompyler-core, with pydicom below 3.

python dicompyler.py RTDOSE RTSTRUCT
"""

import sys
import time

from dicompylercore import dicomparser, dvhcalc

start = time.process_time()
dose, structures = (dicomparser.DicomParser(path).ds for path in sys.argv[1:])
for roi in structures.StructureSetROISequence:
    dvhcalc.get_dvh(structures, dose, roi.ROINumber)
print(f"{time.process_time() - start:.2f}")
