"""Finds the sentence that best answers a question, with MiniLM from the model hub.

    python examples/embed_sentences.py ["a question"]

It needs huggingface_hub and tokenizers.
"""

import sys

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import anywarp as aw

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
SENTENCES = [
    "Knead the dough, and let it rise for an hour before it goes into the oven.",
    "The last train to the coast leaves at half past nine.",
    "A warp is a group of threads that a GPU runs in step.",
    "Swallows fly south when the days grow short.",
]


class Embedder:
    def __init__(self) -> None:
        self.model = aw.Model(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
        self.tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
        self.tokenizer.enable_padding()

    def __call__(self, sentences: list[str]) -> aw.Array:
        """A unit vector for each sentence, in the direction of the sum of its tokens' states."""
        encoded = self.tokenizer.encode_batch(sentences)
        tokens = aw.asarray([one.ids for one in encoded])
        mask = aw.asarray([one.attention_mask for one in encoded])
        outputs = self.model(input_ids=tokens, attention_mask=mask, token_type_ids=aw.zeros_like(tokens))
        sums = aw.where(mask[..., None] == 1, outputs["last_hidden_state"], 0).sum(axis=1)
        return sums / aw.linalg.norm(sums, axis=1, keepdims=True)


if __name__ == "__main__":
    question = " ".join(sys.argv[1:]) or "How do I bake bread?"
    vectors = Embedder()([question, *SENTENCES])
    similarities = (vectors[1:] @ vectors[0]).tolist()
    print(question)
    for similarity, sentence in sorted(zip(similarities, SENTENCES), reverse=True):
        print(f"{similarity:6.2f}  {sentence}")
