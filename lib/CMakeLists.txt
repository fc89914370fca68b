list(APPEND arraylearn_sources
    array_compressor_impl.cc
    array_decompressor_impl.cc
    beamformer_impl.cc
    channel_aligner_impl.cc
    channel_masker_impl.cc
    frame_cutter.cc
    frame_sink.cc
    framing_block.cc
    guarded_source.cc
    interleaver.cc
    multichannel_stft_impl.cc
    recording_player.cc
    sample_writer_impl.cc
    scheduler.cc
    spatial_covariance_impl.cc
    tags.cc
)

add_library(gnuradio-arraylearn SHARED ${arraylearn_sources})
set_target_properties(gnuradio-arraylearn PROPERTIES DEFINE_SYMBOL gnuradio_arraylearn_EXPORTS)
if(NOT SKBUILD) # A wheel cannot hold the links.
    set_target_properties(gnuradio-arraylearn PROPERTIES
        VERSION ${PROJECT_VERSION}
        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    )
endif()
target_compile_features(gnuradio-arraylearn PUBLIC cxx_std_17)
target_include_directories(gnuradio-arraylearn PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(gnuradio-arraylearn
    PUBLIC gnuradio::gnuradio-runtime
    PRIVATE arraylab_core array_codec
)

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gnuradio-arraylearn)
write_basic_package_version_file(gnuradio-arraylearnConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS gnuradio-arraylearn EXPORT gnuradio-arraylearnTargets
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}
)
install(EXPORT gnuradio-arraylearnTargets NAMESPACE gnuradio:: DESTINATION ${package_dir})
install(FILES
    ${PROJECT_SOURCE_DIR}/cmake/gnuradio-arraylearnConfig.cmake
    ${CMAKE_CURRENT_BINARY_DIR}/gnuradio-arraylearnConfigVersion.cmake
    DESTINATION ${package_dir}
)
