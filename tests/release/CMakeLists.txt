# One folder for each release, named by its commit. tests/python/test_releases.py runs what they hold.
foreach(release 532a576)
  file(GLOB sources CONFIGURE_DEPENDS ${release}/*.cpp)
  add_executable(program_${release} ${sources})
  target_link_libraries(program_${release} PRIVATE anygpu::anygpu)
  compile_folders_as_units(program_${release})
endforeach()
