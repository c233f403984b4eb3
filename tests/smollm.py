"""A real, small model: computed directly with transformers, and served by a real Ollama."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import httpx
import psutil
from rich.console import Console

from bestfirst.core.runtime import conda
from bestfirst.core.settings import Settings
from support import until

NAME = "HuggingFaceTB/SmolLM2-135M"


@cache
def loaded():
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.set_num_threads(1)
    model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32).requires_grad_(False)
    return AutoTokenizer.from_pretrained(NAME), model


def logprobs_of(prompt, continuation):
    """Of each token of the continuation, from one pass with no cache, padding or batch."""
    import torch

    tokenizer, model = loaded()
    head, tail = tokenizer.encode(prompt), tokenizer.encode(continuation)
    table = model(torch.tensor([head + tail])).logits[0].log_softmax(-1)
    return [float(table[len(head) - 1 + at, token]) for at, token in enumerate(tail)]


def gguf_file():
    """Ollama's own importer gives this model the wrong pre-tokenizer."""
    folder = Settings().cache_dir / "tests/smollm2-135m-gguf"
    conda.make_once(folder, Console(stderr=True), lambda: _convert(folder / "model.gguf"))
    return folder / "model.gguf"


def _convert(path):
    import gguf

    tokenizer, model = loaded()
    config, writer = model.config, gguf.GGUFWriter(path, "llama")
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    numbers = range(config.vocab_size)
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(numbers)))
    special, kinds = tokenizer.added_tokens_decoder, gguf.TokenType
    writer.add_token_types([kinds.CONTROL if n in special else kinds.NORMAL for n in numbers])
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in model.named_parameters():
        if "q_proj" in name or "k_proj" in name:
            # GGUF rotates neighbouring rows of a head, and transformers its two halves.
            halves = weight.view(-1, 2, config.head_dim // 2, weight.shape[1])
            weight = halves.transpose(1, 2).reshape(weight.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weight.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def ollama(folder: Path):
    """Gives the URL of an Ollama that serves the model as `smollm`, with a short context."""
    prefix = Settings().cache_dir / "tests/ollama-0.24"
    program = conda.install(prefix, ["ollama 0.24.* cpu*"], Console(stderr=True)) / "bin/ollama"
    recipe = folder / "Modelfile"
    recipe.write_text(f"FROM {gguf_file()}\nPARAMETER num_thread 1\nPARAMETER num_ctx 256\n")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        url = f"http://127.0.0.1:{spare.getsockname()[1]}"
    variables = {"PATH": os.defpath, "HOME": folder, "OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}

    def answers():
        assert server.poll() is None, (folder / "log").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(url, trust_env=False).is_success

    with (folder / "log").open("w") as log:
        server = psutil.Popen([program, "serve"], env=variables, stdout=log, stderr=log)
    try:
        until(answers)
        subprocess.run([program, "create", "smollm", "-f", recipe], env=variables, check=True)
        yield url
    finally:
        for process in [*server.children(recursive=True), server]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        server.wait()
