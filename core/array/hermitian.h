// SPDX-License-Identifier: GPL-3.0-or-later
// Linear algebra on matrices with a row for each antenna. It is free of GNU Radio.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>
#include <vector>

namespace arraylab {

using column = std::vector<std::complex<double>>;

//! The sum of conj(a) b.
inline std::complex<double> inner(const column& a, const column& b)
{
    std::complex<double> sum;
    for (size_t i = 0; i < a.size(); i++) {
        sum += std::conj(a[i]) * b[i];
    }
    return sum;
}

inline column operator*(column a, std::complex<double> factor)
{
    for (auto& value : a) {
        value *= factor;
    }
    return a;
}

inline column unit(const column& a) { return a * (1 / std::sqrt(inner(a, a).real())); }

struct matrix {
    int size;
    column values;

    explicit matrix(int size = 0) : size(size), values(size * size) {}

    auto& operator()(int i, int j) { return values[i * size + j]; }
    auto operator()(int i, int j) const { return values[i * size + j]; }

    double trace() const
    {
        double sum = 0;
        for (int i = 0; i < size; i++) {
            sum += (*this)(i, i).real();
        }
        return sum;
    }

    void add(const matrix& other, double weight)
    {
        for (size_t n = 0; n < values.size(); n++) {
            values[n] += weight * other.values[n];
        }
    }

    void add_outer(const column& a, double weight)
    {
        for (int i = 0; i < size; i++) {
            for (int j = 0; j < size; j++) {
                (*this)(i, j) += weight * a[i] * std::conj(a[j]);
            }
        }
    }

    column operator*(const column& a) const
    {
        column product(size);
        for (int i = 0; i < size; i++) {
            for (int j = 0; j < size; j++) {
                product[i] += (*this)(i, j) * a[j];
            }
        }
        return product;
    }

    matrix operator*(const matrix& other) const
    {
        matrix product(size);
        for (int i = 0; i < size; i++) {
            for (int k = 0; k < size; k++) {
                const auto factor = (*this)(i, k);
                for (int j = 0; j < size && factor != 0.0; j++) {
                    product(i, j) += factor * other(k, j);
                }
            }
        }
        return product;
    }
};

//! Of a Hermitian matrix, largest first.
struct eigensystem {
    std::vector<double> values;
    std::vector<column> vectors;

    //! By Jacobi's method, which is the quickest at these sizes.
    explicit eigensystem(matrix a)
    {
        const int size = a.size;
        std::vector<column> basis(size, column(size));
        for (int i = 0; i < size; i++) {
            basis[i][i] = 1;
        }
        const double negligible = std::pow(1e-11 * a.trace(), 2);
        bool turned = true;
        for (int sweep = 0; sweep < 30 && turned; sweep++) {
            turned = false;
            for (int p = 0; p < size; p++) {
                for (int q = p + 1; q < size; q++) {
                    if (std::norm(a(p, q)) > negligible) {
                        rotate(a, basis, p, q);
                        turned = true;
                    }
                }
            }
        }
        std::vector<int> order(size);
        std::iota(order.begin(), order.end(), 0);
        std::sort(order.begin(), order.end(), [&](int i, int j) {
            return a(i, i).real() > a(j, j).real();
        });
        for (const int i : order) {
            // Covariances are summed in single precision, so anything less is rounding.
            values.push_back(
                std::max(a(i, i).real(), 1e-7 * a(order[0], order[0]).real()));
            vectors.push_back(std::move(basis[i]));
        }
    }

    matrix power(double exponent) const
    {
        matrix result(values.size());
        for (size_t k = 0; k < values.size(); k++) {
            result.add_outer(vectors[k], std::pow(values[k], exponent));
        }
        return result;
    }

private:
    static void rotate(matrix& a, std::vector<column>& basis, int p, int q)
    {
        const double size = std::sqrt(std::norm(a(p, q)));
        const double tilt = (a(q, q).real() - a(p, p).real()) / (2 * size);
        const double tangent =
            std::copysign(1.0, tilt) / (std::abs(tilt) + std::sqrt(tilt * tilt + 1));
        const double cosine = 1 / std::sqrt(tangent * tangent + 1);
        const auto sine = a(p, q) * (tangent * cosine / size);
        const auto turn = [&](auto& first, auto& second) {
            const auto old = first;
            first = cosine * old - std::conj(sine) * second;
            second = sine * old + cosine * second;
        };
        a(p, p) -= tangent * size;
        a(q, q) += tangent * size;
        a(p, q) = a(q, p) = 0;
        for (int k = 0; k < a.size; k++) {
            turn(basis[p][k], basis[q][k]);
            if (k != p && k != q) {
                turn(a(k, p), a(k, q));
                a(p, k) = std::conj(a(k, p));
                a(q, k) = std::conj(a(k, q));
            }
        }
    }
};

//! Coordinates in which a background, such as the noise, is alike in all directions.
struct whitening {
    matrix forward, back;

    explicit whitening(const matrix& background)
    {
        const eigensystem parts(background);
        forward = parts.power(-0.5);
        back = parts.power(0.5);
    }

    matrix operator()(const matrix& covariance) const
    {
        return forward * covariance * forward;
    }
};

} // namespace arraylab
