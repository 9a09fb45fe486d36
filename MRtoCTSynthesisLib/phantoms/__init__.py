"""Generated patients for the demo and the tests. Their figures say nothing about real scans."""

from .head import head_phantom
from .pelvis import pelvis_phantom
from .scanner import Phantom

__all__ = ["Phantom", "head_phantom", "pelvis_phantom"]
