find_package(doctest REQUIRED)

file(GLOB tests CONFIGURE_DEPENDS *.cc)
add_executable(core_tests ${tests})
target_link_libraries(core_tests PRIVATE arraylab_core array_codec doctest::doctest PkgConfig::HIGHWAY)
add_test(NAME core COMMAND core_tests)
