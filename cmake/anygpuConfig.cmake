include("${CMAKE_CURRENT_LIST_DIR}/anygpuTargets.cmake")
