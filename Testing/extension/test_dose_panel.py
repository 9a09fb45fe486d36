import pytest
import slicer
from dicom_files import box, write_rtdose, write_rtplan, write_rtstruct
from slicer_host.driving import click, laid_over, linear_transform, node_ids, plotted, run, shown_in
from support import rigid


def test_from_two_volumes_and_a_segmentation_to_dvhs_a_report_and_pet(panel, logic, model_path, tmp_path):
    sample, ui = logic.loadSampleData(), panel.dose.ui
    ui.sct.setCurrentNode(logic.synthesize(model_path, sample.mr))
    ui.ct.setCurrentNode(sample.ct)
    ui.segmentation.setCurrentNode(sample.segmentation)
    assert ui.compareButtonNeeds.text == "Needs a plan, or a target and a prescription."
    ui.target.currentText, ui.prescription.value = "Lesion", 50
    assert run(panel, ui.compareButton) == "The DVHs are plotted."
    series = plotted()
    assert [one.GetName() for one in series] == ["Lesion CT", "Lesion sCT", "Brain CT", "Brain sCT"]
    assert [one.GetLineStyle() for one in series[:2]] == [series[0].LineStyleSolid, series[0].LineStyleDash]
    assert series[3].GetColor() == pytest.approx(sample.segmentation.GetSegmentation().GetSegment("Brain").GetColor())
    doses, volumes = (
        slicer.util.arrayFromTableColumn(series[0].GetTableNode(), name) for name in ("Dose (Gy)", "Lesion CT")
    )
    assert volumes.sum() / 100 * doses[1] == pytest.approx(50, abs=0.3)
    assert "generic machine" in ui.summary.text
    assert laid_over("MRtoCT4").GetName().endswith("gamma")
    ui.differential.checked = True
    assert plotted()[0] is not series[0]
    nodes = node_ids()
    run(panel, ui.compareButton)
    assert node_ids() == nodes

    ui.report.currentPath, ui.maeLimit.value = str(tmp_path / "patient"), 200
    assert run(panel, ui.reportButton) == "Pass: every check is within tolerance. The report is patient.html."
    assert (tmp_path / "patient.html").is_file()
    assert (tmp_path / "patient-tables" / "dvh-metrics.csv").is_file()
    assert "Correction factor error" in run(panel, ui.petButton)
    assert slicer.util.arrayFromVolume(shown_in("Red"))[50, 56, 46] == pytest.approx(0.099, abs=0.003)


def test_rt_files_are_loaded_and_parent_transforms_count(panel, tmp_path):
    ui = panel.dose.ui
    files = [write_rtdose(tmp_path / f"dose{k}.dcm", lambda p, k=k: 30 + k + 0.5 * p[..., 0]) for k in (0, 1)]
    for file in (*files, write_rtstruct(tmp_path / "rs.dcm", {"Cube": box((0, -10), (20, 10), range(1, 20, 2))})):
        ui.file.currentPath = str(file)
        assert run(panel, ui.loadButton).startswith("Loaded")

    def mean_doses():
        assert run(panel, ui.compareButton) == "The DVHs are plotted."
        table = slicer.util.getNodesByClass("vtkMRMLTableViewNode")[0].GetTableNode()
        assert table.GetCellText(0, 2) == "8.000"
        return [float(table.GetCellText(1, column)) for column in (2, 3)]

    assert mean_doses() == pytest.approx([35, 36], abs=0.01)
    # 10 mm towards the patient's right, which is -x in DICOM.
    ui.segmentation.currentNode().SetAndObserveTransformNodeID(linear_transform(rigid((0, 0, 0), (10, 0, 0))).GetID())
    assert mean_doses() == pytest.approx([30, 31], abs=0.01)

    ui.sctDose.setCurrentNode(None)
    ui.file.currentPath = str(
        write_rtdose(tmp_path / "beam.dcm", lambda p: 0 * p[..., 0] + 1, DoseSummationType="BEAM")
    )
    run(panel, ui.loadButton)
    assert "for a BEAM" in run(panel, ui.compareButton)
    ui.file.currentPath = str(write_rtplan(tmp_path / "plan.dcm"))
    click(ui.loadButton)
    assert ui.plan.currentPath.endswith("plan.dcm")
