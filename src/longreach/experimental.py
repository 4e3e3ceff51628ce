"""What a new strategy or provider is built on. Unlike `longreach.__all__`, it may change between releases."""

from longreach.core.calls import Reply, Request, Steps, Usage, call, embed
from longreach.models.base import CallError, Model, ModelInfo, provider
from longreach.models.spec import ModelSpec
from longreach.prompts.as_passages import Inquiry
from longreach.strategies.base import Outcome, Strategy, strategy

__all__ = [
    "CallError",
    "Inquiry",
    "Model",
    "ModelInfo",
    "ModelSpec",
    "Outcome",
    "Reply",
    "Request",
    "Steps",
    "Strategy",
    "Usage",
    "call",
    "embed",
    "provider",
    "strategy",
]
