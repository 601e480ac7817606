cdef class Buffer:
    cdef char* memory
    cdef Py_ssize_t item_size, capacity
    # The items in use. Lowering it releases the last ones.
    cdef Py_ssize_t size

    cdef void* extend(self, Py_ssize_t count) except NULL nogil
    cdef object as_array(self, dtype)
