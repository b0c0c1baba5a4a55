foreach(example offload build_graph)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE anygpu::anygpu)
endforeach()
