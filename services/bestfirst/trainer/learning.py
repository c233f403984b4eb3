"""A program: does the `TorchStep` in the file that it is given. It can run under `torchrun`."""

import json
import math
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import datasets
import peft
import torch
import transformers
from trl.trainer.dpo_config import DPOConfig
from trl.trainer.dpo_trainer import DPOTrainer
from trl.trainer.sft_config import SFTConfig
from trl.trainer.sft_trainer import SFTTrainer

from bestfirst.core.contracts.policy import SEPARATOR
from bestfirst.trainer.steps import TorchStep

_IGNORED = -100
_SAVE_EVERY = 0.1  # of a step's work, which is the most that a kill can cost
_CUDA = torch.cuda.is_available()
Row = dict[str, Any]


def create(step: TorchStep, rows: list[Row]) -> None:
    """An untrained model of Qwen2's shape, with a tokenizer made for the data."""
    shape = step.model.shape
    assert shape
    texts = [text for row in rows for text in (row["state"] + SEPARATOR, row["tactic"])]
    blank: Any = transformers.Qwen2Tokenizer()
    tokenizer = blank.train_new_from_iterator(texts, shape.vocabulary, show_progress=False)
    config = transformers.Qwen2Config(
        vocab_size=len(tokenizer),
        hidden_size=shape.hidden,
        intermediate_size=4 * shape.hidden,
        num_hidden_layers=shape.layers,
        num_attention_heads=shape.heads,
        num_key_value_heads=shape.heads,
        max_position_embeddings=step.model.pair_tokens + step.model.tactic_tokens,
        tie_word_embeddings=True,
        eos_token_id=tokenizer.eos_token_id,
    )
    tokenizer.save_pretrained(step.out)
    transformers.Qwen2ForCausalLM(config).save_pretrained(step.out)


def encoded(tokenizer: Any, row: Row, most_tokens: int) -> Row | None:
    """The loss is on the tactic and its end. The prompt is tokenized alone, as when served."""
    prompt = tokenizer.encode(row["state"] + SEPARATOR)
    tactic = [*tokenizer.encode(row["tactic"], add_special_tokens=False), tokenizer.eos_token_id]
    if len(prompt) + len(tactic) > most_tokens:
        return None
    return {"input_ids": prompt + tactic, "labels": [_IGNORED] * len(prompt) + tactic}


@torch.inference_mode()
def score(step: TorchStep, rows: list[Row]) -> None:
    """Each tactic's perplexity, or None for a pair that is too long."""
    tokenizer, model = _load(step.start, "auto" if _CUDA else torch.float32)
    model = model.to("cuda" if _CUDA else "cpu").eval()
    found = enumerate(encoded(tokenizer, row, step.model.pair_tokens) for row in rows)
    fitting = {at: pair for at, pair in found if pair}
    order = sorted(fitting, key=lambda at: len(fitting[at]["labels"]))
    pad = transformers.DataCollatorForSeq2Seq(tokenizer)
    perplexities: list[float | None] = [None] * len(rows)
    for start in range(0, len(order), size := step.schedule.device_batch):
        batch = pad([fitting[at] for at in order[start : start + size]]).to(model.device)
        labels = batch.pop("labels")[:, 1:]
        for at, logits, wanted in zip(order[start:], model(**batch).logits, labels, strict=False):
            own = wanted != _IGNORED
            loss = torch.nn.functional.cross_entropy(logits[:-1][own].float(), wanted[own])
            perplexities[at] = math.exp(loss)
    (step.out / "perplexities.json").write_text(json.dumps(perplexities))


def train(step: TorchStep, rows: list[Row]) -> None:
    lora, most = step.model.lora_rank, step.model.pair_tokens
    tokenizer, model = _load(step.start, torch.bfloat16 if lora and _CUDA else torch.float32)
    if lora and not isinstance(model, peft.PeftModel):
        adapter = peft.LoraConfig(
            task_type="CAUSAL_LM", r=lora, lora_alpha=2 * lora, target_modules="all-linear"
        )
        model = peft.get_peft_model(model, adapter)
    pairs = [(row, pair) for row in rows if (pair := encoded(tokenizer, row, most))]
    if not pairs:
        sys.exit("No pair fits into model.pair_tokens.")
    trainer: Any
    if step.kind == "sft":
        data = datasets.Dataset.from_list([pair for _, pair in pairs])
        config = SFTConfig(**_options(step), train_sampling_strategy="group_by_length")
        trainer = SFTTrainer(model, config, train_dataset=data, processing_class=tokenizer)
    else:
        data = datasets.Dataset.from_list(
            [
                {"prompt": r["state"] + SEPARATOR, "chosen": r["tactic"], "rejected": r["rejected"]}
                for r, _ in pairs
            ]
        )
        options = DPOConfig(**_options(step), beta=step.schedule.beta)
        trainer = DPOTrainer(model, args=options, train_dataset=data, processing_class=tokenizer)
    # The trainer writes its state last, so a save that has one is whole.
    saves = sorted(step.out.glob("saves/*/trainer_state.json"), key=os.path.getmtime)
    trainer.train(resume_from_checkpoint=str(saves[-1].parent) if saves else None)
    trainer.save_model(str(step.out))
    trainer.save_state()
    if trainer.is_world_process_zero():
        (step.out / "saves/trainer_state.json").replace(step.out / "trainer_state.json")
        shutil.rmtree(step.out / "saves")


def _load(path: str, dtype: object) -> tuple[Any, Any]:
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(path, padding_side="right")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    if Path(path, "adapter_config.json").exists():
        kind = peft.AutoPeftModelForCausalLM
        return tokenizer, kind.from_pretrained(path, is_trainable=True, dtype=dtype)
    return tokenizer, transformers.AutoModelForCausalLM.from_pretrained(path, dtype=dtype)


def _options(step: TorchStep) -> dict[str, Any]:
    schedule, processes = step.schedule, int(os.environ.get("WORLD_SIZE", 1))
    sharded = _CUDA and processes > 1  # FSDP needs accelerators; CPUs each hold the whole model
    return {
        "output_dir": str(step.out / "saves"),
        "num_train_epochs": schedule.epochs,
        "learning_rate": schedule.learning_rate,
        "lr_scheduler_type": "cosine_with_min_lr",
        "lr_scheduler_kwargs": {"min_lr": schedule.final_learning_rate},
        "warmup_steps": 0.03,
        "per_device_train_batch_size": schedule.device_batch,
        "gradient_accumulation_steps": max(
            1, schedule.batch // (schedule.device_batch * processes)
        ),
        "max_length": step.model.pair_tokens,
        "seed": step.seed,
        "use_cpu": not _CUDA,
        "bf16": _CUDA or torch.cpu._is_avx512_bf16_supported(),
        "ddp_find_unused_parameters": False,
        "activation_checkpointing": _CUDA and not sharded,
        "fsdp": sharded or None,
        "fsdp_config": {"activation_checkpointing": True} if sharded else None,
        "save_steps": _SAVE_EVERY,
        "save_total_limit": 2,
        "logging_steps": _SAVE_EVERY,
        "report_to": "none",
        "disable_tqdm": not sys.stderr.isatty(),  # a bar would flood the service's log
    }


def main(file: Path) -> None:
    step = TorchStep.model_validate_json(file.read_bytes(), extra="ignore")
    datasets.disable_progress_bars()
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    transformers.set_seed(step.seed)
    rows = [json.loads(line) for line in step.data.read_bytes().splitlines()]
    {"create": create, "score": score}.get(step.kind, train)(step, rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
