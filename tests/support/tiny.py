"""Real model classes at tiny sizes, with random weights, saved as the hub would hold them."""

import json

import timm
import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
QWEN_TOKENS = [
    "<|endoftext|>",
    "<|im_start|>",
    "<|im_end|>",
    "<|vision_start|>",
    "<|vision_end|>",
    "<|image_pad|>",
    "<|video_pad|>",
]
QWEN_TEMPLATE = (
    "{% for turn in messages %}<|im_start|>{{ turn.role }}\n{% for part in turn.content %}"
    "{% if part.type == 'image' %}<|vision_start|><|image_pad|><|vision_end|>"
    "{% else %}{{ part.text }}{% endif %}{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def tiny_convnext(folder):
    torch.manual_seed(0)
    sizes = {"depths": [1, 1, 1, 1], "dims": [16, 24, 32, 48]}
    save_file(
        timm.create_model("convnext_tiny", **sizes).state_dict(), folder / "model.safetensors"
    )
    normalisation = {"mean": [0.5] * 3, "std": [0.25] * 3}
    described = {
        "architecture": "convnext_tiny",
        "model_args": sizes,
        "pretrained_cfg": normalisation,
    }
    (folder / "config.json").write_text(json.dumps(described))
    return folder


def tiny_qwen(folder):
    import transformers

    torch.manual_seed(0)
    vocabulary = {
        byte: index for index, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))
    }
    bytewise = Tokenizer(models.BPE(vocabulary, []))
    bytewise.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.decoder = decoders.ByteLevel()
    bytewise.add_special_tokens(QWEN_TOKENS)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=bytewise, eos_token="<|im_end|>", pad_token="<|endoftext|>"
    )
    pad, _, end, vision_start, vision_end, image, video = tokenizer.convert_tokens_to_ids(
        QWEN_TOKENS
    )
    transformers.Qwen3VLProcessor(
        transformers.Qwen2VLImageProcessor(
            patch_size=16, size={"shortest_edge": 32**2, "longest_edge": 256**2}
        ),
        tokenizer,
        transformers.Qwen3VLVideoProcessor(),
        chat_template=QWEN_TEMPLATE,
    ).save_pretrained(folder)
    rope = {
        "rope_type": "default",
        "rope_theta": 10000,
        "mrope_section": [4, 2, 2],
        "mrope_interleaved": True,
    }
    config = transformers.Qwen3VLConfig(
        text_config={
            "vocab_size": len(tokenizer),
            "hidden_size": 64,
            "intermediate_size": 128,
            "num_hidden_layers": 2,
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "head_dim": 16,
            "rope_parameters": rope,
            "initializer_range": 0.1,
        },
        vision_config={
            "depth": 2,
            "hidden_size": 32,
            "intermediate_size": 64,
            "num_heads": 2,
            "out_hidden_size": 64,
            "num_position_embeddings": 64,
            "deepstack_visual_indexes": [0],
        },
        image_token_id=image,
        video_token_id=video,
        vision_start_token_id=vision_start,
        vision_end_token_id=vision_end,
    )
    model = transformers.Qwen3VLForConditionalGeneration(config)
    model.generation_config = transformers.GenerationConfig(eos_token_id=end, pad_token_id=pad)
    model.save_pretrained(folder)
    return folder


def tiny_open_clip(folder, **vision):
    from open_clip.model import _build_vision_tower

    torch.manual_seed(0)
    tower = _build_vision_tower(32, vision)
    state = {f"visual.{name}": tensor for name, tensor in tower.state_dict().items()}
    folder.mkdir()
    save_file(state, folder / "open_clip_model.safetensors")
    described = {
        "model_cfg": {"embed_dim": 32, "vision_cfg": vision},
        "preprocess_cfg": {"mean": [0.5] * 3, "std": [0.5] * 3},
    }
    (folder / "open_clip_config.json").write_text(json.dumps(described))
    return folder


def tiny_clip_resnet(folder):
    """Both towers."""
    from open_clip.model import CLIP

    torch.manual_seed(0)
    model = {
        "embed_dim": 32,
        "vision_cfg": {"image_size": 64, "layers": [1, 1, 1, 1], "width": 8},
        "text_cfg": {"context_length": 77, "width": 16, "heads": 2, "layers": 2},
    }
    state = CLIP(**model).state_dict()
    for name in state:
        if name.endswith("bn3.weight"):  # zero at first, which would keep gradients from a block
            state[name] += 0.5
    save_file(state, folder / "open_clip_model.safetensors")
    described = {"model_cfg": model, "preprocess_cfg": {"mean": [0.5] * 3, "std": [0.5] * 3}}
    (folder / "open_clip_config.json").write_text(json.dumps(described))
    return folder


def tiny_config(folder, convnext, qwen):
    """MEVL-STP with all six encoders, its local branch and Qwen3-VL, as a YAML file."""
    import transformers

    torch.manual_seed(0)
    small = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2}
    transformers.Dinov2Model(transformers.Dinov2Config(**small, image_size=56)).save_pretrained(
        folder / "dinov2"
    )
    vision = {
        **small,
        "image_size": 128,
        "output_channels": 32,
        "window_size": 4,
        "global_attn_indexes": [1, 3],
        "initializer_range": 0.1,
    }
    sam = transformers.SamModel(transformers.SamConfig(vision_config=vision))
    for name, weight in sam.named_parameters():
        if "rel_pos" in name:  # zero at first, which would hide a mistake in their use
            torch.nn.init.normal_(weight, std=0.3)
    sam.save_pretrained(folder / "sam")
    from_timm = {"timm_model_pretrained": False, "timm_proj": "linear"}
    encoders = {
        "clip": (
            tiny_open_clip(
                folder / "clip", image_size=64, layers=4, width=32, head_width=16, patch_size=16
            ),
            64,
        ),
        "siglip": (
            tiny_open_clip(
                folder / "siglip",
                image_size=160,
                timm_model_name="test_vit3",
                timm_pool="map",
                **from_timm,
            ),
            160,
        ),
        "eva-clip": (
            tiny_open_clip(
                folder / "eva",
                image_size=224,
                timm_model_name="eva02_tiny_patch14_224",
                timm_pool="token",
                **from_timm,
            ),
            224,
        ),
        "dinov2": (folder / "dinov2", 70),
        "sam": (folder / "sam", 128),
        "convnext": (convnext, 256),
    }
    short = {"batch": 4, "micro_batch": 2, "validations": 2, "learning_rate": 1e-3}
    settings = {
        "extends": "mevl-stp",
        "detector": {
            "size": 256,
            "widths": [32],
            "encoders": {
                name: {"model": str(model), "size": size}
                for name, (model, size) in encoders.items()
            },
        },
        "reader": {"model": str(qwen), "canvas": 64},
        "precision": "float32",
        "training": {
            "views": 2,
            "general_photos": 2,
            "held_out": 0.25,
            "precision": "float32",
            "detector": short,
            "joint": short,
            "reader": short | {"lora_dropout": 0},
        },
    }
    (folder / "tiny.yaml").write_text(json.dumps(settings))
    return folder / "tiny.yaml"
