/* See packed.h. */
#include <stdlib.h>

#include "words.h"

enum {
    /* So many walks share the registers, and hide each other's waits for memory. */
    TOGETHER = 12,
    /* Finished walks are dropped after this many levels. */
    LEVELS_AT_ONCE = 4,
    /* More than this in a walk cost what packing saves. */
    CLOSE_CALLS = 2,
    SORTED_LEVELS = 11,
    SORTED_NODES = 2 << SORTED_LEVELS,
};

typedef struct {
    Key second, first;
} KeyPair;

struct Packed {
    Grid grid;
    ptrdiff_t columns;
    Ordered ordered;
    int avx2;

    ptrdiff_t first, rows;
    uint32_t *row_at; /* For each of the rows of keys, the block's row that it is. */
    Key *keys;        /* Rows x columns, or twice as many with gaps. */
    int gaps;
    int rounded;     /* Whether any cell is no float32. */
    uint32_t *codes; /* Rows x ordered columns: an entry of `positions`. */

    size_t close_calls;

    const Step *steps;
    Word *words;
    int first_levels;   /* The depth that it would have if it were balanced. */
    KeyPair *positions; /* A gap's keys, and then every category's. */
};

Packed *make_packed(Grid grid, ptrdiff_t columns, Ordered ordered, ptrdiff_t rows, ptrdiff_t nodes,
                    int vectors) {
    Packed *packed = malloc(sizeof *packed);
    if (!packed) return NULL;
    size_t categories = 0;
    for (ptrdiff_t slot = 0; slot < ordered.count; slot++) categories += ordered.sizes[slot];
    *packed = (Packed){
        .grid = grid,
        .columns = columns,
        .ordered = ordered,
        .avx2 = vectors >= AVX2,
        .row_at = malloc(rows * sizeof(uint32_t)),
        .keys = malloc(rows * columns * sizeof(KeyPair)),
        /* A category that a tree never saw is a gap. */
        .gaps = ordered.count > 0,
        .codes = malloc((1 + rows * ordered.count) * sizeof(uint32_t)),
        .words = malloc(nodes * sizeof(Word)),
        .positions = malloc((1 + categories) * sizeof(KeyPair)),
    };
    if (packed->row_at && packed->keys && packed->codes && packed->words && packed->positions)
        return packed;
    free_packed(packed);
    return NULL;
}

void free_packed(Packed *packed) {
    if (!packed) return;
    free(packed->row_at);
    free(packed->keys);
    free(packed->codes);
    free(packed->words);
    free(packed->positions);
    free(packed);
}

ALWAYS_INLINE Key *keys_of(const Packed *packed, size_t row) {
    return packed->keys + row * (packed->columns << packed->gaps);
}

ALWAYS_INLINE const char *cells_of(const Packed *packed, size_t row) {
    return packed->grid.start + (packed->first + packed->row_at[row]) * packed->grid.row_stride;
}

ALWAYS_INLINE double read_cell(const char *at, int bytes) {
    return bytes == 4 ? *(const float *)at : *(const double *)at;
}

static double cell(const Packed *packed, size_t row, ptrdiff_t column) {
    return read_cell(cells_of(packed, row) + column * packed->grid.column_stride,
                     packed->grid.bytes);
}

/* Returns 0 on meeting a gap that it has no room for. */
ALWAYS_INLINE int write_keys(Packed *packed, int bytes, ptrdiff_t stride, int gaps) {
    ptrdiff_t columns = packed->columns;
    int rounded = 0, found = 0;
    for (ptrdiff_t row = 0; row < packed->rows && (gaps || !found); row++) {
        const char *cells = cells_of(packed, row);
        Key *restrict keys = keys_of(packed, row);
        for (ptrdiff_t column = 0; column < columns; column++) {
            double value = read_cell(cells + column * stride, bytes);
            Key key = bytes == 4 ? key_of((float)value) : key_above(value);
            int gap = value != value;
            found |= gap;
            if (bytes == 8) rounded |= ((float)value != value) & !gap;
            keys[column << gaps] = gap ? GAP_SECOND : key;
            if (gaps) keys[2 * column + 1] = gap ? GAP_FIRST : key;
        }
    }
    packed->rounded = rounded;
    return gaps || !found;
}

