"""Sending a transcript to be mended, without its pictures and files."""

from collections.abc import Mapping
from typing import Any

ATTACHMENTS = ("image", "image_url", "input_image", "audio", "input_audio", "video", "file", "input_file", "document")


class Attachments:
    """Holds a transcript's attachments while it is away. They can be far larger than a request may be."""

    def __init__(self) -> None:
        self._held: dict[str, Any] = {}

    def taken_from(self, value: Any) -> Any:
        """Return a message or a part as JSON, with a marker for each attachment. An SDK's own object will do."""
        if hasattr(value, "model_dump"):
            value = value.model_dump(mode="json", by_alias=True, exclude_none=True)
        if not isinstance(value, Mapping):
            return value
        if value.get("type") in ATTACHMENTS:
            self._held[name := f"wellkept-{len(self._held)}"] = value
            return {"type": "file", "file_id": name}
        if isinstance(content := value.get("content"), list | tuple):
            return {**value, "content": [self.taken_from(part) for part in content]}
        return dict(value)

    def put_back(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if value.get("type") == "file":
            return self._held[value["file_id"]]
        if isinstance(content := value.get("content"), list):
            return {**value, "content": [self.put_back(part) for part in content]}
        return value
