from typing import Any

# Without this, a checker that finds these stubs would call every module of this package missing.
def __getattr__(name: str) -> Any: ...
