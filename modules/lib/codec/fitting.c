/* Bits follow the logarithm of a residual, so squares are reweighted to keep rough places from
 * ruling the fit. A group joins only if it saves more than its weight costs to store, and enough to
 * be worth its time. */
#include "codec/fitting.h"

#include <math.h>
#include <string.h>

enum { ORDER = MOST_GROUPS + 1 };

static const double BITS_A_WEIGHT = 12, BITS_A_SIZE_WEIGHT = 6, LEAST_BITS_A_PAIR = 0.0015;
static const double QUANTIZER_VARIANCE = 1.0 / 12;

typedef struct {
    int terms;
    const double *rows[ORDER]; /* the last is the target */
    double gram[ORDER][ORDER];
} least_squares;

/* Three rows against three, whose nine sums stay in registers. Rows past the last repeat it. */
static void fill_gram_block(least_squares *problem, int top, int left, const double *weights,
                            int64_t count)
{
    int i[3], j[3];
    for (int k = 0; k < 3; k++) {
        i[k] = (int)least(top + k, problem->terms);
        j[k] = (int)least(left + k, problem->terms);
    }
    const double *const *rows = problem->rows;
    const double *x0 = rows[i[0]], *x1 = rows[i[1]], *x2 = rows[i[2]];
    const double *y0 = rows[j[0]], *y1 = rows[j[1]], *y2 = rows[j[2]];
    double a0 = 0, a1 = 0, a2 = 0, b0 = 0, b1 = 0, b2 = 0, c0 = 0, c1 = 0, c2 = 0;
#pragma omp simd reduction(+ : a0, a1, a2, b0, b1, b2, c0, c1, c2)
    for (int64_t s = 0; s < count; s++) {
        const double a = weights[s] * x0[s], b = weights[s] * x1[s], c = weights[s] * x2[s];
        a0 += a * y0[s], a1 += a * y1[s], a2 += a * y2[s];
        b0 += b * y0[s], b1 += b * y1[s], b2 += b * y2[s];
        c0 += c * y0[s], c1 += c * y1[s], c2 += c * y2[s];
    }
    const double sums[3][3] = {{a0, a1, a2}, {b0, b1, b2}, {c0, c1, c2}};
    for (int k = 0; k < 3; k++)
        for (int l = 0; l < 3; l++)
            problem->gram[i[k]][j[l]] = problem->gram[j[l]][i[k]] = sums[k][l];
}

static void fill_gram(least_squares *problem, const double *weights, int64_t count)
{
    for (int top = 0; top <= problem->terms; top += 3)
        for (int left = 0; left <= top; left += 3)
            fill_gram_block(problem, top, left, weights, count);
}

/* sums = Σ coefficients[t] · rows[t] */
static void combine(const least_squares *problem, const double *coefficients, double *restrict sums,
                    int64_t count)
{
    memset(sums, 0, count * sizeof *sums);
    for (int t = 0; t < problem->terms; t++) {
        const double coefficient = coefficients[t], *terms = problem->rows[t];
        for (int64_t s = 0; s < (coefficient ? count : 0); s++) sums[s] += coefficient * terms[s];
    }
}

/* Forward selection by Gauss-Jordan elimination. Returns the weighted squares that are left. */
static double select_terms(const least_squares *problem, const neighbourhood *around, double noise,
                           double nodes, double *weights)
{
    const int n = problem->terms;
    double a[ORDER][ORDER];
    bool is_chosen[ORDER] = {0};
    memcpy(a, problem->gram, sizeof a);
    for (;;) {
        int best = -1;
        double best_gain = 0;
        for (int t = 0; t < n; t++) {
            if (is_chosen[t] || !(a[t][t] > 1e-13 * problem->gram[t][t] + 1e-3 * noise)) continue;
            const double before = fmax(a[n][n], 0) + noise, removed = a[t][n] * a[t][n] / a[t][t];
            const int pairs = around->starts[t + 2] - around->starts[t + 1];
            const double gain = removed / before / (2 * M_LN2) -
                                fmax(BITS_A_WEIGHT / nodes, LEAST_BITS_A_PAIR * pairs);
            if (gain > best_gain) best = t, best_gain = gain;
        }
        if (best < 0) break;
        is_chosen[best] = true;
        for (int i = 0; i <= n; i++) {
            if (i == best) continue;
            const double factor = a[i][best] / a[best][best];
#pragma omp simd
            for (int j = 0; j <= n; j++) a[i][j] -= factor * a[best][j];
        }
    }
    for (int t = 0; t < n; t++)
        weights[t] = is_chosen[t] ? fmax(fmin(a[t][n] / a[t][t], 100), -100) : 0;
    return fmax(a[n][n], 0) + noise;
}

/* Near the geometric mean of the squares: the mean of their bits as float32. */
static double typical_square(const double *errors, const double *counts, int64_t count,
                             double valid)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t s = 0; s < count; s++)
        sum += counts[s] * (int32_t)bits_of_float((float)(errors[s] * errors[s] + 0.01));
    return 1.6 * float_of_bits((uint32_t)(sum / valid));
}

typedef struct {
    int64_t count;
    bool is_hasty;
    double valid, nodes;
    double *counts, *weights, *sums, *errors; /* [count] each */
} sample_set;

