"""Decodes a batch with a transformers model. The only module that imports torch.

`generate` has one temperature and one random stream for a whole batch, so a caller's samples would
depend on who else was in it. Here each row has its own.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from bestfirst.tactic.models.local import Row
from bestfirst.tactic.models.sampler import PromptTooLongError, Sample

_GREEDY_BELOW = 1e-5  # dividing by less can overflow


class Checkpoint:
    """Not thread-safe."""

    def __init__(self, name: str, device: str | None) -> None:
        self._device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        dtype = torch.float32 if self._device.type == "cpu" else "auto"
        self._tokenizer: Any = AutoTokenizer.from_pretrained(name)
        model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=dtype)
        self._model = model.to(self._device).eval()
        ends = model.generation_config.eos_token_id
        self._ends = {self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        self._context: int | None = getattr(model.config, "max_position_embeddings", None)

    def decode(self, rows: Sequence[Row]) -> Iterator[tuple[Row, Sample | PromptTooLongError]]:
        """Gives each row's result as soon as it is known. Abandoned rows get none."""
        prompts = {row.request.prompt for row in rows}
        encoded = {prompt: self._tokenizer.encode(prompt) for prompt in prompts}
        drafts = []
        for row in rows:
            tokens = encoded[row.request.prompt]
            if self._context and len(tokens) + row.request.max_tokens > self._context:
                cause = f"The prompt and model_max_tokens exceed {self._context} tokens."
                yield row, PromptTooLongError(cause)
            else:
                drafts.append(_Draft(row, tuple(tokens), self._device))
        if drafts:
            yield from self._continue(drafts)

    @torch.inference_mode()
    def _continue(self, drafts: list["_Draft"]) -> Iterator[tuple[Row, Sample]]:
        # Each prompt is read once, and its cache is then copied for its samples.
        prompts = list(dict.fromkeys(draft.prompt for draft in drafts))
        longest = max(map(len, prompts))
        tokens = self._tensor([[0] * (longest - len(p)) + list(p) for p in prompts])
        mask = self._tensor([[0] * (longest - len(p)) + [1] * len(p) for p in prompts])
        sources = [prompts.index(draft.prompt) for draft in drafts]
        cache = None
        while drafts:
            output = self._model(
                input_ids=tokens,
                attention_mask=mask,
                position_ids=(mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :],
                cache=cache,
                use_cache=True,
                logits_to_keep=1,
            )
            logprobs = output.logits[:, -1].float().log_softmax(-1)
            going, kept = [], []
            for draft, source in zip(drafts, sources, strict=True):
                draft.extend(logprobs[source])
                if sample := self._finished(draft):
                    yield draft.row, sample
                elif not draft.row.abandoned:
                    going.append(draft)
                    kept.append(source)
            if not going:
                return
            cache = output.cache
            if kept != list(range(len(mask))):
                cache.reorder_cache(self._tensor(kept))
            tokens = self._tensor([draft.tokens[-1:] for draft in going])
            mask = torch.cat([mask[kept], torch.ones_like(tokens)], dim=1)
            drafts, sources = going, list(range(len(going)))

    def _finished(self, draft: "_Draft") -> Sample | None:
        request, ended = draft.row.request, draft.tokens[-1] in self._ends
        full = len(draft.tokens) >= request.max_tokens
        if not (ended or full or request.stop):
            return None
        # Alone, a first token can lose its leading space.
        before = draft.prompt[-1:]
        whole = self._text([*before, *(draft.tokens[:-1] if ended else draft.tokens)])
        head = self._text(before)
        text = whole[len(head) :]
        if stops := [text.index(stop) for stop in request.stop if stop in text]:
            return Sample(text[: min(stops)], draft.logprobs, complete=True)
        return Sample(text, draft.logprobs, complete=ended) if ended or full else None

    def _text(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens), skip_special_tokens=True))

    def _tensor(self, values: Sequence[object]) -> torch.Tensor:
        return torch.tensor(values, device=self._device)


class _Draft:
    def __init__(self, row: Row, prompt: tuple[int, ...], device: torch.device) -> None:
        self.row = row
        self.prompt = prompt
        self.tokens: list[int] = []
        self.logprobs: list[float] = []
        self._chance = torch.Generator(device).manual_seed(row.seed)

    def extend(self, logprobs: torch.Tensor) -> None:
        temperature = self.row.request.temperature
        if temperature < _GREEDY_BELOW:
            token = int(logprobs.argmax())
        else:
            weights = (logprobs / temperature).softmax(-1)
            token = int(torch.multinomial(weights, 1, generator=self._chance))
        self.tokens.append(token)
        self.logprobs.append(float(logprobs[token]))
