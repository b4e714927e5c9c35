"""Share an overall gain among a radio's stages, so that a higher number means more gain."""

import math

from monitor.sources.soapy.drivers import Stage


class Ladder:
    """The overall gain is the sum of how far each stage stands above its least gain. A lone stage keeps its own scale.

    Args:
        limits: Each stage's range as the driver states it, coarsest stage first.
    """

    def __init__(self, limits: dict[Stage, tuple[float, float]]) -> None:
        self._limits = limits
        lowest = min(low for low, _ in limits.values()) if len(limits) == 1 else 0.0
        self.range_db = (lowest, lowest + sum(high - low for low, high in limits.values()))

    def share(self, gain_db: float) -> dict[str, float]:
        """Each stage's value. They rise in proportion to their ranges, and the finer make up for the coarser."""
        # In whole steps, or a fine stage would rise first and fall again when a coarser one follows.
        finest = min(stage.step for stage in self._limits)
        left = finest * round((gain_db - self.range_db[0]) / finest)
        room = sum(self._height(stage) for stage in self._limits if not stage.is_reserve)
        values = {}
        for stage, (low, high) in self._limits.items():
            height = self._height(stage)
            if stage.is_reserve:
                rise = height if left > room else 0
            else:
                rise = min(max(stage.step * round(left * height / room / stage.step), 0), height)
                room -= height
            left -= rise
            values[stage.name] = round(high - rise if stage.is_reduction else low + rise, 3)
        return values

    def snap(self, name: str, value: float) -> float:
        """What the hardware makes of a value given for one stage: it rounds down, but an amplifier is on or off."""
        for stage, (low, _) in self._limits.items():
            if stage.name == name:
                steps = round((value - low) / stage.step, 6)
                return round(low + stage.step * max(math.ceil(steps) if stage.is_reserve else math.floor(steps), 0), 3)
        return value

    def total(self, values: dict[str, float]) -> float:
        rises = (
            high - values[stage.name] if stage.is_reduction else values[stage.name] - low
            for stage, (low, high) in self._limits.items()
        )
        return round(self.range_db[0] + sum(rises), 3)

    def _height(self, stage: Stage) -> float:
        low, high = self._limits[stage]
        return (high if stage.highest is None else min(high, stage.highest)) - low
