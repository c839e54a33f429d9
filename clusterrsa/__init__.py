"""Where and when EEG responses to words resemble word vectors."""
