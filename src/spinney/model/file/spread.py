"""A blend's intervals in the model file."""

from typing import Any

from spinney.model.file.arrays import ArrayReader, ArrayWriter, entry_of, require
from spinney.model.file.derived import with_derived
from spinney.model.file.parts import read_boosted, write_boosted
from spinney.model.file.quantiles import read_calibrations, write_calibrations
from spinney.model.file.schema import StoredSchema
from spinney.model.link import Exp
from spinney.model.spread import Spread
from spinney.tables.target import Outputs

_MOST_TREES = 100_000


def write_spread(writer: ArrayWriter, spread: Spread) -> dict[str, Any]:
    """Returns the header's entry."""
    own = writer.section("spread")
    own.floats("range", [spread.low, spread.high])
    own.floats("shift", [spread.shift])
    entry = write_boosted(own, spread.error) | {"trees": len(spread.error)}
    entry |= write_calibrations(own, spread.calibration, spread.horizons)
    return entry | {"relative": spread.relative}


def read_spread(
    reader: ArrayReader, entry: Any, features: StoredSchema, outputs: Outputs
) -> Spread:
    require(outputs.is_one_number, "it has intervals, but doesn't predict one number")
    require(0 <= entry_of(entry, "trees", int) <= _MOST_TREES, "its intervals are out of range")
    [own] = reader.sections(["spread"])
    low, high = own.floats("range", 2).tolist()
    [shift] = own.floats("shift", 1).tolist()
    error = read_boosted(own, entry, with_derived(features, 1), outputs)
    calibration, horizons = read_calibrations(own, entry, len(features.kinds))
    calibrations = calibration, *(horizons.calibrations if horizons else ())
    errors = all(one.units and one.depths[0] <= 0 for one in calibrations)
    require(low <= high and errors and error.link == Exp(), "its intervals are out of range")
    own.finish()
    return Spread(error, calibration, low, high, entry_of(entry, "relative", bool), shift, horizons)
