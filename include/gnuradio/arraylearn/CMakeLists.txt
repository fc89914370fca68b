install(FILES
    api.h
    array_compressor.h
    array_decompressor.h
    beamformer.h
    channel_aligner.h
    channel_masker.h
    front_end.h
    multichannel_stft.h
    sample_writer.h
    spatial_covariance.h
    DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gnuradio/arraylearn
)
