# The interactive learner on a simulator written in Python.
environment:
  command: [python, simulator.py]
  config:
    noise: 0.3
agent:
  kind: interactive
rounds: 2
episodes: 32
steps: 200
