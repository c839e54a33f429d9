"""Planning a study: how often simulated studies of its words give a finding.

`inputs` takes the words, their timings and the noise from a study file, `analysis` its settings
and model, `findings` judges one simulated study, and `rates` runs many and tells the outcome.
"""
