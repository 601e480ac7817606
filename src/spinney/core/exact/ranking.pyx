"""Columns as the ranks of their distinct values, from 1, with 0 for a missing cell."""

import numpy as np

from cython cimport floating
from libc.math cimport INFINITY, NAN, isfinite
from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from spinney.core.exact.problem import Vectors, chosen_vectors


cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* address)

cdef extern from "ranking_c/short_columns.h" nogil:
    enum:
        MOST_COLUMNS
        SPARE_ROWS
    ctypedef struct ColumnSorter:
        uint32_t lanes
        void (*sort)(uint32_t** columns, uint32_t size, uint32_t* sorted) noexcept nogil
    const ColumnSorter* column_sorter(bint avx2)

cdef extern from "sorting.h" nogil:
    size_t sort_singles(const float* values, size_t size, uint64_t* keys, uint64_t* spare)
    size_t sort_values(const double* values, size_t size, uint64_t* keys, uint64_t* spare)

ctypedef fused rank_type:
    uint8_t
    uint16_t
    uint32_t

cdef enum:
    # A column of up to this many values is ranked by hashing, which sorts only those values.
    FEW_VALUES = 4096
    SLOT_BITS = 14
    LONGEST_PROBE = 32
    TILE_ROWS = 16
    ROWS_AHEAD = 32
    # Columns of these lengths are sorted several at once. Longer ones leave a key too few bits.
    SHORT_LEAST = 16
    SHORT_MOST = 2048
    # A longer column is cut by value into parts of this size, each a run of equally wide bins.
    # At a power of two, the parts would compete for the same few cache lines.
    PART_ROWS = 496
    ROWS_PER_BIN = 16
    MOST_BINS = 1 << 20
    SAMPLE_ROWS = 128

# Some cells that are ranked together: a table's column, or a part of a long one.
cdef struct Column:
    size_t start
    uint32_t size
    uint32_t distinct
    bint waiting  # to be sorted with other short columns

cdef struct Scratch:
    uint64_t* keys
    uint64_t* spare
    uint32_t* bins
    Column* parts
    void* part_cells
    uint32_t* part_ranks
    const ColumnSorter* sorter
    uint32_t sorted[(SHORT_MOST + SPARE_ROWS + 1) * MOST_COLUMNS]  # One row is room to align it.
    uint16_t slots[1 << SLOT_BITS]  # a value's place in `found`, plus 1
    uint64_t found_bits[FEW_VALUES]
    double found[FEW_VALUES]
    uint32_t found_ranks[FEW_VALUES]


cdef uint32_t rank_by_sorting(
    const floating* cells, size_t size, uint32_t* ranks, Scratch* scratch
) noexcept nogil:
    cdef size_t index, count
    if floating is float:
        count = sort_singles(cells, size, scratch.keys, scratch.spare)
    else:
        count = sort_values(cells, size, scratch.keys, scratch.spare)
    if count < size:
        memset(ranks, 0, size * sizeof(uint32_t))
    for index in range(count):
        ranks[<uint32_t>scratch.keys[index]] = scratch.keys[index] >> 32
    return scratch.keys[count - 1] >> 32 if count else 0


