from .report import Report as Report
from .skips import Skip as Skip, skipping as skipping
from .stage import (
    LAST_STAGES as LAST_STAGES,
    DeviceMap as DeviceMap,
    Sculpting as Sculpting,
    Stage as Stage,
    Start as Start,
    Tailoring as Tailoring,
    count_resources as count_resources,
)
from .storage import METADATA_KEY as METADATA_KEY, Encoder as Encoder, with_record as with_record
