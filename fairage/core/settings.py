"""The base of every settings class. A setting lives beside the code that reads it."""

from typing import ClassVar


class Settings:
    """Subclasses are plain frozen dataclasses, so the models import without pydantic."""

    __pydantic_config__: ClassVar = {"extra": "forbid", "allow_inf_nan": False}

    def require_positive(self, *names: str) -> None:
        for name in names:
            if not getattr(self, name) > 0:
                raise ValueError(f"{name} must be above 0, not {getattr(self, name)}")

    def require_seeds(self, seeds: tuple[int, ...]) -> None:
        if not seeds or len(set(seeds)) < len(seeds) or min(seeds) < 0:
            raise ValueError("seeds must list at least one seed, none twice and none below 0")

    def require_not_negative(self, *names: str) -> None:
        for name in names:
            if not getattr(self, name) >= 0:
                raise ValueError(f"{name} must be 0 or more, not {getattr(self, name)}")
