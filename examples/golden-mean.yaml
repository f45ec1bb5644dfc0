# A fair coin that never gives 0 twice in a row. It has 2 causal states.
environment:
  kind: machine
  transitions:
    - {from: A, observation: 1, to: A, probability: 0.5}
    - {from: A, observation: 0, to: B, probability: 0.5}
    - {from: B, observation: 1, to: A, probability: 1}
agent:
  kind: interactive
  lambda: 0
  states: 8
  past_observations: 1
  past_actions: 0
  recursive: true
  future: 2
