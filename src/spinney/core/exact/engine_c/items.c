/* The node's rows as items in the order of their ranks, added together where no cut parts them. */
#include "items.h"
#include "sorting.h"

typedef struct Cell {
    double weight, sum;
    uint32_t rows;
} Cell;

Item *item_room(Worker *worker, size_t count) {
    size_t before = worker->problem->any_gaps ? count : 0;
    return RESERVE(worker, worker->items.list, before + count) + before;
}

static Items sorted_rows(Worker *worker, const uint32_t *ranks) {
    uint32_t size = worker->node.size, known = 0;
    uint64_t *keys = RESERVE(worker, worker->keys, 2 * (size_t)size);
    Item *items = item_room(worker, size);
    for (uint32_t position = 0; position < size; position++) {
        keys[known] = make_key(ranks[position], position);
        known += ranks[position] != 0;
    }
    sort_keys(keys, keys + size, known);
    for (uint32_t index = 0; index < known; index++)
        items[index] = item_of(worker, (uint32_t)keys[index], (uint32_t)(keys[index] >> 32));
    for (uint32_t position = 0, index = known; index < size; position++)
        if (!ranks[position]) items[index++] = item_of(worker, position, 0);
    return (Items){items, size, size - known};
}

static uint32_t cells_per_bucket(const Worker *worker) {
    return worker->scalar ? 1 : worker->node.classes;
}

/* Adds each row to its bucket's cell, and lists the rows of the opened buckets. */
INLINE uint32_t fill_cells(const Worker *worker, const uint32_t *ranks, Bucketing buckets,
                           const uint8_t *actions, bool scalar, Cell *restrict cells,
                           uint64_t *restrict keys) {
    const Node node = worker->node;
    const Centre centre = worker->centres[0];
    uint32_t listed = 0, missing = bucket_of(buckets, buckets.high) + 1;
    for (uint32_t position = 0; position < node.size; position++) {
        const Sample *sample = node.samples + position;
        uint32_t rank = ranks[position], bucket = bucket_of(buckets, rank);
        bucket += (rank == 0) * missing;
        size_t cell = bucket;
        if (!scalar) cell = cell * node.classes + worker->classes.places[(uint32_t)sample->target];
        double weight = weight_of(&node, sample);
        ASSERT(bucket <= missing && HOLDS(worker->items.cells, cell + 1));
        cells[cell].weight += weight;
        cells[cell].sum += weight * centred(&node, &centre, sample->target);
        cells[cell].rows++;
        if (actions) {
            keys[listed] = make_key(rank, position);
            listed += actions[bucket] == BUCKET_OPENED;
        }
    }
    return listed;
}

static Item *emit_cells(const Worker *worker, const Cell *cells, uint32_t rank, Item *item) {
    for (uint32_t place = 0; place < cells_per_bucket(worker); place++)
        if (cells[place].rows)
            *item++ = (Item){rank,
                             cells[place].rows,
                             0,
                             worker->scalar ? 0 : worker->classes.list[place],
                             cells[place].weight,
                             cells[place].sum};
    return item;
}

static void add_cells(const Cell *from, Cell *to, uint32_t count) {
    for (uint32_t place = 0; place < count; place++) {
        to[place].weight += from[place].weight;
        to[place].sum += from[place].sum;
        to[place].rows += from[place].rows;
    }
}

static bool joins_next(const uint8_t *actions, uint32_t bucket, uint32_t count) {
    return actions[bucket] == BUCKET_MERGED && bucket + 1 < count &&
           actions[bucket + 1] != BUCKET_OPENED;
}

/* Rows that can't be added together instead share a rank, where no cut between them matters. */
static Items rows_by_bucket(Worker *worker, const uint32_t *ranks, Bucketing buckets,
                            const uint8_t *actions) {
    uint32_t size = worker->node.size, count = bucket_of(buckets, buckets.high) + 1;
    uint32_t *shared = RESERVE(worker, worker->items.ranks, (size_t)size + count),
             *tops = shared + size;
    for (uint32_t bucket = count; bucket--;)
        tops[bucket] =
            joins_next(actions, bucket, count) ? tops[bucket + 1] : top_of(buckets, bucket);
    for (uint32_t position = 0; position < size; position++) {
        uint32_t rank = ranks[position], bucket = bucket_of(buckets, rank);
        shared[position] = !rank || actions[bucket] == BUCKET_OPENED ? rank : tops[bucket];
    }
    return sorted_rows(worker, shared);
}

/* A KEPT bucket is followed by a cut, an OPENED one has its rows sorted, and a MERGED one has no
   cut worth trying. `actions` has one more, not OPENED, for the missing rows. Without it, all are
   KEPT. */
Items items_by_bucket(Worker *worker, const uint32_t *ranks, Bucketing buckets,
                      const uint8_t *actions) {
    if (!worker->summable) return rows_by_bucket(worker, ranks, buckets, actions);
    size_t size = worker->node.size, each = cells_per_bucket(worker);
    uint32_t count = bucket_of(buckets, buckets.high) + 1;
    Cell *cells = RESERVE(worker, worker->items.cells, (count + 1) * each);
    uint64_t *keys = RESERVE(worker, worker->keys, actions ? 2 * size : 0);
    memset(cells, 0, (count + 1) * each * sizeof(Cell));
    uint32_t listed = worker->scalar
                          ? fill_cells(worker, ranks, buckets, actions, true, cells, keys)
                          : fill_cells(worker, ranks, buckets, actions, false, cells, keys);
    sort_keys(keys, keys + listed, listed);

    size_t room = MIN(size, listed + (count + 1) * each);
    Item *items = item_room(worker, room), *item = items;
    const uint64_t *key = keys;
    for (uint32_t bucket = 0; bucket < count; bucket++) {
        Cell *own = cells + bucket * each;
        if (actions && actions[bucket] == BUCKET_OPENED) {
            for (uint32_t top = top_of(buckets, bucket); key < keys + listed && *key >> 32 <= top;
                 key++)
                *item++ = item_of(worker, (uint32_t)*key, (uint32_t)(*key >> 32));
        } else if (actions && joins_next(actions, bucket, count)) {
            add_cells(own, own + each, (uint32_t)each);
        } else {
            item = emit_cells(worker, own, top_of(buckets, bucket), item);
        }
    }
    Item *end = emit_cells(worker, cells + count * each, 0, item);
    ASSERT(end <= items + room && key == keys + listed);
    return (Items){items, (uint32_t)(end - items), (uint32_t)(end - item)};
}

Items items_by_rank(Worker *worker, const uint32_t *ranks) {
    uint32_t size = worker->node.size, below_low = UINT32_MAX, high = 0;
    bool gaps = false;
    for (uint32_t position = 0; position < size; position++) {
        below_low = MIN(below_low, ranks[position] - 1);
        high = MAX(high, ranks[position]);
        gaps |= !ranks[position];
    }
    uint32_t low = below_low + 1;
    if (low == high && (!gaps || !high)) return (Items){item_room(worker, 0), 0, 0};
    if (worker->summable && (uint64_t)(high - low + 2) * cells_per_bucket(worker) <= size)
        return items_by_bucket(worker, ranks, (Bucketing){low, high, 0}, NULL);
    return sorted_rows(worker, ranks);
}

void side_means(Worker *worker, const Item *items, uint32_t count, int direction, double *means) {
    const Item *item;
    double weight = 0, sum = 0;
    FOR_EACH_CUT (items, count, direction, item, cut) {
        weight += item->weight;
        sum += item->sum;
        means[cut] = sum / weight;
    }
}
