// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// The bindings that gr_modtool writes name their docstrings by class, and then by member.
#define DOC_OF_CLASS(a, b, c) __doc_##a##_##b##_##c
#define DOC_OF_MEMBER(a, b, c, d) __doc_##a##_##b##_##c##_##d
#define DOC_CHOOSE(a, b, c, d, macro, ...) macro
#define DOC(...) DOC_CHOOSE(__VA_ARGS__, DOC_OF_MEMBER, DOC_OF_CLASS, )(__VA_ARGS__)
