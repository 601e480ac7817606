/* Sorting short columns on any processor. */
#define LANES 4
#define NAMED(name) name##_portable
#include "sorter.h"
