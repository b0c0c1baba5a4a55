# Compiles each folder of a target as one translation unit, so that headers are parsed, and templates are instantiated,
# once for the folder. Private names must therefore differ between the files of a folder.
function(compile_folders_as_units target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${ANYGPU_UNITY} UNITY_BUILD_MODE GROUP
                        UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    if(name)
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${name})
    endif()
  endforeach()
endfunction()