ALWAYS_INLINE void write_keys_with_any_gaps(Packed *packed, int bytes, ptrdiff_t stride) {
    if (!packed->gaps && write_keys(packed, bytes, stride, 0)) return;
    packed->gaps = 1;
    write_keys(packed, bytes, stride, 1);
}

ALWAYS_INLINE void convert_rows(Packed *packed) {
    int bytes = packed->grid.bytes;
    ptrdiff_t stride = packed->grid.column_stride;
    /* Constant sizes let the compiler use vectors. */
    if (bytes == 4 && stride == 4) write_keys_with_any_gaps(packed, 4, 4);
    else if (bytes == 8 && stride == 8) write_keys_with_any_gaps(packed, 8, 8);
    else write_keys_with_any_gaps(packed, bytes, stride);
}

static void convert_orders(Packed *packed, const int32_t *const *orders) {
    KeyPair *restrict pair = packed->positions;
    *pair++ = (KeyPair){GAP_SECOND, GAP_FIRST};
    for (ptrdiff_t slot = 0; slot < packed->ordered.count; slot++) {
        const int32_t *order = orders[slot], *end = order + packed->ordered.sizes[slot];
        for (; order < end; order++, pair++) {
            Key key = key_of((float)*order);
            pair->second = *order < 0 ? GAP_SECOND : key;
            pair->first = *order < 0 ? GAP_FIRST : key;
        }
    }
}

FOR_AVX2 static void convert_rows_avx2(Packed *packed) { convert_rows(packed); }

static void read_rows(Packed *packed) {
    if (packed->avx2) convert_rows_avx2(packed);
    else convert_rows(packed);
    Ordered ordered = packed->ordered;
    uint32_t *codes = packed->codes;
    for (ptrdiff_t row = 0; row < packed->rows; row++)
        for (uint32_t slot = 0, start = 1; slot < ordered.count; start += ordered.sizes[slot++]) {
            double code = cell(packed, row, ordered.columns[slot]);
            *codes++ = code >= 0 && code < ordered.sizes[slot] ? start + (uint32_t)code : 0;
        }
}

void load_rows(Packed *packed, ptrdiff_t first, ptrdiff_t rows) {
    packed->first = first;
    packed->rows = rows;
    for (ptrdiff_t row = 0; row < rows; row++) packed->row_at[row] = row;
    read_rows(packed);
}

void load_tree(Packed *packed, const Step *steps, ptrdiff_t size, const int32_t *const *orders) {
    packed->steps = steps;
    packed->first_levels = 63 - __builtin_clzll(size);
    Word *restrict words = packed->words;
    int gaps = packed->gaps;
    int32_t node = packed->avx2 ? words_by_eights(steps, size, gaps, words) : 0;
    for (; node < size; node++) words[node] = word_of(steps + node, node, gaps);
    convert_orders(packed, orders);
}

/* Puts the loaded tree's own positions in place of a row's categories. */
ALWAYS_INLINE void reorder(const Packed *packed, size_t row) {
    Ordered ordered = packed->ordered;
    KeyPair *restrict pairs = (KeyPair *)keys_of(packed, row);
    const uint32_t *codes = packed->codes + row * ordered.count;
    for (ptrdiff_t slot = 0; slot < ordered.count; slot++)
        pairs[ordered.columns[slot]] = packed->positions[codes[slot]];
}

