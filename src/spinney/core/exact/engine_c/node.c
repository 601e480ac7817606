/* A node's weight, centre and loss. */
#include "node.h"
#include "row_passes.h"

/* Targets whose spread lies between these can be squared and summed as they are. */
#define NARROWEST 0x1p-100
#define WIDEST 0x1p100

/* The power of two that brings `size` near to 1. */
static double scale_for(double size) {
    int exponent;
    frexp(size, &exponent);
    return ldexp(1, MIN(MAX(1 - exponent, -1000), 1000));
}

/* Returns the heaviest sample: as a pivot, it can't lie far out from the weighted mean. */
static const Sample *weigh(Node *node) {
    const Sample *heaviest = node->samples;
    double least = INFINITY, most = 0;
    for (const Sample *sample = node->samples; sample < node->samples + node->size; sample++) {
        double weight = node->weights[sample->row];
        heaviest = weight > most ? sample : heaviest;
        least = MIN(least, weight);
        most = MAX(most, weight);
    }
    node->weight_scale = scale_for(most);
    node->lightest = least * node->weight_scale;
    node->heaviest = most * node->weight_scale;
    return heaviest;
}

static double centre_on_mean(Worker *worker, const Sample *pivot, uint32_t output) {
    Node *node = &worker->node;
    double origin = target_of(worker->problem, pivot, output) * node->target_scale;
    double total = 0, sum = 0, squares = 0, range = node->range;
    for (const Sample *sample = node->samples; sample < node->samples + node->size; sample++) {
        double weight = weight_of(node, sample);
        double distance = target_of(worker->problem, sample, output) * node->target_scale - origin;
        total += weight;
        sum += weight * distance;
        squares += weight * distance * distance;
        range = MAX(range, fabs(distance));
    }
    double offset = sum / total, loss = squares - sum * offset;
    worker->centres[output].pivot = origin;
    worker->centres[output].offset = offset;
    node->weight = total;
    node->range = range;
    return MAX(loss, 0);
}

/* The common case: one output, whole weights, targets of ordinary size. Returns false if not. */
static bool centre_quickly(Worker *worker) {
    Node *node = &worker->node;
    if (node->weights || worker->problem->outputs > 1) return false;
    double origin = node->samples->target;
    Sums sums = node->size <= FEW_ROWS ? sum_few_rows(node->samples, node->size, origin)
                                       : worker->passes->sum(node->samples, node->size, origin);
    if (sums.varied && !(NARROWEST * NARROWEST < sums.squares && sums.squares < WIDEST * WIDEST))
        return false;
    double offset = sums.sum / sums.weight, loss = sums.squares - sums.sum * offset;
    worker->centres->pivot = origin;
    worker->centres->offset = offset;
    node->weight = sums.weight;
    node->range = sqrt(sums.squares);
    node->loss = MAX(loss, 0);
    return true;
}

static void centre_all(Worker *worker, const Sample *pivot) {
    worker->node.range = worker->node.loss = 0;
    for (uint32_t output = 0; output < worker->problem->outputs; output++)
        worker->node.loss += centre_on_mean(worker, pivot, output);
}

static void rescale_targets(Worker *worker, const Sample *pivot) {
    Node *node = &worker->node;
    double largest = 0;
    for (uint32_t output = 0; output < worker->problem->outputs; output++)
        for (uint32_t position = 0; position < node->size; position++) {
            double size = fabs(target_of(worker->problem, node->samples + position, output));
            /* Not fmax, on which GCC 12 for Arm crashes here. */
            largest = MAX(largest, size);
        }
    node->target_scale = scale_for(largest);
    centre_all(worker, pivot);
}

static void open_numbers(Worker *worker, const Sample *pivot) {
    Node *node = &worker->node;
    const Criterion *criterion = worker->criterion;
    if (!centre_quickly(worker)) centre_all(worker, pivot);
    node->pure = node->range == 0;
    if (node->pure) return;
    if (!(NARROWEST < node->range && node->range < WIDEST)) rescale_targets(worker, pivot);
    node->squares = node->loss;
    if (criterion->is_squared_error || criterion->classifies) return;
    node->loss = 0;
    for (uint32_t output = 0; output < worker->problem->outputs; output++)
        node->loss += criterion->node_loss(worker, output);
}

/* Two classes as the numbers 0 and 1, from their weights. */
static void open_counted(Worker *worker, const Task *task) {
    Node *node = &worker->node;
    double zeros = (double)(int64_t)(task->count - task->ones), ones = (double)(int64_t)task->ones;
    node->ones = task->ones;
    node->weight = zeros + ones;
    node->pure = !task->ones | (task->ones == task->count);
    node->range = !node->pure;
    worker->centres->pivot = ones > zeros;
    worker->centres->offset = (ones - worker->centres->pivot * node->weight) / node->weight;
    node->squares = node->loss = zeros * ones / node->weight;
}

