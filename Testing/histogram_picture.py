"""Draws Resources/Screenshots/joint-histogram.png: python Testing/histogram_picture.py"""

from brains import simulate, small_brain, spgr, spin_echo
from support import ROOT

from MRtoCTSynthesisLib import compare_contrasts

pair = (simulate(small_brain(0), signals, seed) for seed, signals in enumerate((spgr(30), spin_echo())))
picture = ROOT / "Resources" / "Screenshots" / "joint-histogram.png"
compare_contrasts(*pair).save_histogram(picture, ("Simulated T1", "Simulated T2"))
