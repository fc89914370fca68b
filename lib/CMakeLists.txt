list(APPEND arraylearn_sources
    activity.cc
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
    signal_meter_impl.cc
    spatial_covariance_impl.cc
    tags.cc
)

# A wheel has nowhere to put a shared library, so there it goes into the bindings.
if(SKBUILD)
    add_library(gnuradio-arraylearn STATIC ${arraylearn_sources})
else()
    add_library(gnuradio-arraylearn SHARED ${arraylearn_sources})
    set_target_properties(gnuradio-arraylearn PROPERTIES
        VERSION ${PROJECT_VERSION}
        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    )
    install(TARGETS gnuradio-arraylearn)
endif()
set_target_properties(gnuradio-arraylearn PROPERTIES DEFINE_SYMBOL gnuradio_arraylearn_EXPORTS)
target_include_directories(gnuradio-arraylearn PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(gnuradio-arraylearn
    PUBLIC gnuradio::gnuradio-runtime
    PRIVATE arraylab_core array_codec
)
