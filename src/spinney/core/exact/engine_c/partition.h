/* Sending a node's samples to its two children. */
#ifndef SPINNEY_PARTITION_H
#define SPINNEY_PARTITION_H

#include "record.h"

/* Narrows two copies of the node's task to its children's rows, and writes the test to `split`. */
void partition(Worker *worker, Cut *cut, Task children[2], GrownNode *split);

#endif
