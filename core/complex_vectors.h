// SPDX-License-Identifier: GPL-3.0-or-later
// Complex values in Highway's portable vectors. A kernel's file includes this after
// hwy/foreach_target.h, and so once for each vector level.
#if defined(ARRAYLAB_COMPLEX_VECTORS) == defined(HWY_TARGET_TOGGLE)
#ifdef ARRAYLAB_COMPLEX_VECTORS
#undef ARRAYLAB_COMPLEX_VECTORS
#else
#define ARRAYLAB_COMPLEX_VECTORS
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace arraylab::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using tag = hn::CappedTag<float, 16>;
using cell_tag = hn::RebindToUnsigned<tag>;
using reals = hn::Vec<tag>;
constexpr tag d;
constexpr long lanes = hn::MaxLanes(d);

struct complexes {
    reals re, im;
};

//! Splits two vectors' worth of values into the even and the odd ones.
HWY_INLINE complexes unzip(reals first, reals second)
{
#if HWY_TARGET == HWY_SCALAR
    return { first, second };
#else
    return { hn::ConcatEven(d, second, first), hn::ConcatOdd(d, second, first) };
#endif
}

//! Each adds one part of a times the conjugate of b.
HWY_INLINE reals add_real_product(const complexes& a, const complexes& b, reals sum)
{
    return hn::MulAdd(a.re, b.re, hn::MulAdd(a.im, b.im, sum));
}

HWY_INLINE reals add_imaginary_product(const complexes& a, const complexes& b, reals sum)
{
    return hn::MulAdd(a.im, b.re, hn::NegMulAdd(a.re, b.im, sum));
}

//! To and from a spectrogram's cells.
HWY_INLINE hn::Vec<cell_tag> pack(const complexes& value)
{
    const auto half = hn::Set(cell_tag(), 0x8000);
    const auto re = hn::Add(hn::BitCast(cell_tag(), value.re), half),
               im = hn::Add(hn::BitCast(cell_tag(), value.im), half);
    return hn::OrAnd(hn::ShiftRight<16>(im), re, hn::Set(cell_tag(), 0xffff0000));
}

HWY_INLINE complexes unpack(hn::Vec<cell_tag> cells)
{
    return { hn::BitCast(d, hn::And(cells, hn::Set(cell_tag(), 0xffff0000))),
             hn::BitCast(d, hn::ShiftLeft<16>(cells)) };
}

} // namespace arraylab::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
