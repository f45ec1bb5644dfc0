# The interactive learner on a simulator written in Python.
environment:
  command: [python, simulator.py]
  config:
    noise: 0.3
agent:
  kind: interactive
  past_observations: 1
  past_actions: 0
rounds: 2
episodes: 32
steps: 200
