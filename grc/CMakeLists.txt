file(GLOB block_definitions CONFIGURE_DEPENDS *.yml)
install(FILES ${block_definitions} DESTINATION ${ARRAYLEARN_DATA_DIR}/gnuradio/grc/blocks)
