// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "samples/sample_file.h"
#include <pybind11/pybind11.h>

//! A Python SampleFile, open. It keeps alive what its `file` points into.
struct open_sample_file {
    arraylab::sample_file file;
    pybind11::tuple owners;
};

//! Reads some antennas from one file or several, and needs no GIL to do so.
class file_reader
{
public:
    //! The file's channel `channels[k]` goes to output `places[k]`.
    void add(const open_sample_file& source,
             std::string_view datatype,
             size_t num_channels,
             float gain,
             const std::vector<size_t>& channels,
             const std::vector<size_t>& places);

    size_t antennas() const { return d_antennas; }
    void read(int64_t start, size_t count, arraylab::sample* const* outputs) const;

private:
    struct route {
        open_sample_file source;
        arraylab::deinterleaver rows;
        float gain;
        std::vector<size_t> places;
    };

    std::vector<route> d_routes;
    size_t d_antennas = 0;
};
