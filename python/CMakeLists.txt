find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# The stable ABI takes effect in a wheel for Python 3.12 or later.
nanobind_add_module(_native STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS bindings.cpp dlpack_bindings.cpp profile_bindings.cpp)
target_include_directories(_native PRIVATE "${PROJECT_SOURCE_DIR}/core")  # For helpers that are headers alone.
target_link_libraries(_native PRIVATE anygpu)
find_library_relatively(_native .)

if(SKBUILD)
  install(TARGETS _native LIBRARY DESTINATION anygpu)
  install(FILES _anygpu_command.py DESTINATION .)
  file(GLOB licence "${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE")
  install(FILES ${licence} DESTINATION "${licence_folder}/nanobind")
  # Its hash map has no licence file but the head of its source.
  file(READ "${nanobind_ROOT}/../ext/robin_map/include/tsl/robin_map.h" head LIMIT 4096)
  string(REGEX REPLACE "#ifndef.*" "" head "${head}")
  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/robin_map/LICENSE" "${head}")
  install(DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/robin_map" DESTINATION "${licence_folder}")
else()
  # The build folder's python/ works as a PYTHONPATH entry.
  set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY anygpu)
  file(GLOB package_files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" anygpu/*.py)
  foreach(package_file IN LISTS package_files)
    configure_file("${package_file}" "${package_file}" COPYONLY)
  endforeach()
endif()
