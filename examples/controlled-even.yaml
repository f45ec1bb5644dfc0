# The even process with a dial: the input sets how readily a pair of 1s begins.
environment:
  kind: machine
  transitions:
    - {from: A, action: low, observation: 0, to: A, probability: 0.8}
    - {from: A, action: low, observation: 1, to: B, probability: 0.2}
    - {from: A, action: high, observation: 0, to: A, probability: 0.3}
    - {from: A, action: high, observation: 1, to: B, probability: 0.7}
    - {from: B, observation: 1, to: A, probability: 1}
agent:
  kind: interactive
  lambda: 0
  states: 8
  past_observations: 1
  past_actions: 0
  recursive: true
  future: 1
  policy: random
