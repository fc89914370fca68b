// SPDX-License-Identifier: GPL-3.0-or-later
// A stand-in for gr-sidekiq's receiver that runs as fast as it is read. radio.py builds
// it.
#include <algorithm>
#include <gnuradio/sync_block.h>
#include <pybind11/numpy.h>

namespace py = pybind11;

class native_sidekiq : public gr::sync_block
{
public:
    static constexpr int packet = 1018;

    native_sidekiq(py::array_t<gr_complex> scene,
                   int packets,
                   bool tagged,
                   bool one_a_call)
        : sync_block("native_sidekiq",
                     gr::io_signature::make(0, 0, 0),
                     gr::io_signature::make(1, scene.shape(0), sizeof(gr_complex))),
          d_scene(scene.data(), scene.data() + scene.size()),
          d_length(scene.shape(1)),
          d_tagged(tagged),
          d_one_a_call(one_a_call)
    {
        set_output_multiple(packet);
        gr::tag_t tag;
        tag.key = pmt::intern("rf_timestamp");
        for (int n = 0; n < packets; n++) {
            tag.offset = uint64_t(n) * packet;
            tag.value = pmt::from_uint64(tag.offset);
            d_timestamps.push_back(tag);
        }
    }

    // The two-port release fills all ports in a call; later builds give one port one
    // packet.
    int work(int room, gr_vector_const_void_star&, gr_vector_void_star& outputs) override
    {
        const size_t ports = outputs.size(), end = d_timestamps.size() * ports;
        if (d_sent == end) {
            return WORK_DONE;
        }
        if (d_one_a_call) {
            const int port = d_sent % ports;
            send(outputs, 0);
            produce(port, packet);
            return WORK_CALLED_PRODUCE;
        }
        int filled = 0;
        for (; filled < room && d_sent < end; filled += packet) {
            for (size_t port = 0; port < ports; port++) {
                send(outputs, filled);
            }
        }
        return filled;
    }

private:
    void send(gr_vector_void_star& outputs, int place)
    {
        const size_t port = d_sent % outputs.size(), index = d_sent++ / outputs.size();
        const size_t from = port * d_length + index % (d_length / packet) * packet;
        std::copy_n(
            &d_scene[from], packet, static_cast<gr_complex*>(outputs[port]) + place);
        if (d_tagged) {
            add_item_tag(port, d_timestamps[index]);
        }
    }

    const std::vector<gr_complex> d_scene;
    const size_t d_length;
    const bool d_tagged, d_one_a_call;
    std::vector<gr::tag_t> d_timestamps;
    size_t d_sent = 0;
};

PYBIND11_MODULE(native_sidekiq, m)
{
    py::module::import("gnuradio.gr");
    py::class_<native_sidekiq, gr::sync_block, std::shared_ptr<native_sidekiq>>(
        m, "receiver")
        .def(py::init(&gnuradio::make_block_sptr<native_sidekiq,
                                                 py::array_t<gr_complex>,
                                                 int,
                                                 bool,
                                                 bool>))
        .def("set_rx_gain_index", [](native_sidekiq&, int) {});
}
