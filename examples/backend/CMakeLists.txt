cmake_minimum_required(VERSION 3.25)
project(TaperExampleBackend LANGUAGES CXX)

find_package(Taper REQUIRED)

# The file taper_backend_example.so gives the backend its name.
add_library(taper_backend_example MODULE example_backend.cpp)
set_target_properties(taper_backend_example PROPERTIES PREFIX "")
target_link_libraries(taper_backend_example PRIVATE Taper::taper)
