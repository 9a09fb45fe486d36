"""Telling the nodes that the module made from the user's. Start-up needs this, so it imports nothing heavy."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .images import Node

ROLE = "MRtoCTSynthesis.Role"
# A user's clone of a result has all its attributes and references. But only the original refers to itself.
_ORIGINAL = "MRtoCTSynthesis.Original"


def role_of(node: "Node") -> str | None:
    """What the module made this node for. None for a node of the user's, which a copy of a result is too."""
    if node.GetAttribute(_ORIGINAL) and node.GetNodeReference(_ORIGINAL) is not node:
        return None
    return node.GetAttribute(ROLE)


def set_role(node: "Node", role: str) -> None:
    """Mark a node as made by the module."""
    node.SetAttribute(ROLE, role)
    node.SetAttribute(_ORIGINAL, "referenced")  # The reference vanishes with the original, and this does not.
    node.SetNodeReferenceID(_ORIGINAL, node.GetID())
