"""What the built-in types borrow from the layers below the contract. Plug-ins do not get these."""

from app.planning.change import changed_keys, same
from app.template.echoes import without_echoes
from app.template.masking import leaves
from app.template.model.parameters import TYPE_NAMES, Parameter

__all__ = ["TYPE_NAMES", "Parameter", "changed_keys", "leaves", "same", "without_echoes"]
