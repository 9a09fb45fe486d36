#-----------------------------------------------------------------------------
set(MODULE_NAME MRtoCTSynthesis)

#-----------------------------------------------------------------------------
set(MODULE_PYTHON_SCRIPTS
  ${MODULE_NAME}.py
  MRtoCTSynthesisSlicer/__init__.py
  MRtoCTSynthesisSlicer/actions/__init__.py
  MRtoCTSynthesisSlicer/actions/attenuation.py
  MRtoCTSynthesisSlicer/actions/choices.py
  MRtoCTSynthesisSlicer/actions/dose.py
  MRtoCTSynthesisSlicer/actions/dose_results.py
  MRtoCTSynthesisSlicer/actions/dose_views.py
  MRtoCTSynthesisSlicer/actions/export.py
  MRtoCTSynthesisSlicer/actions/keywords.py
  MRtoCTSynthesisSlicer/actions/profile.py
  MRtoCTSynthesisSlicer/actions/review.py
  MRtoCTSynthesisSlicer/actions/rt_import.py
  MRtoCTSynthesisSlicer/actions/samples.py
  MRtoCTSynthesisSlicer/actions/synthesis.py
  MRtoCTSynthesisSlicer/actions/tissues.py
  MRtoCTSynthesisSlicer/actions/training.py
  MRtoCTSynthesisSlicer/actions/transfer.py
  MRtoCTSynthesisSlicer/packages.py
  MRtoCTSynthesisSlicer/panel/__init__.py
  MRtoCTSynthesisSlicer/panel/activity.py
  MRtoCTSynthesisSlicer/panel/dose.py
  MRtoCTSynthesisSlicer/panel/export.py
  MRtoCTSynthesisSlicer/panel/panel.py
  MRtoCTSynthesisSlicer/panel/parameters.py
  MRtoCTSynthesisSlicer/panel/review.py
  MRtoCTSynthesisSlicer/panel/samples.py
  MRtoCTSynthesisSlicer/panel/section.py
  MRtoCTSynthesisSlicer/panel/segment_picker.py
  MRtoCTSynthesisSlicer/panel/settings_form.py
  MRtoCTSynthesisSlicer/panel/structure_list.py
  MRtoCTSynthesisSlicer/panel/synthesize.py
  MRtoCTSynthesisSlicer/panel/train.py
  MRtoCTSynthesisSlicer/process.py
  MRtoCTSynthesisSlicer/scene/__init__.py
  MRtoCTSynthesisSlicer/scene/dicom.py
  MRtoCTSynthesisSlicer/scene/display.py
  MRtoCTSynthesisSlicer/scene/images.py
  MRtoCTSynthesisSlicer/scene/isodoses.py
  MRtoCTSynthesisSlicer/scene/origins.py
  MRtoCTSynthesisSlicer/scene/plots.py
  MRtoCTSynthesisSlicer/scene/results.py
  MRtoCTSynthesisSlicer/scene/roles.py
  MRtoCTSynthesisSlicer/scene/segments.py
  MRtoCTSynthesisSlicer/selftest/__init__.py
  MRtoCTSynthesisSlicer/selftest/looking.py
  MRtoCTSynthesisSlicer/selftest/run.py
  MRtoCTSynthesisSlicer/selftest/through_logic.py
  MRtoCTSynthesisSlicer/selftest/through_panel.py
  MRtoCTSynthesisSlicer/startup.py
  MRtoCTSynthesisSlicer/task.py
  MRtoCTSynthesisSlicer/views/__init__.py
  MRtoCTSynthesisSlicer/views/layouts.py
  MRtoCTSynthesisSlicer/views/legends.py
  MRtoCTSynthesisSlicer/views/overlays.py
  MRtoCTSynthesisSlicer/views/showing.py
  MRtoCTSynthesisSlicer/warm_worker.py
  MRtoCTSynthesisSlicer/worker.py
  )

set(MODULE_PYTHON_RESOURCES
  Resources/Icons/${MODULE_NAME}.png
  Resources/UI/Activity.ui
  Resources/UI/Dose.ui
  Resources/UI/Export.ui
  Resources/UI/Panel.ui
  Resources/UI/Review.ui
  Resources/UI/Samples.ui
  Resources/UI/Synthesize.ui
  Resources/UI/Train.ui
  Resources/worker-requirements.txt
  )

#-----------------------------------------------------------------------------
slicerMacroBuildScriptedModule(
  NAME ${MODULE_NAME}
  SCRIPTS ${MODULE_PYTHON_SCRIPTS}
  RESOURCES ${MODULE_PYTHON_RESOURCES}
  WITH_GENERIC_TESTS
  )

#-----------------------------------------------------------------------------
if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT ${MODULE_NAME}.py)
  slicer_add_python_unittest(SCRIPT ${MODULE_NAME}.py SLICER_ARGS --no-main-window TESTNAME_PREFIX nomainwindow_)
endif()
