"""The base of every group of settings."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from unspoof.errors import UnspoofError
from unspoof.parts.code_hashes import code_hash, for_this_run


class Settings(BaseModel):
    """Frozen, hashable and validated. Its `repr` names every value, so it can key a cache."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    __code_hash__ = ""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # The cache knows unspoof's own code, but not a plug-in's.
        if not cls.__module__.startswith("unspoof."):
            cls.__code_hash__ = code_hash(cls)

    def __repr_name__(self) -> str:
        code = for_this_run(self.__code_hash__)
        return type(self).__name__ + (code and f"@{code}")

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate what a user typed or stored."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            fault = error.errors()[0]
            setting = f" {fault['loc'][0]}={fault['input']}" if fault["loc"] else "s"
            reason = fault["msg"].removeprefix("Value error, ")
            raise UnspoofError(f"bad setting{setting}: {reason}") from error
