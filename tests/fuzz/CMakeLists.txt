# Without ANYGPU_FUZZ it is only compiled, so that it keeps up with the library.
add_library(fuzz_targets OBJECT targets.cpp)
target_link_libraries(fuzz_targets PRIVATE anygpu_objects)
if(ANYGPU_FUZZ)
  add_executable(anygpu_fuzz)
  target_link_libraries(anygpu_fuzz PRIVATE fuzz_targets anygpu_objects)
  target_link_options(anygpu_fuzz PRIVATE -fsanitize=fuzzer)
endif()
