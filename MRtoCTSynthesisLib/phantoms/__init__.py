"""Generated patients for the demo and the tests. Their figures say nothing about real scans."""

from .head import head_phantom
from .pelvis import pelvis_phantom
from .scanner import Phantom

SITES = {"head": head_phantom, "pelvis": pelvis_phantom}

__all__ = ["SITES", "Phantom", "head_phantom", "pelvis_phantom"]
