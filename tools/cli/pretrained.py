"""Loads the model that `synthsets eval` names: first its small files, and later its weights."""

import hashlib
from pathlib import Path
from typing import Any

from synthsets._core.extras import requires_extra
from synthsets.checks import check_choice
from synthsets.evaluation.language_models import own_tokenizer, refuse_encoder_decoder
from synthsets.evaluation.settings import FINGERPRINT, is_local_path, model_name, short_digest
from synthsets.tokenizers.counting import counter_of
from synthsets.tokenizers.loading import load_tokenizer

with requires_extra("eval"):
    import accelerate  # noqa: F401  `device_map` needs it.
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

DTYPES = ("auto", "float32", "bfloat16", "float16")
# These keys of a config say where a model came from, and do not change its outputs.
PROVENANCE_KEYS = ("_name_or_path", "transformers_version")


def _choose_device(device: str | None) -> str:
    if device is None:
        if torch.cuda.is_available():
            return "cuda"
        return "mps" if torch.backends.mps.is_available() else "cpu"
    if device != "auto":
        try:
            torch.zeros(1, device=device).item()
        except Exception as error:  # Each of PyTorch's back ends raises another type.
            cause = str(error).partition("\n")[0]
            raise ValueError(f"cannot use the device {device!r}: {cause:.200}") from error
    return device


def _weights_digest(model: Any) -> str:
    digest = hashlib.sha256()
    for weight in model.parameters():
        digest.update(weight.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy())
    return digest.hexdigest()


class Pretrained:
    """A model's config and tokenizer, which are enough to refuse bad input before a download."""

    def __init__(
        self,
        source: str,
        tokenizer: str | None,
        revision: str | None,
        device: str | None,
        dtype: str | None,
        trust_remote_code: bool,
    ) -> None:
        self.device = _choose_device(device)
        if dtype is None:
            dtype = "float32" if self.device == "cpu" else "auto"
        self.dtype = check_choice("dtype", dtype, DTYPES)
        folder = Path(source).expanduser()
        if is_local_path(source) and not folder.is_dir():
            raise ValueError(f"there is no folder {source} to load the model from")
        self.source = str(folder.resolve()) if folder.is_dir() else source
        self.name = model_name(self.source)
        self.revision = revision
        self.keywords = {"revision": revision, "trust_remote_code": trust_remote_code}
        try:
            self.config = AutoConfig.from_pretrained(self.source, **self.keywords)
        except (OSError, ValueError) as error:
            cause = " ".join(str(error).split()).replace(
                "the argument `trust_remote_code=True`", "--trust-remote-code"
            )
            raise ValueError(
                f"cannot load the model {source!r}; give a Hub name or a folder ({cause})"
            ) from error
        refuse_encoder_decoder(self.config)
        if tokenizer is None:
            self.tokenizer = own_tokenizer(self.source, **self.keywords)
        else:
            self.tokenizer = load_tokenizer(tokenizer, trust_remote_code=trust_remote_code)

    def load_weights(self) -> Any:
        model, loading = AutoModelForCausalLM.from_pretrained(
            self.source,
            dtype=self.dtype,
            device_map=self.device,
            output_loading_info=True,
            **self.keywords,
        )
        if missing := sorted(loading["missing_keys"]):
            raise ValueError(
                f"{self.name} is not a whole causal language model: its files lack {missing[0]}, "
                "which would be random"
            )
        if any(weight.is_meta for weight in model.parameters()):
            raise MemoryError(
                "the model does not fit in this machine's GPUs; use a narrower --dtype, or "
                "--device cpu"
            )
        return model

    def settings(self, model: Any) -> dict[str, Any]:
        """Return what tells this model from another of its name, such as a later checkpoint."""
        config = self.config.to_diff_dict()
        config = {key: value for key, value in config.items() if key not in PROVENANCE_KEYS}
        content = [_weights_digest(model), config, counter_of(self.tokenizer).fingerprint]
        settings = {FINGERPRINT: short_digest(content)}
        if self.revision:
            settings["revision"] = self.revision
        return settings
