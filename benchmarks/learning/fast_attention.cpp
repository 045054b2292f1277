// Faster attention for llama.cpp with `-fa on`, on processors with AVX2 or later. It sums in 32 bits
// where llama.cpp sums in 16, so the last digits differ. Other shapes go to llama.cpp's own code.
//
//     g++ -O3 -march=native -shared -fPIC -I LLAMA/ggml/include fast_*.cpp -o fast.so
//     LD_PRELOAD=./fast.so llama-server -fa on ...
#include <dlfcn.h>
#include <immintrin.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "ggml.h"

#ifdef __AVX512F__
constexpr int LANES = 16;
#else
constexpr int LANES = 8;
#endif
typedef float Floats __attribute__((vector_size(4 * LANES)));
typedef int Integers __attribute__((vector_size(4 * LANES)));

// The lanes of a vector are a few tokens by the 4 heads that share their keys.
constexpr int WIDTH = 128, HEADS = 4, TOKENS = LANES / HEADS, KEYS = 32, TILES = 16;

struct Thread { int index, count; };
struct Tile { Floats query[WIDTH], sum[WIDTH], highest, total; };
struct Chunk { alignas(64) float keys[KEYS][WIDTH], values[KEYS][WIDTH]; };

template <class T> static T *row(const ggml_tensor *tensor, int second, int third) {
    return (T *)((char *)tensor->data + second * tensor->nb[1] + third * tensor->nb[2]);
}

static Floats exponential(Floats x) {
    const Floats kept = x > -80 ? x : -80;
    const Integers power = __builtin_convertvector(kept * 1.44269504f - 0.5f, Integers);
    const Floats whole = __builtin_convertvector(power, Floats);
    const Floats rest = kept - whole * 0.693359375f + whole * 2.12194440e-4f;
    Floats series = Floats{} + 1;
    for (int n = 7; n > 0; n--) series = series * (rest * (1.f / n)) + 1.f;
    return x > -80 ? series * Floats((power + 127) << 23) : 0;
}

static void widen(const uint16_t *from, float *to) {
    for (int d = 0; d < WIDTH; d += 8)
        _mm256_store_ps(to + d, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(from + d))));
}

// Add one chunk of keys to a running softmax. `weights` starts as the mask.
static void attend(Tile &tile, const Chunk &chunk, Floats *weights) {
    Floats highest = tile.highest;
    for (int first = 0; first < KEYS; first += LANES) {
        Floats dots[LANES] = {};
        for (int d = 0; d < WIDTH; d++)
#pragma GCC unroll 16
            for (int j = 0; j < LANES; j++) dots[j] += tile.query[d] * chunk.keys[first + j][d];
        for (int j = 0; j < LANES; j++) {
            const Floats weight = weights[first + j] += dots[j];
            highest = highest > weight ? highest : weight;
        }
    }
    const Floats fade = exponential(tile.highest - highest);
    tile.highest = highest;
    tile.total *= fade;
    for (int j = 0; j < KEYS; j++) tile.total += weights[j] = exponential(weights[j] - highest);
    for (int first = 0; first < WIDTH; first += LANES) {
        Floats sums[LANES];
        for (int d = 0; d < LANES; d++) sums[d] = tile.sum[first + d] * fade;
#pragma GCC unroll 1
        for (int j = 0; j < KEYS; j++)
#pragma GCC unroll 16
            for (int d = 0; d < LANES; d++) sums[d] += weights[j] * chunk.values[j][first + d];
        for (int d = 0; d < LANES; d++) tile.sum[first + d] = sums[d];
    }
}

// Do up to TILES * TOKENS tokens of the heads that share one head of keys.
static void attend_all(ggml_tensor *out, int head, int start, int count) {
    const ggml_tensor *q = out->src[0], *k = out->src[1], *v = out->src[2], *mask = out->src[3];
    const float scale = ((const float *)out->op_params)[0];
    const int tile_count = (count + TOKENS - 1) / TOKENS;
    auto token_of = [&](int n) { return start + std::min(n, count - 1); };
    thread_local std::vector<Tile> tiles(TILES);
    for (int t = 0; t < tile_count; t++) {
        tiles[t] = Tile();
        tiles[t].highest = Floats{} - 1e30f;
        for (int lane = 0; lane < LANES; lane++) {
            const int token = token_of(t * TOKENS + lane / HEADS);
            const float *query = row<float>(q, token, head * HEADS + lane % HEADS);
            for (int d = 0; d < WIDTH; d++) tiles[t].query[d][lane] = query[d] * scale;
        }
    }
    Chunk chunk;
    for (int first = 0; first < k->ne[1]; first += KEYS) {
        bool is_loaded = false;
        for (int t = 0; t < tile_count; t++) {
            Floats shown[KEYS];
            bool is_seen = false;
            for (int n = 0; n < TOKENS; n++) {
                const uint16_t *marks = row<uint16_t>(mask, token_of(t * TOKENS + n), 0) + first;
                for (int j = 0; j < KEYS; j++) {
                    ((__m128 *)&shown[j])[n] = _mm_set1_ps(marks[j] ? -INFINITY : 0);
                    is_seen |= !marks[j];
                }
            }
            if (!is_seen) continue;
            for (int j = 0; j < KEYS && !is_loaded; j++) {
                widen(row<uint16_t>(k, first + j, head), chunk.keys[j]);
                widen(row<uint16_t>(v, first + j, head), chunk.values[j]);
            }
            is_loaded = true;
            attend(tiles[t], chunk, shown);
        }
    }
    for (int n = 0; n < count * HEADS; n++) {
        const Tile &tile = tiles[n / LANES];
        float *result = row<float>(out, head * HEADS + n % HEADS, start + n / HEADS);
        const float share = 1 / tile.total[n % LANES];
        for (int d = 0; d < WIDTH; d++) result[d] = tile.sum[d][n % LANES] * share;
    }
}

extern "C" void ggml_compute_forward_flash_attn_ext(const Thread *thread, ggml_tensor *out) {
    const ggml_tensor *q = out->src[0], *k = out->src[1], *v = out->src[2];
    const bool is_plain = out->src[3] && !out->src[4] && !out->op_params[1] && !out->op_params[2];
    const bool fits = k->ne[0] == WIDTH && v->ne[0] == WIDTH && q->ne[2] == HEADS * k->ne[2];
    const bool is_half = k->type == GGML_TYPE_F16 && v->type == GGML_TYPE_F16;
    if (!(is_plain && fits && is_half && q->ne[3] == 1 && k->ne[1] % KEYS == 0)) {
        static auto own = (void (*)(const Thread *, ggml_tensor *))dlsym(RTLD_NEXT, __func__);
        return own(thread, out);
    }
    for (int head = thread->index; head < k->ne[2]; head += thread->count)
        for (int start = 0; start < q->ne[1]; start += TILES * TOKENS)
            attend_all(out, head, start, std::min<int>(TILES * TOKENS, q->ne[1] - start));
}
