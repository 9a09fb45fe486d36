"""The least CPU seconds, of three runs, in which the U-Net predicts a folder of cases that are already in memory.

python unet_prediction.py TEST_DIR
"""

import sys
import time

import torch
from unet import SLICES, UNet, load

torch.set_num_threads(1)
net, cases, times = UNet().to(memory_format=torch.channels_last).eval(), list(load(sys.argv[1])), []
with torch.no_grad():
    for _ in range(3):
        start = time.process_time()
        for mr, ct, _ in cases:
            torch.cat([net(torch.from_numpy(mr[None, z : z + SLICES])) for z in range(len(ct))])
        times.append(time.process_time() - start)
print(min(times))
