# 0011 for ever: 4 causal states and no randomness.
environment:
  kind: machine
  transitions:
    - {from: A, observation: 0, to: B, probability: 1}
    - {from: B, observation: 0, to: C, probability: 1}
    - {from: C, observation: 1, to: D, probability: 1}
    - {from: D, observation: 1, to: A, probability: 1}
agent:
  kind: interactive
  lambda: 0
  states: 8
  past_observations: 1
  past_actions: 0
  recursive: true
  future: 2
