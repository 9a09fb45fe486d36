cmake_minimum_required(VERSION 3.28.0...3.28.0 FATAL_ERROR)

project(MRtoCTSynthesis)

#-----------------------------------------------------------------------------
# Extension meta-information
set(MRtoCTSynthesis_URL "https://example.org/MRtoCTSynthesis" CACHE STRING "Where the project's files are published")
set(EXTENSION_HOMEPAGE "${MRtoCTSynthesis_URL}")
set(EXTENSION_CONTRIBUTORS "MRtoCTSynthesis contributors")
set(EXTENSION_DESCRIPTION "Makes a synthetic CT from an MR scan, with a model trained on your own patients in minutes and without a GPU.")
set(EXTENSION_ICONURL "${MRtoCTSynthesis_URL}/Resources/MRtoCTSynthesis.png")
set(EXTENSION_SCREENSHOTURLS "${MRtoCTSynthesis_URL}/Resources/Screenshots/review.png")
set(EXTENSION_DEPENDS "NA")

#-----------------------------------------------------------------------------
# Extension dependencies
find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

#-----------------------------------------------------------------------------
# Extension modules
add_subdirectory(MRtoCTSynthesis)
add_subdirectory(MRtoCTSynthesisLib)
## NEXT_MODULE

#-----------------------------------------------------------------------------
include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
