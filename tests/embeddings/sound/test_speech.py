import numpy as np
import pandas as pd
import pytest

from clusterrsa.errors import InputError
from tests.embeddings.helpers import dataset, of_events, planned, story
from tests.embeddings.networks import GPT, torch, transformers

SOUND = np.random.default_rng(0).normal(0, 0.1, 5 * 16_000).astype(np.float32)
EVENTS = pd.DataFrame(
    {"word": ["a", "b", "a"], "token": list("123"), "audio_onset": [0.1, 2.3, 4.7], "duration": 0.3}
)
AUDIO = {"audio": (SOUND, 16_000)}


@pytest.fixture(scope="module", params=["whisper", "wav2vec2"])
def network(request, tmp_path_factory):
    """A tiny network's folder, and a function that gives its own states (layer, frame, feature)."""
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "whisper":
        sizes = {"d_model": 8, "encoder_layers": 2, "decoder_layers": 1}
        sizes |= {"encoder_attention_heads": 1, "decoder_attention_heads": 1}
        config = transformers.WhisperConfig(encoder_ffn_dim=8, decoder_ffn_dim=8, **sizes)
        model = transformers.WhisperForConditionalGeneration(config).eval()
        extractor, encoder = transformers.WhisperFeatureExtractor(), model.get_encoder()
    else:
        sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 1}
        config = transformers.Wav2Vec2Config(intermediate_size=8, conv_dim=[8] * 7, **sizes)
        model = encoder = transformers.Wav2Vec2Model(config).eval()
        extractor = transformers.Wav2Vec2FeatureExtractor()
    model.save_pretrained(folder)
    extractor.save_pretrained(folder)

    def states(start, stop):
        samples = SOUND[round(start * 16_000) : round(stop * 16_000)]
        [inputs] = extractor(samples, sampling_rate=16_000, return_tensors="pt").values()
        with torch.no_grad():
            return torch.cat(encoder(inputs, output_hidden_states=True).hidden_states).numpy()

    return folder, states


@pytest.mark.parametrize(
    ("table", "heard"),
    [
        ({}, [(0, 5)] * 3),
        ({"window": 2}, [(0, 2), (1, 3), (3, 5)]),
        ({"context": "none"}, [(0.1, 0.4), (2.3, 2.6), (4.7, 5)]),
    ],
)
def test_vectors_are_transformers_own_over_each_words_frames(network, table, heard):
    folder, states = network
    model = dataset(of_events(EVENTS), huggingface=folder, layers=[0, 1, 2], **AUDIO, **table)
    for token, (start, stop) in enumerate(heard):
        first = round(50 * (EVENTS["audio_onset"][token] - start))
        expected = states(start, stop)[:, first : first + 15].mean(1)
        np.testing.assert_allclose(model["token_vector"][:, token], expected, atol=1e-5)
    assert model.attrs["bidirectional"] == ("context" not in table)


def test_speech_and_text_networks_are_told_apart_before_they_are_loaded(network):
    with pytest.raises(InputError, match="hears speech, and reads no text"):
        planned(story(["A cat."]), huggingface=network[0])
    with pytest.raises(InputError, match="is no speech model"):
        planned(of_events(EVENTS), huggingface=GPT, **AUDIO)
