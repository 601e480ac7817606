"""Weighted items with a small whole-number key, and their stable sort."""

from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

cdef struct Entry:
    double weight
    int32_t item  # a row, or a class
    int32_t key  # a branch, or a rank

cdef enum:
    FEW_ENTRIES = 24
    WIDEST_DIGIT = 11


cdef inline int bit_length(Py_ssize_t number) noexcept nogil:
    cdef int bits = 0
    while number >> bits:
        bits += 1
    return bits


cdef inline void insertion_sort(Entry* entries, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t index, place
    cdef Entry entry
    for index in range(1, count):
        entry, place = entries[index], index
        while place and entries[place - 1].key > entry.key:
            entries[place] = entries[place - 1]
            place -= 1
        entries[place] = entry


cdef inline void sort_by_digit(
    const Entry* source, Entry* target, Py_ssize_t count, int32_t lowest, int shift, int bits
) noexcept nogil:
    cdef int32_t places[1 << WIDEST_DIGIT]
    cdef int32_t digit, total = 0, mask = (1 << bits) - 1
    cdef Py_ssize_t index
    memset(places, 0, (mask + 1) * sizeof(int32_t))
    for index in range(count):
        places[(source[index].key - lowest) >> shift & mask] += 1
    for digit in range(mask + 1):
        places[digit], total = total, total + places[digit]
    for index in range(count):
        digit = (source[index].key - lowest) >> shift & mask
        target[places[digit]] = source[index]
        places[digit] += 1


cdef inline void sort_entries(
    Entry* entries, Entry* spare, Py_ssize_t count, int32_t lowest, int32_t highest
) noexcept nogil:
    """Keys lie from `lowest` to `highest`, and `spare` has room for all the entries."""
    if count <= FEW_ENTRIES:
        insertion_sort(entries, count)
        return
    cdef int bits = max(1, bit_length(highest - lowest))
    cdef int widest = min(bit_length(count) + 1, <int>WIDEST_DIGIT)
    cdef int turn, turns = (bits + widest - 1) // widest, width = (bits + turns - 1) // turns
    for turn in range(turns):
        sort_by_digit(entries, spare, count, lowest, turn * width, width)
        entries, spare = spare, entries
    if turns % 2:
        memcpy(spare, entries, count * sizeof(Entry))
