"""Facts in plain English about an invented cast, and seven kinds of question, at any length."""

from synthsets.cogito_text_world.builder import CogitoTextWorld
from synthsets.cogito_text_world.config import CogitoTextWorldConfig
from synthsets.cogito_text_world.scores import Scores, score
from synthsets.cogito_text_world.stories import vocabulary

__all__ = ["CogitoTextWorld", "CogitoTextWorldConfig", "Scores", "score", "vocabulary"]
