"""The proxy between OpenAI's SDK and a real model server: llama.cpp, running SmolLM2."""

import json
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import openai
import pytest

pytestmark = pytest.mark.full
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
POLICY = """
input: [{id: personal, detect: pii, with: {entities: [email]}, action: mask}]
output:
  - {id: city, detect: keywords, with: {words: [Paris]}, message: No cities.}
  - {id: number, detect: keywords, with: {words: [three]}, action: redact}
"""


def convert(source, target):
    """Write a Llama checkpoint as GGUF, which llama.cpp's package has no tool for."""
    import gguf
    import ml_dtypes  # noqa: F401 - teaches NumPy bfloat16
    from safetensors.numpy import load_file

    config, tokenizer, chat = (
        json.loads((source / f"{name}.json").read_bytes())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    out = gguf.GGUFWriter(target, "llama")
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_head_count(heads["q_proj"])
    out.add_head_count_kv(heads["k_proj"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])

    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
    out.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in load_file(source / "model.safetensors").items():
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbours, and not halves.
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        kind = "float16" if weights.ndim > 1 else "float32"
        out.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights.astype(kind))
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


@pytest.fixture(scope="module")
def llama(tmp_path_factory, until):
    from huggingface_hub import snapshot_download

    assert shutil.which("llama-server"), "run `make test-full`, which installs llama.cpp"
    wanted = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
    file = tmp_path_factory.mktemp("llama") / "smollm2.gguf"
    convert(Path(snapshot_download(MODEL, allow_patterns=wanted)), file)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    flags = f"--host 127.0.0.1 --port {port} --threads 1 --ctx-size 4096 --parallel 2 --slots --log-disable"

    def is_ready():
        with suppress(httpx.TransportError):
            return client.get("/health").is_success

    with (
        subprocess.Popen(["llama-server", "--model", file, *flags.split()]) as process,
        httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
    ):
        try:
            until(is_ready, 120)
            yield client
        finally:
            process.kill()
            file.unlink()


def sdk_for(client):
    return openai.OpenAI(base_url=str(client.base_url.join("/v1")), api_key="none", max_retries=0)


def ask(sdk, question, **options):
    messages = [{"role": "user", "content": question}]
    return sdk.chat.completions.create(
        model="m", messages=messages, **{"temperature": 0, "max_tokens": 24} | options
    )


def dictated(text):
    """Options that leave the model no choice of words."""
    return {"extra_body": {"grammar": f"root ::= {json.dumps(text)}"}}


def joined(chunks):
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


# One test, so that the model is converted and loaded once however the tests are shared out.
def test_a_real_server_is_guarded(llama, serve, until):
    direct, sdk = sdk_for(llama), sdk_for(serve(POLICY, upstream=str(llama.base_url)))
    assert [model.id for model in sdk.models.list()] == [model.id for model in direct.models.list()]

    question, fresh = "What colour is grass?", {"extra_body": {"cache_prompt": False}}
    plain, guarded = ask(direct, question, **fresh), ask(sdk, question, **fresh)
    assert "green" in plain.choices[0].message.content
    assert (guarded.choices, guarded.usage.total_tokens) == (plain.choices, plain.usage.total_tokens)
    assert guarded.timings.keys() == plain.timings.keys()
    chunks = list(ask(sdk, question, stream=True, stream_options={"include_usage": True}, **fresh))
    assert (joined(chunks), chunks[-1].usage.total_tokens) == (
        plain.choices[0].message.content,
        plain.usage.total_tokens,
    )

    question = "What is the capital of France?"
    assert "Paris" in ask(direct, question).choices[0].message.content
    [choice] = ask(sdk, question, logprobs=True).choices
    assert (choice.message.content, choice.finish_reason, choice.logprobs) == (
        "No cities.",
        "content_filter",
        None,
    )
    chunks = list(ask(sdk, question, stream=True, logprobs=True))
    assert joined(chunks).endswith("No cities.")
    assert "Paris" not in repr(chunks)

    reply = sdk.responses.create(model="m", input=question, temperature=0, max_output_tokens=24)
    assert (reply.output_text, reply.incomplete_details.reason) == ("No cities.", "content_filter")
    options, expected = dictated("Sent three to <EMAIL_1>."), "Sent [REDACTED] to a@example.com."
    assert joined(ask(sdk, "I am a@example.com", stream=True, **options)) == expected
    events = list(sdk.responses.create(model="m", input="I am a@example.com", stream=True, **options))
    assert "".join(event.delta for event in events if event.type == "response.output_text.delta") == expected
    assert events[-1].response.output_text == expected
    assert "three" not in repr(events)

    with pytest.raises(openai.BadRequestError, match="context"):
        ask(sdk, "word " * 5000)

    def is_busy():
        return any(slot["is_processing"] for slot in llama.get("/slots").json())

    with ask(sdk, "Tell a story.", stream=True, max_tokens=1900, extra_body={"ignore_eos": True}) as stream:
        next(stream)
        assert is_busy()
    until(lambda: not is_busy(), 5)
