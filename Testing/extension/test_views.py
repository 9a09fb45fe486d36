"""What the views, the plot and the table show."""

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from dicom_files import box, write_rtdose, write_rtstruct
from PyQt5 import QtCore
from slicer_host.driving import (
    click,
    laid_over,
    legends_in,
    load_volume,
    picture_in,
    plotted,
    run,
    settle,
    shown_in,
    table_rows,
)
from support import moved, rigid
from vtk.util import numpy_support

VIEWS = ("MRtoCT1", "MRtoCT2", "MRtoCT3", "MRtoCT4")


def slice_node(view):
    return slicer.mrmlScene.GetSingletonNode(view, "vtkMRMLSliceNode")


def compare_doses(panel):
    panel.dose.ui.target.currentText, panel.dose.ui.prescription.value = "Lesion", 60
    assert run(panel, panel.dose.ui.compareButton) == "The DVHs are plotted."


def isodoses_in(view):
    models = slicer.util.getNodesByClass("vtkMRMLModelNode")
    own = [model for model in models if model.GetName().endswith("isodose lines")]
    return [model for model in own if model.GetDisplayNode().GetVisibility(slice_node(view).GetID())]


@pytest.mark.parametrize("with_ct", [True, False])
def test_the_first_review_after_start_up_shows_the_whole_of_a_scan_far_from_the_origin(
    after_start_up, unseen, tmp_path, with_ct
):
    sitk.WriteImage(moved(unseen.ct, rigid((0, 0, 0), (140, -260, 520))), tmp_path / "far.nrrd")
    after_start_up(f"""
        import SimpleITK as sitk
        from slicer_host.driving import load_volume, picture_in, settle
        sct, ct = (load_volume(sitk.ReadImage({str(tmp_path / "far.nrrd")!r}), name) for name in ("sCT", "CT"))
        application.select_module("MRtoCTSynthesis").logic.review(sct, ct if {with_ct} else None)
        settle()
        is_tissue = picture_in("MRtoCT2").max(axis=2) > 40
        assert is_tissue.mean() > 0.1, "the view is black"
        assert not is_tissue[:, [0, -1]].any() and not is_tissue[[0, -1]].any(), "the head is cropped"
    """)


def test_each_map_has_its_own_legend_also_in_a_loaded_scene(synthesized, scene, after_start_up, tmp_path):
    ui = synthesized.review.ui
    run(synthesized, ui.reviewButton)
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    for index, title in enumerate(("sCT - CT (HU)", "Missed tissue", "Uncertainty (HU)")):
        ui.shownMap.currentIndex = index
        assert [legends_in(view) for view in VIEWS] == [[], [], [], [title]]
    compare_doses(synthesized)
    assert [legends_in(view) for view in VIEWS] == [["Dose (Gy)"], ["Dose (Gy)"], ["sCT - CT (Gy)"], ["Gamma"]]
    run(synthesized, synthesized.dose.ui.petButton)
    assert legends_in("Red") == ["Attenuation (1/cm)"]

    after_start_up(f"""
        from slicer_host.driving import legends_in, settle
        slicer.mrmlScene.ReadFromMRB({str(tmp_path / "scene.mrb")!r})
        settle()
        assert legends_in("MRtoCT4") == ["sCT - CT (HU)"]
        application.select_module("MRtoCTSynthesis").panel.review.ui.shownMap.currentIndex = 2
        assert legends_in("MRtoCT4") == ["Uncertainty (HU)"]
    """)


