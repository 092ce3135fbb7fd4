"""Downloads a SmolLM2 model from Hugging Face, and writes it in GGUF, the format that llama.cpp reads.

Usage: convert.py REPOSITORY REVISION DOWNLOAD_FOLDER OUTPUT_FILE

The weights are the publisher's safetensors. llama.cpp's own converter is in none of its packages and needs PyTorch.
"""

import json
import sys
from pathlib import Path

import gguf
from gguf.utility import SafetensorsLocal
from huggingface_hub import hf_hub_download

FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]


def add_settings(writer: gguf.GGUFWriter, config: dict[str, int]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict[str, int]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    bfloat16 = gguf.GGMLQuantizationType.BF16
    with SafetensorsLocal(folder / "model.safetensors") as tensors:
        for source_name, tensor in tensors.items():
            name = names.get_name(source_name, try_suffixes=[".weight"])
            data = tensor.mmap_bytes().reshape(*tensor.shape[:-1], -1)
            if count := heads.get(source_name.split(".")[-2]):
                # Transformers rotates the two halves of a head against each other, and llama.cpp neighbouring rows.
                data = data.reshape(count, 2, -1, data.shape[-1]).swapaxes(1, 2).reshape(data.shape)
            if data.ndim == 1:
                # llama.cpp wants the weights of norms as 32-bit floats.
                writer.add_tensor(name, gguf.dequantize(data, bfloat16))
            else:
                writer.add_tensor(name, data, raw_dtype=bfloat16)


def main() -> None:
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    repository, revision = sys.argv[1:3]
    folder, output = map(Path, sys.argv[3:])
    for name in FILES:
        hf_hub_download(repository, name, revision=revision, local_dir=folder)
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, "llama")
    writer.add_name(repository)
    add_settings(writer, config)
    add_tokenizer(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