static void weigh_classes(Worker *worker, uint32_t output, uint32_t first, uint32_t stop) {
    const double *weights = worker->classes.weights;
    const uint32_t *list = worker->classes.list;
    uint32_t major = list[first];
    for (uint32_t place = first; place < stop; place++)
        major = weights[list[place]] > weights[major] ? list[place] : major;
    double minor = 0;
    for (uint32_t place = first; place < stop; place++)
        minor += list[place] == major ? 0 : weights[list[place]];
    worker->classes.outputs[output] = (OutputClasses){first, stop, major, minor};
    worker->node.weight = weights[major] + minor;
}

/* Adds an output's classes to the `count` that are listed, and returns how many there are then. */
static uint32_t sum_classes(Worker *worker, uint32_t output, uint32_t count) {
    const Node *node = &worker->node;
    double *weights = worker->classes.weights;
    for (const Sample *sample = node->samples; sample < node->samples + node->size; sample++) {
        uint32_t label = (uint32_t)target_of(worker->problem, sample, output);
        ASSERT(label < worker->problem->class_count);
        if (weights[label] == 0) {
            worker->classes.places[label] = count;
            worker->classes.list[count++] = label;
        }
        weights[label] += weight_of(node, sample);
    }
    return count;
}

enum { MOST_COUNTED = 128 };

/* The same for whole weights and few classes, without a branch or a wait for a float's sum. */
static uint32_t count_classes(Worker *worker) {
    uint32_t classes = worker->problem->class_count, count = 0;
    /* Neighbouring rows add to different counters, or each would wait for the last. */
    int64_t totals[MOST_COUNTED][4];
    memset(totals, 0, classes * sizeof *totals);
    const Sample *sample = worker->node.samples, *end = sample + worker->node.size;
    for (; end - sample >= 4; sample += 4)
        for (int turn = 0; turn < 4; turn++)
            totals[(int64_t)sample[turn].target][turn] += sample[turn].count;
    for (; sample < end; sample++) totals[(int64_t)sample->target][0] += sample->count;
    for (uint32_t label = 0; label < classes; label++) {
        int64_t total = totals[label][0] + totals[label][1] + totals[label][2] + totals[label][3];
        worker->classes.weights[label] = (double)total;
        worker->classes.places[label] = count;
        worker->classes.list[count] = label;
        count += total != 0;
    }
    return count;
}

void open_classes(Worker *worker) {
    Node *node = &worker->node;
    uint32_t count = 0;
    cleared_by_class(worker, worker->classes.weights);
    node->loss = 0;
    bool counted = !node->weights && worker->problem->outputs == 1 &&
                   worker->problem->class_count <= MIN(2 * node->size + 8, MOST_COUNTED);
    for (uint32_t output = 0; output < worker->problem->outputs; output++) {
        uint32_t first = count;
        count = counted ? count_classes(worker) : sum_classes(worker, output, count);
        weigh_classes(worker, output, first, count);
        node->loss += worker->criterion->node_loss(worker, output);
    }
    node->classes = count;
    node->pure = count == worker->problem->outputs;
}

void prepare_nodes(Worker *worker) {
    size_t outputs = worker->problem->outputs, classes = worker->problem->class_count;
    worker->centres = allocate_zeros(worker, outputs * sizeof(Centre));
    worker->classes.weights = allocate_zeros(worker, classes * sizeof(double));
    worker->classes.list = allocate_zeros(worker, (classes + 1) * sizeof(uint32_t));
    worker->classes.places = allocate_zeros(worker, classes * sizeof(uint32_t));
    worker->classes.outputs = allocate_zeros(worker, outputs * sizeof(OutputClasses));
}

void open_node(Worker *worker, const Task *task) {
    const TreeRows *tree = worker->tree;
    Node *node = &worker->node;
    ASSERT(task->size && task->start + task->size <= tree->size);
    node->samples = tree->samples + task->start;
    node->start = task->start;
    node->size = task->size;
    node->spent = task->spent;
    node->seed = task->seed;
    node->lower = task->lower;
    node->upper = task->upper;
    node->weights = tree->weights;
    node->weight_scale = node->target_scale = node->lightest = 1;
    node->heaviest = tree->heaviest_count;
    node->range = 0;
    const Sample *pivot = node->weights ? weigh(node) : node->samples;
    bool classes = worker->problem->class_count && !worker->scalar;
    /* Two classes are also the numbers 0 and 1, whose mean orders categories and meets bounds. */
    if (worker->counts_classes) open_counted(worker, task);
    else if (!classes || worker->problem->class_count <= 2) open_numbers(worker, pivot);
    if (classes) open_classes(worker);
    ASSERT(node->weight > 0 && !isnan(node->loss));
}

double true_value(const Worker *worker, uint32_t output, double from_centre) {
    const Centre *centre = worker->centres + output;
    return (centre->pivot + (centre->offset + from_centre)) / worker->node.target_scale;
}

double loss_in_units(const Worker *worker, double loss, double unit) {
    double target_unit = 1 / (worker->node.target_scale * unit);
    return worker->criterion->reported_loss(worker, loss / worker->problem->outputs, target_unit);
}
