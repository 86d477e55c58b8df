"""The sizes past which psn refuses at once. All are far above real use."""

from psn.errors import InputError

PATIENTS = 2_000_000
FEATURES = 5_000_000
CONFIG_BYTES = 1_000_000
CONFIG_DEPTH = 20
CONFIG_VALUES = 200_000  # once YAML aliases are expanded


def require_memory(needed: float, what: str, remedy: str) -> None:
    import psutil

    if needed > (available := psutil.virtual_memory().available):
        raise InputError(
            f"{what} needs about {needed / 1e9:.0f} GB of memory, and {available / 1e9:.0f} GB are free. {remedy}"
        )
