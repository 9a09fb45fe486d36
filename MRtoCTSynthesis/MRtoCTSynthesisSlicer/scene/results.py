"""Result nodes. Each remembers its role and the node that it was made from, so a second run finds and updates it.

The module writes to no other nodes, and removes no others.
"""

from collections.abc import Sequence

import SimpleITK as sitk
import slicer
import vtk
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError

from .images import Node, set_image
from .roles import role_of, set_role

SOURCE = "MRtoCTSynthesis.Source"
SCALAR_VOLUME = "vtkMRMLScalarVolumeNode"


def first_source(node: Node) -> Node:
    """The node from which this one was made in one step or several, such as the MR of a residual. Or itself."""
    chain = [node]
    while (source := chain[-1].GetNodeReference(SOURCE)) is not None and source not in chain:
        chain.append(source)
    return chain[-1]


def results_of(source: Node) -> list[Node]:
    """The nodes that the module made directly from `source`."""
    return [node for node in slicer.mrmlScene.GetNodes() if role_of(node) and node.GetNodeReference(SOURCE) is source]


def find_result(source: Node, role: str) -> Node | None:
    """The result of `source` that has this role, if there is one."""
    return next((node for node in results_of(source) if role_of(node) == role), None)


def result_node(source: Node, role: str, node_class: str, title: str) -> Node:
    """The result of `source` that has this role. A new one is named after its source and `title`."""
    node = find_result(source, role)
    if node is None:
        node = slicer.mrmlScene.AddNewNodeByClass(node_class, unique_name(f"{source.GetName()} {title}"))
        adopt(node, source, role)
    return node


def result_volume(source: Node, role: str, title: str, image: sitk.Image, node_class: str = SCALAR_VOLUME) -> Node:
    """A `result_node` that holds `image`, which is in the coordinates of the volume `source`."""
    node = result_node(source, role, node_class, title)
    set_image(node, image, source)
    node.CreateDefaultDisplayNodes()
    return node


def result_table(source: Node, role: str, title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> Node:
    """A `result_node` that holds a table of texts, locked against edits."""
    node = result_node(source, role, "vtkMRMLTableNode", title)
    with slicer.util.NodeModify(node):
        node.RemoveAllColumns()
        for index, name in enumerate(distinct(header)):
            column = vtk.vtkStringArray()
            column.SetName(name)
            for row in rows:
                column.InsertNextValue(row[index])
            node.AddColumn(column)
        node.SetUseColumnTitleAsColumnHeader(True)
        node.SetLocked(True)
    return node


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with a number after each repeat. Tables and plots find a column by its name."""
    unique: list[str] = []
    for name in names:
        candidate = name
        number = 1
        while candidate in unique:
            number += 1
            candidate = f"{name} ({number})"
        unique.append(candidate)
    return unique


def adopt(node: Node, source: Node, role: str) -> None:
    """Mark the node as a result of `source`, and put it in the subject hierarchy.

    It goes beside its source. The parts of a chart go inside the chart, which is folded up.
    """
    set_role(node, role)
    node.SetNodeReferenceID(SOURCE, source.GetID())
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    source_item = hierarchy.GetItemByDataNode(source)
    if not source_item:
        hierarchy.CreateItem(hierarchy.GetSceneItemID(), node)
    elif source.IsA("vtkMRMLPlotChartNode"):
        hierarchy.CreateItem(source_item, node)
        hierarchy.SetItemExpanded(source_item, False)
    else:
        hierarchy.CreateItem(hierarchy.GetItemParent(source_item), node)


def remove_results(source: Node, keep: Sequence[str] = ()) -> None:
    """Remove the results of `source`, except those whose roles are in `keep`."""
    for node in results_of(source):
        if role_of(node) not in keep:
            remove_result(node)


def remove_result(node: Node | None) -> None:
    """Remove a result with its display and storage nodes, and all that was made from it."""
    if node is None:
        return
    remove_results(node)
    parts = [node]
    if node.IsA("vtkMRMLStorableNode"):
        parts.append(node.GetStorageNode())
    if node.IsA("vtkMRMLDisplayableNode"):
        parts += [node.GetNthDisplayNode(index) for index in range(node.GetNumberOfDisplayNodes())]
    for part in parts:
        if part is not None and part.GetScene() is not None:
            slicer.mrmlScene.RemoveNode(part)


def unique_name(name: str) -> str:
    """`name`, with a number if a node already has it."""
    return str(slicer.mrmlScene.GenerateUniqueName(name) if slicer.mrmlScene.GetFirstNodeByName(name) else name)


def require_in_scene(*nodes: Node | None) -> None:
    """Refuse to go on if one of the nodes has been deleted. None is skipped."""
    for node in nodes:
        if node is not None and node.GetScene() is None:
            raise UserError(_('"{name}" was deleted during the run. Nothing was changed.').format(name=node.GetName()))
