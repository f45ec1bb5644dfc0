# The interactive learner on a NumPy simulator that steps whole batches.
environment:
  command: [python, vectorized.py]
  config:
    couplings: [0.7, -0.5, 0.3, 0.2]
    fields: [-0.4, 0, 0.8]
agent:
  kind: interactive
  past_observations: 4
rounds: 2
episodes: 256
steps: 200
