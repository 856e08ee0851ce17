add_executable(play_model play_model.cpp)
target_link_libraries(play_model PRIVATE Taper::stream)
if(LINUX)
  # As a plug-in is shipped: stripped, and without the code that it never calls.
  target_link_options(play_model PRIVATE -s LINKER:--gc-sections)
endif()