/* Leaves the predictions less m₀ in `sums`, and the residuals in `errors`. */
static void fit_values(const double *samples, sample_set *set, const neighbourhood *around,
                       predictor *made)
{
    const int64_t count = set->count;
    const double *target = samples + TARGET_ROW * count;
    least_squares problem = {around->groups - 1};
    for (int t = 0; t < problem.terms; t++) problem.rows[t] = samples + value_row(t + 1) * count;
    problem.rows[problem.terms] = target;
    double weights[ORDER];
    /* In haste, the nearest nodes' residuals stand in for those of a first round. */
    memcpy(set->errors, set->is_hasty ? samples + size_row(around, 0) * count : target,
           count * sizeof *target);
    for (int round = set->is_hasty; round < 2; round++) {
        const double floor = 0.25 + typical_square(set->errors, set->counts, count, set->valid);
        /* The first round only sets the weights, so a part of a random sample will do. */
        const int64_t used = round == 0 && set->nodes > 2 * set->valid ? count / 4 : count;
        double total = 0;
#pragma omp simd reduction(+ : total)
        for (int64_t s = 0; s < used; s++)
            total += set->weights[s] = set->counts[s] / (set->errors[s] * set->errors[s] + floor);
        fill_gram(&problem, set->weights, used);
        const double left = select_terms(&problem, around, QUANTIZER_VARIANCE * total + 1e-300,
                                         fmin(set->nodes, 4 * set->valid), weights);

        /* Rounding the weights may add 0.3% to what is left. */
        double energy = 0;
        for (int t = 0; t < problem.terms; t++) energy += weights[t] ? problem.gram[t][t] : 0;
        made->precision = energy ? (int)fmin(fmax(ceil(log2(energy / (12 * 0.003 * left)) / 2), 3),
                                             MOST_PRECISION)
                                 : 0;
        for (int t = 0; t < problem.terms; t++) {
            made->weights[t + 1] = llrint(ldexp(weights[t], made->precision));
            weights[t] = ldexp((double)made->weights[t + 1], -made->precision);
        }
        combine(&problem, weights, set->sums, count);
        for (int64_t s = 0; s < count; s++) set->errors[s] = target[s] - set->sums[s];
    }
}

/* Coordinate descent, with no weight below 0. A term must earn its place again in each sweep. */
static void descend(const least_squares *problem, double least_gain, double *weights)
{
    enum { SWEEPS = 12 };
    const int n = problem->terms;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (int t = 0; t < n; t++) {
            double pull = problem->gram[t][n];
            for (int other = 0; other < n; other++)
                pull -= other == t ? 0 : problem->gram[t][other] * weights[other];
            weights[t] = pull > 0 ? pull / problem->gram[t][t] : 0;
            if (t != CONSTANT_TERM && weights[t] * pull < least_gain) weights[t] = 0;
        }
    }
}

/* A residual of expected size e has a variance near e (e + 1). */
static void fit_sizes(const double *samples, sample_set *set, const neighbourhood *around,
                      predictor *made)
{
    const int64_t count = set->count;
    least_squares problem = {GROUP_TERMS + around->near_groups,
                             {set->counts, set->sums, samples + SLOPE_ROW * count}};
    for (int g = 0; g < around->near_groups; g++)
        problem.rows[GROUP_TERMS + g] = samples + size_row(around, g) * count;
    problem.rows[problem.terms] = set->errors;
    double weights[ORDER] = {0}, total = 0;
#pragma omp simd reduction(+ : total)
    for (int64_t s = 0; s < count; s++) {
        set->sums[s] = fabs(set->sums[s]);
        total += set->errors[s] = fabs(rint(set->errors[s]));
    }
    weights[CONSTANT_TERM] = total / set->valid / 2;
    weights[GROUP_TERMS] = 0.5;
    for (int round = set->is_hasty; round < 2; round++) {
        combine(&problem, weights, set->weights, count);
        for (int64_t s = 0; s < count; s++)
            set->weights[s] = set->counts[s] / ((set->weights[s] + 0.02) * (set->weights[s] + 1));
        fill_gram(&problem, set->weights, count);
        descend(&problem, fmax(BITS_A_SIZE_WEIGHT * set->valid / set->nodes, 3), weights);
    }
    for (int t = 0; t < problem.terms; t++)
        made->size_codes[t] =
            (int)fmax(fmin(rint(4 * log2(weights[t])), GREATEST_SIZE_CODE), LEAST_SIZE_CODE - 1);
}

predictor fit_predictor(double *samples, int64_t count, double coverage,
                        const neighbourhood *around, bool is_hasty)
{
    predictor made = {0};
    for (int t = 0; t < MOST_SIZE_TERMS; t++)
        made.size_codes[t] = t == GROUP_TERMS ? 0 : LEAST_SIZE_CODE - 1;
    SCOPED_MEMORY double *work = allocate(4 * count, sizeof *work);
    if (!work) return made;
    sample_set set = {count,           is_hasty, 0, 0, work, work + count, work + 2 * count,
                      work + 3 * count};
    for (int64_t s = 0; s < count; s++)
        set.valid += set.counts[s] = !isnan(samples[TARGET_ROW * count + s]);
    if (!set.valid) return made;
    set.nodes = set.valid * coverage;
    const int64_t rows = set.valid < (double)count ? size_row(around, around->near_groups) : 0;
    for (double *row = samples; row < samples + rows * count; row += count)
        for (int64_t s = 0; s < count; s++) row[s] = set.counts[s] ? row[s] : 0;
    fit_values(samples, &set, around, &made);
    fit_sizes(samples, &set, around, &made);
    return made;
}
