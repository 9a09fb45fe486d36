"""Draws Resources/Screenshots/joint-histogram.png: python Testing/histogram_picture.py"""

from brains import simulate, small_brain, spgr, spin_echo
from support import ROOT

from MRtoCTSynthesisLib import compare_contrasts

PICTURE = ROOT / "Resources" / "Screenshots" / "joint-histogram.png"

if __name__ == "__main__":
    t1 = simulate(small_brain(0), spgr(30), seed=0)
    t2 = simulate(small_brain(0), spin_echo(), seed=1)
    compare_contrasts(t1, t2).save_histogram(PICTURE, ("Simulated T1", "Simulated T2"))
