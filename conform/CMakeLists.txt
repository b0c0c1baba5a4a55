file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(anygpu_conform STATIC ${sources})
target_include_directories(anygpu_conform PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(anygpu_conform PUBLIC anygpu_objects)
