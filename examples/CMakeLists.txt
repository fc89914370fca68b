file(GLOB flowgraphs CONFIGURE_DEPENDS *.grc)
install(FILES ${flowgraphs} DESTINATION ${ARRAYLEARN_EXAMPLES_DIR})