cdef uint32_t rank_column(
    const floating* cells, size_t size, uint32_t* ranks, Scratch* scratch
) noexcept nogil:
    """Returns the number of distinct values."""
    cdef size_t row, slot, probes, count = 0, most = min(size // 4, <size_t>FEW_VALUES)
    cdef uint64_t bits
    cdef double cell
    cdef uint32_t distinct
    if size < SHORT_LEAST:
        return rank_by_sorting(cells, size, ranks, scratch)
    memset(scratch.slots, 0, sizeof(scratch.slots))
    for row in range(size):
        cell = cells[row]
        memcpy(&bits, &cell, 8)
        slot = ((bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15ULL) >> (64 - SLOT_BITS)
        probes = 0
        while scratch.slots[slot] and scratch.found_bits[scratch.slots[slot] - 1] != bits:
            slot = (slot + 1) & ((1 << SLOT_BITS) - 1)
            probes += 1
        if not scratch.slots[slot]:
            if count == most or probes > LONGEST_PROBE:
                return rank_in_parts(cells, size, ranks, scratch)
            scratch.found_bits[count], scratch.found[count] = bits, cell
            count += 1
            scratch.slots[slot] = count
        ranks[row] = scratch.slots[slot] - 1
    distinct = rank_by_sorting[double](scratch.found, count, scratch.found_ranks, scratch)
    for row in range(size):
        ranks[row] = scratch.found_ranks[ranks[row]]
    return distinct


cdef bint rank_small_integers(
    const floating* cells, size_t size, uint32_t* ranks, Scratch* scratch, uint32_t* distinct
) noexcept nogil:
    """Rank by counting, if every cell is missing or a whole number from 0 to below FEW_VALUES."""
    cdef size_t row, first = 0, stop
    cdef uint32_t value, highest = 0
    cdef uint32_t* table = scratch.found_ranks
    while first < size:
        # Most other columns give themselves away in their first cells.
        stop = min(size, 8 * first + 16)
        if not small_integers(cells + first, stop - first, ranks + first):
            return False
        first = stop
    for row in range(size):
        highest |= ranks[row]
    # That is at least the highest, and below FEW_VALUES since that is a power of two.
    memset(table, 0, (highest + 1) * sizeof(uint32_t))
    for row in range(size):
        table[ranks[row]] = 1
    table[0] = 0
    for value in range(highest):
        table[value + 1] += table[value]
    for row in range(size):
        ranks[row] = table[ranks[row]]
    distinct[0] = table[highest]
    return True


cdef inline bint small_integers(const floating* cells, size_t size, uint32_t* out) noexcept nogil:
    """Write each cell plus 1, or 0 if it is missing, without a branch so that it vectorises."""
    cdef size_t row
    cdef int32_t whole, odd = 0, fits
    cdef floating cell, low = 0, high = FEW_VALUES - 1
    for row in range(size):
        cell = cells[row]
        fits = (cell >= low) & (cell < high)
        whole = <int32_t>(cell if fits else low)
        odd |= (<floating>whole != cell) & (cell == cell)
        out[row] = whole + fits
    return not odd


cdef inline uint32_t row_mask(uint32_t size) noexcept nogil:
    cdef uint32_t mask = 1
    while mask < size - 1:
        mask = 2 * mask + 1
    return mask


cdef uint32_t write_rough_keys(const floating* cells, uint32_t size, uint32_t* keys) noexcept nogil:
    """Each row's number, under bits that never fall as its cell rises, and are highest for NaN.

    Returns the number of cells that aren't NaN.
    """
    cdef uint32_t bits, negative, known, count = 0, mask = row_mask(size)
    cdef size_t row
    cdef uint32_t sign = <uint32_t>INT32_MAX + 1
    cdef float offset
    # A float's leading bits are finest near 0, so the cells are taken from a middling one.
    cdef floating a = cells[0], b = cells[size // 2], c = cells[size - 1]
    cdef floating middle = max(min(a, b), min(max(a, b), c))
    if not isfinite(middle):
        middle = 0
    for row in range(size):
        offset = <float>(cells[row] - middle)
        memcpy(&bits, &offset, 4)
        negative, known = 0 - (bits >> 31), offset == offset
        bits = sign + ((bits & ~sign) ^ negative) - negative
        keys[row] = ((bits | (known - 1)) & ~mask) | <uint32_t>row
        count += known
    return count


cdef uint32_t rank_rough_ties(
    const floating* cells, const uint32_t* keys, size_t stride, size_t count, uint32_t mask,
    uint32_t rank, uint32_t* ranks, Scratch* scratch,
) noexcept nogil:
    """Rank `count` rows whose keys can't tell them apart, on from `rank`. Returns the last rank."""
    cdef size_t index
    cdef uint32_t distinct
    cdef bint equal = True
    for index in range(count):
        scratch.found[index] = cells[keys[index * stride] & mask]
        equal &= scratch.found[index] == scratch.found[0]
        ranks[keys[index * stride] & mask] = rank + 1
    if equal:
        return rank + 1
    distinct = rank_by_sorting[double](scratch.found, count, scratch.found_ranks, scratch)
    for index in range(count):
        ranks[keys[index * stride] & mask] = rank + scratch.found_ranks[index]
    return rank + distinct


cdef uint32_t rank_by_rough_keys(
    const floating* cells, uint32_t size, uint32_t known, const uint32_t* keys, size_t stride,
    uint32_t* ranks, Scratch* scratch,
) noexcept nogil:
    """The keys are sorted, and `stride` apart. The one after the last may be read."""
    cdef uint32_t rank = 0, mask = row_mask(size)
    cdef const uint32_t* end = keys + known * stride
    cdef size_t index, count
    for index in range(known, size):
        ranks[keys[index * stride] & mask] = 0
    while keys < end:
        if (keys[0] ^ keys[stride]) > mask:
            rank += 1
            ranks[keys[0] & mask] = rank
            keys += stride
        else:
            count = 1
            while keys + count * stride < end and (keys[0] ^ keys[count * stride]) <= mask:
                count += 1
            rank = rank_rough_ties(cells, keys, stride, count, mask, rank, ranks, scratch)
            keys += count * stride
    return rank


cdef void rank_short_columns(
    const floating* cells, uint32_t size, Column* columns, size_t count, uint32_t* ranks,
    Scratch* scratch,
) noexcept nogil:
    """Rank those of the columns that are `waiting`, which all have `size` cells."""
    cdef Column* batch[MOST_COLUMNS]
    cdef size_t column, filled = 0
    for column in range(count):
        if columns[column].waiting:
            batch[filled] = columns + column
            filled += 1
        if filled == scratch.sorter.lanes or (filled and column == count - 1):
            rank_batch(cells, size, batch, filled, ranks, scratch)
            filled = 0


cdef void rank_batch(
    const floating* cells, uint32_t size, Column** columns, size_t count, uint32_t* ranks,
    Scratch* scratch,
) noexcept nogil:
    cdef uint32_t* keys[MOST_COLUMNS]
    cdef uint32_t known[MOST_COLUMNS]
    cdef size_t lane, lanes = scratch.sorter.lanes
    cdef uint32_t* ordered = scratch.sorted + (-<size_t>scratch.sorted % (4 * MOST_COLUMNS)) // 4
    for lane in range(lanes):
        keys[lane] = ranks + columns[min(lane, count - 1)].start
    for lane in range(count):
        known[lane] = write_rough_keys(cells + columns[lane].start, size, keys[lane])
    scratch.sorter.sort(keys, size, ordered)
    for lane in range(count):
        columns[lane].distinct = rank_by_rough_keys(
            cells + columns[lane].start, size, known[lane], ordered + lane, lanes, keys[lane],
            scratch,
        )


cdef bint write_bins(
    const floating* cells, size_t size, uint32_t count, uint32_t* bins
) noexcept nogil:
    """Each cell's bin, over the range of a sample. NaN is in the first. False without a range."""
    cdef floating cell, scale, low = INFINITY, high = -INFINITY, first = 0, last = count - 1
    cdef size_t row
    for row in range(SAMPLE_ROWS):
        cell = cells[row * (size - 1) // (SAMPLE_ROWS - 1)]
        if isfinite(cell):
            low, high = min(low, cell), max(high, cell)
    scale = last / (high - low)
    if not 0 < scale < INFINITY:
        return False
    for row in range(size):
        cell = (cells[row] - low) * scale
        cell = cell if cell > first else first
        bins[row] = <int32_t>(cell if cell < last else last)
    return True


cdef size_t plan_parts(uint32_t* bins, uint32_t count, Column* parts) noexcept nogil:
    """Replace each bin's size by its part, and return the number of parts.

    A part has room for PART_ROWS cells, unless it is a single bin of more.
    """
    cdef Column* part = parts
    cdef uint32_t index
    part.start = part.size = 0
    for index in range(count):
        if bins[index] and part.size and part.size + bins[index] > PART_ROWS:
            part[1].start, part[1].size = part.start + max(part.size, <uint32_t>PART_ROWS), 0
            part += 1
        part.size += bins[index]
        bins[index] = part - parts
    return part - parts + 1


cdef uint32_t rank_in_parts(
    const floating* cells, size_t size, uint32_t* ranks, Scratch* scratch
) noexcept nogil:
    """Deal a long column into short ones, each of higher values than the last, and rank those."""
    cdef uint32_t rank, below = 0, bins = min(size // ROWS_PER_BIN, <size_t>MOST_BINS)
    cdef floating* dealt = <floating*>scratch.part_cells
    cdef uint32_t* dealt_ranks = scratch.part_ranks
    cdef size_t row, index, count, crowded = 0
    cdef Column* part
    if not write_bins(cells, size, bins, ranks):
        return rank_by_sorting(cells, size, ranks, scratch)
    memset(scratch.bins, 0, bins * sizeof(uint32_t))
    for row in range(size):
        scratch.bins[ranks[row]] += 1
    count = plan_parts(scratch.bins, bins, scratch.parts)
    for index in range(count):
        part = scratch.parts + index
        part.waiting = part.size <= PART_ROWS
        crowded += 0 if part.waiting else part.size
        for row in range(part.size, PART_ROWS):
            dealt[part.start + row] = NAN
        part.size = 0
    if crowded > size // 2:
        return rank_by_sorting(cells, size, ranks, scratch)
    for row in range(size):
        part = scratch.parts + scratch.bins[ranks[row]]
        index = part.start + part.size
        part.size += 1
        dealt[index], ranks[row] = cells[row], index
    rank_short_columns(dealt, PART_ROWS, scratch.parts, count, dealt_ranks, scratch)
    for index in range(count):
        part = scratch.parts + index
        if not part.waiting:
            part.distinct = rank_by_sorting(
                dealt + part.start, part.size, dealt_ranks + part.start, scratch
            )
        for row in range(part.start, part.start + part.size):
            rank = dealt_ranks[row]
            dealt_ranks[row] = rank + below if rank else 0
        below += part.distinct
    for row in range(size):
        ranks[row] = dealt_ranks[ranks[row]]
    return below


cdef void transpose(const floating[:, :] values, floating* cells) noexcept nogil:
    cdef size_t first = 0, row, column, rows = values.shape[0], columns = values.shape[1]
    cdef floating tile[TILE_ROWS]
    while first + TILE_ROWS <= rows:
        for column in range(columns):
            # Pieces of long rows lie too far apart for the processor to foresee.
            prefetch(&values[min(first + ROWS_AHEAD + column % TILE_ROWS, rows - 1), column])
            for row in range(TILE_ROWS):
                tile[row] = values[first + row, column]
            memcpy(cells + column * rows + first, tile, sizeof(tile))
        first += TILE_ROWS
    for row in range(first, rows):
        for column in range(columns):
            cells[column * rows + row] = values[row, column]


def rank_columns(
    const floating[:, :] values, const int32_t[::1] categories, uint32_t[:, ::1] ranks,
    uint32_t[::1] distinct,
):
    """Fill `ranks`, which is columns x rows. A category's rank is its code plus 1."""
    cdef size_t row, column, rows = values.shape[0], count = values.shape[1]
    # Two neighbouring parts hold over PART_ROWS cells, so parts are at least half full on average.
    cdef size_t room = 2 * rows + PART_ROWS
    cdef floating[:, ::1] cells = np.empty((count, rows), dtype=f"f{sizeof(floating)}")
    cdef const floating* own
    cdef uint32_t* out
    held = []
    cdef Scratch* scratch = <Scratch*>reserve(held, sizeof(Scratch))
    cdef Column* columns = <Column*>reserve(held, count * sizeof(Column))
    scratch.keys = <uint64_t*>reserve(held, 2 * rows * sizeof(uint64_t))
    scratch.spare = scratch.keys + rows
    if rows > SHORT_MOST:
        scratch.bins = <uint32_t*>reserve(held, rows // ROWS_PER_BIN * sizeof(uint32_t))
        scratch.parts = <Column*>reserve(held, room // PART_ROWS * sizeof(Column))
        scratch.part_cells = reserve(held, room * sizeof(floating))
        scratch.part_ranks = <uint32_t*>reserve(held, room * sizeof(uint32_t))
    scratch.sorter = column_sorter(chosen_vectors() >= Vectors.AVX2)
    with nogil:
        transpose(values, &cells[0, 0])
        for column in range(count):
            own, out = &cells[column, 0], &ranks[column, 0]
            columns[column] = Column(column * rows, rows, categories[column], False)
            if categories[column]:
                for row in range(rows):
                    out[row] = <uint32_t>own[row] + 1 if 0 <= own[row] < categories[column] else 0
            elif not rank_small_integers(own, rows, out, scratch, &columns[column].distinct):
                if SHORT_LEAST <= rows <= SHORT_MOST:
                    columns[column].waiting = True
                else:
                    columns[column].distinct = rank_column(own, rows, out, scratch)
        rank_short_columns(&cells[0, 0], rows, columns, count, &ranks[0, 0], scratch)
        for column in range(count):
            distinct[column] = columns[column].distinct


cdef void* reserve(list held, size_t size) except NULL:
    """Memory that lasts as long as `held`."""
    held.append(np.empty(size // 8 + 1, dtype=np.uint64))
    cdef uint64_t[::1] words = held[len(held) - 1]
    return &words[0]


def copy_ranks(const uint32_t[:, ::1] ranks, rank_type[:, :] table):
    """Copy columns x rows into a rows x columns table that is wide enough."""
    cdef size_t row, column, first = 0, rows = table.shape[0], columns = table.shape[1]
    cdef Py_ssize_t stride = table.strides[0] // <Py_ssize_t>sizeof(rank_type)
    cdef size_t count, step = rows if stride == 1 else 64
    cdef const uint32_t* source
    cdef rank_type* out
    with nogil:
        while first < rows:
            count = min(step, rows - first)
            for column in range(columns):
                source, out = &ranks[column, first], &table[first, column]
                # The same loop, but the compiler can vectorise the first.
                if stride == 1:
                    for row in range(count):
                        out[row] = <rank_type>source[row]
                else:
                    for row in range(count):
                        out[row * stride] = <rank_type>source[row]
            first += count
