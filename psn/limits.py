"""The size past which psn approximates, and those past which it refuses at once, which are far above real use."""

from psn.errors import InputError

EXACT_UP_TO = 2000  # patients; above, nothing on the sparse path holds an n × n array
PATIENTS = 2_000_000
FEATURES = 5_000_000
GRID_CELLS = 200_000
CONFIG_BYTES = 1_000_000
CONFIG_DEPTH = 20
CONFIG_VALUES = 200_000  # once YAML aliases are expanded


def is_large(patients: int) -> bool:
    return patients > EXACT_UP_TO


def require_memory(needed: float, what: str, remedy: str) -> None:
    import psutil

    if needed > (available := psutil.virtual_memory().available):
        raise InputError(
            f"{what} needs about {needed / 1e9:.0f} GB of memory, and {available / 1e9:.0f} GB are free. {remedy}"
        )
