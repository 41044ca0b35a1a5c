cmake_minimum_required(VERSION 3.13)
project(paths CXX)

add_library(floyd STATIC floyd.cpp)
add_executable(paths main.cpp)
target_link_libraries(paths floyd)
