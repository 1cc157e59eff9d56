"""The `vars` of project.yml."""

from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

import srsly
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, field_validator

from ..corpus.units import Unit
from ..errors import SupercdError, explain


class Settings(BaseModel):
    """A project's settings. Paths start from its folder."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$", max_length=100)
    version: str = Field(pattern=r"^(\d+(\.\d+)*)?$")
    base: str
    seeds: str = Field(min_length=1)
    texts: str = Field(min_length=1)
    test: str
    unit: Unit
    text_column: str = Field(min_length=1)
    id_column: str
    budget: PositiveInt
    aim: str
    purpose: Literal["train", "test"]
    gpu_id: int = Field(ge=-1)
    ray: str
    doccano_url: str

    @field_validator("doccano_url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        if "@" in url:
            raise ValueError("take the login out: it belongs in the environment")
        if url and urlsplit(url).scheme not in ("http", "https"):
            raise ValueError("it must start with http:// or https://")
        return url

    @classmethod
    def load(cls, folder: Path, overrides: dict[str, Any]) -> "Settings":
        """Read project.yml, and apply the overrides that are not None."""
        path = folder / "project.yml"
        if not path.exists():
            raise SupercdError(
                f"{folder.absolute()} has no project.yml. Change to your project's folder, "
                "or make one with `supercd init DIR`."
            )
        try:
            project: Any = srsly.read_yaml(path)
            given = {name: value for name, value in overrides.items() if value is not None}
            return cls(**{**project["vars"], **given})
        except ValidationError as error:
            raise SupercdError(f"{path}: vars.{explain(error)}") from None
        except (ValueError, KeyError, TypeError) as error:
            raise SupercdError(f"{path}: cannot read its vars: {error}") from None
