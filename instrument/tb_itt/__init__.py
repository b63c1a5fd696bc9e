"""Records where a training run's time goes. Import it before torch, or start the program with `tb-itt run`.

Only the names in `__all__` are public.
"""

from tb_itt._backends import library as _library
from tb_itt._profile import Profile, profile
from tb_itt._scopes import mark, range_pop, range_push, scope

__all__ = ["Profile", "mark", "profile", "range_pop", "range_push", "scope"]

# torch looks for a collector once, while it is being imported.
_library.announce()
