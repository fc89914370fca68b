file(GLOB flowgraphs CONFIGURE_DEPENDS *.grc)
install(FILES ${flowgraphs} DESTINATION ${ARRAYLEARN_EXAMPLES_DIR}/apps)

if(NOT SKBUILD)
    get_filename_component(python_packages ${GR_PYTHON_DIR} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
    configure_file(arraylearn.in arraylearn @ONLY)
    install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/arraylearn DESTINATION ${CMAKE_INSTALL_BINDIR})
endif()
