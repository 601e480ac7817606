"""An array that can grow while the GIL is released."""

import numpy as np

from libc.stdlib cimport free, realloc


cdef class Buffer:
    def __cinit__(self, Py_ssize_t item_size):
        self.item_size = item_size

    def __dealloc__(self):
        free(self.memory)

    cdef void* extend(self, Py_ssize_t count) except NULL nogil:
        """Add unset items and return the first. Pointers to the earlier ones become stale."""
        cdef Py_ssize_t size = self.size + count, capacity = size + size // 2 + 16
        cdef void* memory
        if size >= self.capacity:
            memory = realloc(self.memory, capacity * self.item_size)
            if memory == NULL:
                with gil:
                    raise MemoryError("The tree doesn't fit in memory.")
            self.memory, self.capacity = <char*>memory, capacity
        self.size = size
        return self.memory + (size - count) * self.item_size

    cdef object as_array(self, dtype):
        return np.frombuffer(self.memory[:self.size * self.item_size], dtype)
