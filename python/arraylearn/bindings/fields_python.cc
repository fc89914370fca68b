// SPDX-License-Identifier: GPL-3.0-or-later
// Flat dictionaries, to and from PMT. Done a field at a time in Python, this took longer
// than finding the signals did.
#include <cmath>
#include <pmt/pmt.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

namespace py = pybind11;

namespace {

pmt::pmt_t to_pmt(py::handle value)
{
    if (py::isinstance<py::bool_>(value)) {
        return pmt::from_bool(value.cast<bool>());
    }
    if (py::isinstance<py::int_>(value)) {
        return pmt::from_uint64(value.cast<uint64_t>());
    }
    if (py::isinstance<py::str>(value)) {
        return pmt::intern(value.cast<std::string>());
    }
    if (py::isinstance<py::tuple>(value)) {
        const auto items = pmt::make_vector(py::len(value), pmt::PMT_NIL);
        size_t index = 0;
        for (const auto item : value) {
            pmt::vector_set(items, index++, to_pmt(item));
        }
        return pmt::to_tuple(items);
    }
    if (py::isinstance<py::array>(value)) {
        const auto values = value.cast<py::array_t<float, py::array::c_style>>();
        return pmt::init_f32vector(values.size(), values.data());
    }
    return pmt::from_double(value.cast<double>());
}

py::object from_pmt(const pmt::pmt_t& value, bool in_tuple = false)
{
    if (pmt::is_real(value) && std::isfinite(pmt::to_double(value))) {
        return py::float_(pmt::to_double(value));
    }
    if (pmt::is_integer(value)) {
        return py::float_(double(pmt::to_long(value)));
    }
    if (pmt::is_uint64(value)) {
        return py::int_(pmt::to_uint64(value));
    }
    if (pmt::is_bool(value)) {
        return py::bool_(pmt::to_bool(value));
    }
    if (pmt::is_symbol(value)) {
        return py::str(pmt::symbol_to_string(value));
    }
    if (pmt::is_tuple(value) && !in_tuple) {
        py::tuple items(pmt::length(value));
        for (size_t index = 0; index < items.size(); index++) {
            items[index] = from_pmt(pmt::tuple_ref(value, index), true);
        }
        return items;
    }
    if (pmt::is_f32vector(value) && !in_tuple) {
        size_t count;
        const float* values = pmt::f32vector_elements(value, count);
        return py::array_t<float>(count, values);
    }
    return py::none();
}

pmt::pmt_t fields_to_pmt(const py::dict& fields)
{
    auto message = pmt::make_dict();
    for (const auto& [name, value] : fields) {
        message = pmt::acons(to_pmt(name), to_pmt(value), message);
    }
    return message;
}

py::object fields_from_pmt(const pmt::pmt_t& message)
{
    py::dict fields;
    if (!message) {
        return py::none();
    }
    auto rest = pmt::is_dict(message) ? message : pmt::list1(message);
    for (; pmt::is_pair(rest); rest = pmt::cdr(rest)) {
        const auto pair = pmt::car(rest);
        if (!pmt::is_pair(pair) || !pmt::is_symbol(pmt::car(pair))) {
            return py::none();
        }
        fields[from_pmt(pmt::car(pair))] = from_pmt(pmt::cdr(pair));
    }
    return fields;
}

} // namespace

void bind_fields(py::module& m)
{
    m.def("fields_to_pmt",
          &fields_to_pmt,
          "Of counts, reals, booleans, strings, tuples of those, and float32 arrays.");
    m.def(
        "complex_values",
        [](const pmt::pmt_t& vector) {
            size_t count;
            const auto* values = pmt::c32vector_elements(vector, count);
            return py::array_t<std::complex<float>>(count, values, py::cast(vector));
        },
        "A c32vector as a NumPy array, without a copy.");
    m.def(
        "complex_vector",
        [](const py::array_t<std::complex<float>, py::array::c_style>& values) {
            return pmt::init_c32vector(values.size(), values.data());
        },
        "pmt.init_c32vector, which would convert each sample in Python.");
    m.def("fields_from_pmt",
          &fields_from_pmt,
          "Of a dictionary or one named pair, or else None. A value of another kind than "
          "fields_to_pmt takes, or that is not finite, is None.");
}
