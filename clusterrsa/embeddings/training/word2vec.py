"""CBOW, skip-gram and fastText, through gensim."""

from pathlib import Path

from gensim.models import FastText, Word2Vec
from gensim.models.fasttext import save_facebook_model

from clusterrsa.embeddings.training.corpus import Corpus, write_vectors
from clusterrsa.embeddings.training.settings import Training


def train(corpus: Corpus, training: Training, workers: int, out: Path) -> None:
    shared = {
        "vector_size": training.size,
        "window": training.window,
        "min_count": 1,
        "sg": training.method != "cbow",
        "negative": training.negative,
        "sample": training.sample,
        "alpha": training.learning_rate,
        "epochs": training.epochs,
        "seed": training.seed,
        "workers": workers,
    }
    subwords = training.method == "fasttext"
    if subwords:
        model = FastText(
            **shared, min_n=training.min_n, max_n=training.max_n, bucket=training.buckets
        )
    else:
        model = Word2Vec(**shared)
    model.build_vocab_from_freq(corpus.counts)
    model.corpus_total_words = corpus.tokens
    # Given a file, each thread reads its own part, and no Python loop holds them back.
    model.train(corpus_file=str(corpus.text), total_words=corpus.tokens, epochs=training.epochs)
    if subwords and out.suffix == ".bin":
        save_facebook_model(model, str(out))
    else:
        write_vectors(model.wv.index_to_key, model.wv.vectors, out)