void sort_rows(Packed *packed) {
    uint32_t starts[SORTED_NODES + 1] = {0};
    /* The keys are made again afterwards, so each row's first holds its node meanwhile. */
    for (ptrdiff_t row = 0; row < packed->rows; row++) {
        reorder(packed, row);
        Key *keys = keys_of(packed, row);
        size_t node = 0;
        for (int level = 0; level < SORTED_LEVELS; level++)
            node = child_in(with_key(packed->words[node], keys));
        keys[0] = node;
        starts[node + 1]++;
    }
    for (size_t node = 0; node < SORTED_NODES; node++) starts[node + 1] += starts[node];
    for (ptrdiff_t row = 0; row < packed->rows; row++)
        packed->row_at[starts[keys_of(packed, row)[0]]++] = row;
    read_rows(packed);
}

/* Whether a row that a close call sent to the second child belongs in the first. */
__attribute__((cold, noinline)) static int belongs_first(Packed *packed, size_t node, size_t row) {
    const Step *step = packed->steps + node;
    int32_t column = step->code >> COLUMN_SHIFT;
    packed->close_calls++;
    for (ptrdiff_t slot = 0; slot < packed->ordered.count; slot++)
        if (packed->ordered.columns[slot] == column) return 0;
    return cell(packed, row, column) <= step->number;
}

ALWAYS_INLINE void descend(Packed *packed, Place *walks, int levels, int rounded) {
    const Word *words = packed->words;
    const Key *keys[TOGETHER];
    size_t nodes[TOGETHER];
#pragma GCC unroll 16
    for (int walk = 0; walk < TOGETHER; walk++) {
        nodes[walk] = walks[walk].node;
        keys[walk] = keys_of(packed, walks[walk].row);
        /* Keeps the compiler from adding up this address again at every level. */
        __asm__("" : "+r"(keys[walk]));
    }
#pragma GCC unroll 1
    for (; levels; levels--)
#pragma GCC unroll 16
        for (int walk = 0; walk < TOGETHER; walk++) {
            Word sum = with_key(words[nodes[walk]], keys[walk]);
            if (rounded && __builtin_expect(is_close_call(sum), 0))
                sum -= belongs_first(packed, nodes[walk], walks[walk].row);
            nodes[walk] = child_in(sum);
        }
#pragma GCC unroll 16
    for (int walk = 0; walk < TOGETHER; walk++) walks[walk].node = nodes[walk];
}

ALWAYS_INLINE void walk_to_leaves(Packed *packed, Place *walks, size_t count, Place *ends,
                                  int rounded) {
    const Word *words = packed->words;
    for (int levels = packed->first_levels; count; levels = LEVELS_AT_ONCE) {
        for (int spare = 0; spare < TOGETHER; spare++) walks[count + spare] = walks[count - 1];
        for (size_t first = 0; first < count; first += TOGETHER)
            descend(packed, walks + first, levels, rounded);
        size_t going = 0;
#pragma GCC unroll 4
        for (size_t index = 0; index < count; index++) {
            Place walk = walks[index];
            walks[going] = ends[index - going] = walk;
            going += is_inner(words[walk.node]);
        }
        ends += count - going;
        count = going;
    }
}

size_t walk_batch(Packed *packed, ptrdiff_t done, const uint8_t *skip, Place *ends) {
    Place walks[BATCH_ROWS + TOGETHER];
    ptrdiff_t stop = done + BATCH_ROWS < packed->rows ? done + BATCH_ROWS : packed->rows;
    const uint32_t *row_at = packed->row_at;
    size_t count = 0;
    for (ptrdiff_t row = done; row < stop; row++) {
        walks[count] = (Place){0, row};
        count += !skip || !skip[row_at[row]];
    }
    for (size_t index = 0; packed->ordered.count && index < count; index++)
        reorder(packed, walks[index].row);
    if (packed->rounded) walk_to_leaves(packed, walks, count, ends, 1);
    else walk_to_leaves(packed, walks, count, ends, 0);
    for (size_t index = 0; index < count; index++) ends[index].row = row_at[ends[index].row];
    return count;
}

int keys_suffice(Packed *packed) {
    if (!packed->rounded) return 1;
    Place ends[BATCH_ROWS];
    packed->close_calls = 0;
    size_t walks = walk_batch(packed, 0, NULL, ends);
    return packed->close_calls <= CLOSE_CALLS * walks;
}
