# Takes the folder of a plug-in, the name of its library, and the only symbols that it exports.
function(add_plugin folder name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${name} MODULE ${sources})
  compile_folders_as_units(${name})
  # For the library's unpublished entry points, and for the schemas, which are headers alone.
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/core")
  target_link_libraries(${name} PRIVATE anygpu fmt::fmt)
  file(CONFIGURE OUTPUT ${name}.map CONTENT "{ global: ${ARGN}; local: *; };\n")
  # The runtimes export nothing to link to. Drivers keep threads that would crash if the library were unloaded.
  target_link_options(${name} PRIVATE "LINKER:--version-script,${CMAKE_CURRENT_BINARY_DIR}/${name}.map" LINKER:-z,nodelete
                      $<$<NOT:$<CONFIG:Sanitized>>:LINKER:-z,defs>)
  find_library_relatively(${name} .)
  if(SKBUILD)
    install(TARGETS ${name} LIBRARY DESTINATION anygpu)
  else()
    install(TARGETS ${name} LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
    # Where the Python package looks for it.
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/python/anygpu")
  endif()
endfunction()

add_plugin(litert anygpu_litert_delegate tflite_plugin_create_delegate tflite_plugin_destroy_delegate)
target_include_directories(anygpu_litert_delegate SYSTEM PRIVATE "${FLATBUFFERS_INCLUDE_DIR}")

find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime/core/session/onnxruntime_ep_c_api.h
          HINTS "${PROJECT_SOURCE_DIR}/build/onnxruntime/include")  # Where the scripts install them.
if(ONNXRUNTIME_INCLUDE_DIR)
  add_plugin(onnxruntime anygpu_onnxruntime_ep CreateEpFactories ReleaseEpFactory)
  target_include_directories(anygpu_onnxruntime_ep SYSTEM PRIVATE "${ONNXRUNTIME_INCLUDE_DIR}" "${PROTOZERO_INCLUDE_DIR}")
  install(FILES "${ONNXRUNTIME_INCLUDE_DIR}/../LICENSE" DESTINATION "${licence_folder}/onnxruntime" OPTIONAL)
else()
  message(STATUS "Leaving out the ONNX Runtime provider; set ONNXRUNTIME_INCLUDE_DIR to build it")
endif()
