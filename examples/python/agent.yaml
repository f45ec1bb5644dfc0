# An agent written in Python, on the built-in spin world.
environment:
  kind: spin
  couplings: [0.5]
  fields: [-0.8, 0, 0.8]
agent:
  command: [python, agent.py]
  config:
    epsilon: 0.3
rounds: 2
episodes: 32
steps: 100
