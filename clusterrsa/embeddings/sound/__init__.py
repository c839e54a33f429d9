"""Models of the audio that the subjects heard."""
