"""What a sensor learns of its site: emitters, groups, taught classes and baselines. Nothing here imports torch.

The engine takes a `Site`. The plain calls work on a data folder from any process, and raise only InputError.
"""

from monitor.site.classes import (
    TaughtClass,
    exclude_emitter,
    list_classes,
    remove_class,
    teach_emitter,
    teach_group,
    teach_samples,
    tie_to_band,
)
from monitor.site.groups import Group, list_groups
from monitor.site.names import checked_name
from monitor.site.site import Site

__all__ = [
    "Group",
    "Site",
    "TaughtClass",
    "checked_name",
    "exclude_emitter",
    "list_classes",
    "list_groups",
    "remove_class",
    "teach_emitter",
    "teach_group",
    "teach_samples",
    "tie_to_band",
]