def test_doses_are_a_bright_wash_with_isodose_lines_over_their_images_and_through_the_target(synthesized):
    ui = synthesized.dose.ui
    compare_doses(synthesized)
    assert [shown_in(view) for view in VIEWS[:2]] == [ui.ct.currentNode(), ui.sct.currentNode()]
    lesion = ui.segmentation.currentNode().GetSegmentCenterRAS("Lesion")
    for view in VIEWS:
        centre = slicer.util.arrayFromVTKMatrix(slice_node(view).GetSliceToRAS())[:3, 3]
        assert centre == pytest.approx(lesion, abs=2.5)
        assert (picture_in(view).max(axis=2) > 80).mean() > 0.2

    for view in VIEWS[:2]:
        picture = picture_in(view)
        red, _, blue = picture[len(picture) // 2, picture.shape[1] // 2]
        assert red > 150 > 2 * blue
        (lines,) = isodoses_in(view)
        levels = numpy_support.vtk_to_numpy(lines.GetPolyData().GetPointData().GetScalars())
        assert np.unique(levels) == pytest.approx([18, 30, 42, 57])
        around_the_target = slicer.util.arrayFromModelPoints(lines)[levels > 50]
        assert around_the_target.mean(axis=0) == pytest.approx(lesion, abs=4)
    assert len({laid_over(view).GetDisplayNode().GetWindowLevelMax() for view in VIEWS[:2]}) == 1
    assert not isodoses_in(VIEWS[2])

    run(synthesized, synthesized.review.ui.reviewButton)
    assert not any(isodoses_in(view) or laid_over(view) for view in VIEWS)


def test_a_ct_that_was_moved_for_the_dose_is_shown_where_the_dose_lies(logic, model_path):
    sample = logic.loadSampleData()
    sct = logic.synthesize(model_path, sample.mr)
    in_place = slicer.util.arrayFromVolume(sample.ct).copy()
    sample.ct.SetOrigin(*np.add(sample.ct.GetOrigin(), (14, -10, 6)))
    logic.recalculateDose(sct, sample.ct, sample.segmentation, target="Lesion", prescription=60, drawn_on="sct")
    shown = shown_in(VIEWS[0])
    assert shown.GetOrigin() == pytest.approx(sct.GetOrigin())
    assert np.abs(slicer.util.arrayFromVolume(shown) - in_place).mean() < 15


def test_of_many_structures_the_target_and_three_organs_are_plotted_until_the_user_chooses(panel, scene, tmp_path):
    ui, planes = panel.dose.ui, range(1, 20, 2)
    names = ["Far organ", "Organ 3", "BODY", "Organ 2", "Organ 1", "PTV", "GTV"]  # By rising dose.
    outlines = {name: box((5 * at - 20, -10), (5 * at - 15, 10), planes) for at, name in enumerate(names)}
    for file in (
        write_rtdose(tmp_path / "dose.dcm", lambda points: 30 + 0.5 * points[..., 0]),
        write_rtstruct(tmp_path / "rs.dcm", outlines),
    ):
        ui.file.currentPath = str(file)
        run(panel, ui.loadButton)
    run(panel, ui.compareButton)
    assert [series.GetName() for series in plotted()] == ["Organ 3", "Organ 2", "Organ 1", "PTV"]
    normals = [slicer.util.arrayFromVTKMatrix(slice_node(view).GetSliceToRAS())[:3, 2] for view in VIEWS[:3]]
    assert np.abs(normals).argmax(axis=1).tolist() == [2, 1, 0]
    assert slice_node(VIEWS[2]).GetSliceToRAS().GetElement(0, 3) == pytest.approx(-7.5, abs=2.5)

    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    scene.Clear()
    assert not ui.plotChoices.visible
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    ui.plotted.item(names.index("Organ 3")).setCheckState(QtCore.Qt.Unchecked)
    ui.plotted.item(names.index("GTV")).setCheckState(QtCore.Qt.Checked)
    chosen = ["Organ 2", "Organ 1", "PTV", "GTV"]
    assert [series.GetName() for series in plotted()] == chosen
    ui.differential.checked = True
    run(panel, ui.compareButton)
    assert [series.GetName() for series in plotted()] == chosen


def test_a_loaded_dose_is_shown_over_the_chosen_ct_unless_that_is_in_another_frame(logic, unseen, tmp_path):
    dose = logic.loadRT(write_rtdose(tmp_path / "dose.dcm", lambda points: 30 + 0.5 * points[..., 0]))
    structures = logic.loadRT(write_rtstruct(tmp_path / "rs.dcm", {"Cube": box((0, -10), (20, 10), range(1, 20, 2))}))
    logic.compareDoses(dose, None, structures, ct=(ct := load_volume(unseen.ct, "CT")))
    assert (shown_in(VIEWS[0]), laid_over(VIEWS[0])) == (ct, dose)
    logic.compareDoses(dose, None, structures, ct=logic.loadSampleData().ct)
    assert (shown_in(VIEWS[0]), laid_over(VIEWS[0])) == (dose, None)


def test_plotting_again_logs_no_error(application, synthesized):
    ui = synthesized.review.ui
    run(synthesized, ui.reviewButton)
    click(ui.lineButton)
    for end in (-80, 80):
        ui.line.currentNode().AddControlPoint(end, 0, 0)
    ui.line.currentNode().SetNthControlPointPosition(1, 20, 0, 0)
    for _ in range(2):
        compare_doses(synthesized)
    assert len(plotted()) == 4
    assert not application.errorLogModel().entries


def test_after_quitting_in_a_review_the_next_start_is_clean_and_in_the_users_layout(after_start_up):
    after_start_up("""
        slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView)
        logic = application.select_module("MRtoCTSynthesis").logic
        logic.review(logic.loadSampleData().ct)
        application.quit()
    """)
    layout = after_start_up("print(slicer.app.layoutManager().layout)")
    assert int(layout) == slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView


def test_a_layout_that_an_earlier_version_left_in_the_settings_is_replaced(after_start_up):
    after_start_up("""
        from PyQt5.QtCore import QSettings
        QSettings().setValue("MainWindow/layout", 7102)
        QSettings().sync()
    """)
    assert int(after_start_up("print(slicer.app.layoutManager().layout)")) < 7101


def test_the_layouts_are_in_the_menu_and_end_with_the_scene(application, scene, logic):
    manager, users_layout = application.layoutManager(), slicer.vtkMRMLLayoutNode.SlicerLayoutConventionalView
    actions = application.window.layout_menu.actions()
    assert [action.data() for action in actions] == [7101, 7102, 7103]
    manager.setLayout(users_layout)
    logic.review(logic.loadSampleData().ct)
    actions[1].trigger()
    assert manager.layout == 7102
    scene.Clear()
    settle()
    assert manager.layout == users_layout


def test_the_table_holds_only_numbers_and_the_plot_is_never_empty(synthesized):
    run(synthesized, synthesized.review.ui.reviewButton)
    table = slicer.util.getNodesByClass("vtkMRMLTableViewNode")[0].GetTableNode()
    assert max(len(cell) for row in table_rows(table).values() for cell in row.values()) < 8
    assert "the CT was not moved" in table.GetColumnDescription("Overall")
    ct = slicer.util.arrayFromTableColumn(plotted()[0].GetTableNode(), "CT")
    assert (ct[0], ct.max()) == pytest.approx((-1000, 1400), abs=400)


def test_all_results_lie_inside_the_patients_study(synthesized, scene):
    run(synthesized, synthesized.review.ui.reviewButton)
    compare_doses(synthesized)
    hierarchy = scene.GetSubjectHierarchyNode()
    at_the_root = slicer.util.getSubjectHierarchyItemChildren(hierarchy.GetSceneItemID())
    assert list(map(hierarchy.GetItemName, at_the_root)) == ["Head phantom"]


def test_the_last_patients_line_and_contours_leave_the_views_and_come_back_with_them(synthesized, logic, unseen):
    ui = synthesized.review.ui
    run(synthesized, ui.reviewButton)
    click(ui.lineButton)
    first_sct, overlays = ui.sct.currentNode(), [ui.line.currentNode(), ui.segmentation.currentNode()]

    synthesized.synthesize.selector(0).setCurrentNode(load_volume(unseen.mr, "Next patient"))
    run(synthesized, synthesized.synthesize.ui.applyButton)
    assert [selector.currentNode() for selector in (ui.ct, ui.segmentation, ui.line)] == [None] * 3
    assert not any(overlay.GetDisplayNode().GetVisibility() for overlay in overlays)
    logic.review(first_sct)
    assert all(overlay.GetDisplayNode().GetVisibility() for overlay in overlays)


def test_a_second_phantom_is_reviewed_against_its_own_ct(synthesized):
    run(synthesized, synthesized.samples.ui.loadButton)
    ct = synthesized.review.ui.ct.currentNode()
    run(synthesized, synthesized.synthesize.ui.applyButton)
    assert synthesized.review.ui.ct.currentNode() is ct
