"""What Python 3.10, which JetPack 6 ships, lacks of the standard library."""

import typing
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # type checkers bring typing_extensions along; at run time it is slow to load
    from typing_extensions import Self
else:
    Self = getattr(typing, "Self", typing.Any)

__all__ = ["Self"]
