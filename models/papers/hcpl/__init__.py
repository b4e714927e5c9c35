"""Open-set recognition of jammers, after Applied Sciences 12(9) 4380, 2022."""
