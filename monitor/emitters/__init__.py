"""Emitters as users see them, summed up from emission messages or stored rows. Nothing here imports torch or Qt.

`monitor.site.emitters` decides which emitter an emission belongs to.
"""

from monitor.emitters.emitter import Emitter
from monitor.emitters.stored import summarise_history
from monitor.emitters.summary import Summary
from monitor.emitters.wording import parameter_words, sentence

__all__ = ["Emitter", "Summary", "parameter_words", "sentence", "summarise_history"]
