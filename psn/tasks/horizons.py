"""The times at which predicted probabilities are held against what happened, for any kind of task that has times."""

from collections.abc import Sequence

import numpy as np

YEAR = {"days": 365.0, "months": 12.0, "years": 1.0}
_ROUND_YEARS = (5, 3, 1, 2, 10, 0.5, 0.25, 20, 1 / 12)  # the most often reported first
_FOLLOWED, _FEWEST_EVENTS, _MOST = 0.2, 10, 2


def assessed_horizons(
    stated: Sequence[float], time: np.ndarray, event: np.ndarray, unit: str | None, end: float
) -> list[float]:
    """The stated horizons within the follow-up of these patients and the model's, which lasts until `end`.

    Without any, up to two round ones that a fifth of the patients reach, and by which ten events have happened or, if
    there are few, half of them. Failing that, one that anybody reaches after an event.
    """
    end = min(end, time.max())
    if within := [horizon for horizon in stated if horizon <= end]:
        return within
    power = 10 ** np.floor(np.log10(end))
    plain = [float(f"{power * step:.1g}") for step in (5, 2, 1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01)]
    for ladder in ([YEAR[unit] * years for years in _ROUND_YEARS] if unit else [], plain):
        events = {horizon: np.sum(event & (time <= horizon)) for horizon in ladder if horizon <= end}
        possible = [horizon for horizon, count in events.items() if count]
        sound = [
            horizon
            for horizon in possible
            if np.mean(time >= horizon) >= _FOLLOWED and events[horizon] >= min(_FEWEST_EVENTS, event.sum() / 2)
        ]
        if possible:
            return sorted(sound[:_MOST]) or [min(possible, key=lambda horizon: abs(horizon - np.median(time)))]
    return []


def horizon_text(horizon: float, unit: str | None) -> str:
    """In whole years or months where it is that."""
    if not unit:
        return f"time {horizon:g}"
    years = horizon / YEAR[unit]
    whole = ((round(count), name) for count, name in ((years, "year"), (12 * years, "month")) if _is_whole(count))
    count, name = next(whole, (horizon, unit.removesuffix("s")))
    return f"{count:g} {name}{'' if count == 1 else 's'}"


def _is_whole(count: float) -> bool:
    return abs(count - round(count)) < 1e-9
